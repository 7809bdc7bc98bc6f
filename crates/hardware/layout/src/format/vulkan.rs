//! The table that maps Vulkan image formats onto hardware formats.
//!
//! Invariant: rows are sorted by Vulkan's number. A format without a row has no image support.

use super::Channels::{self, *};
use super::{NumberType, PixelFormat, Swizzle};

/// What an image of a format holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Aspects {
    Color,
    Depth,
    Stencil,
    /// Two planes: depth, then a separate image of [`PixelFormat::STENCIL`].
    DepthStencil,
}

/// How one Vulkan format is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct VulkanFormat {
    /// The value of `VkFormat`.
    pub number: i32,
    /// The name without `VK_FORMAT_`.
    pub name: &'static str,
    /// The format of the first plane.
    pub pixel: PixelFormat,
    /// The stored channel from which each of red, green, blue and alpha is read.
    pub swizzle: Swizzle,
    pub aspects: Aspects,
}

/// What the hardware can do with a format. Everything in the table can be sampled and copied.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Capabilities {
    pub linear_filter: bool,
    pub color_attachment: bool,
    pub blend: bool,
    pub depth_stencil_attachment: bool,
    pub storage: bool,
    pub atomics: bool,
    /// Linear tiling, and with it texel buffers.
    pub linear_tiling: bool,
}

impl VulkanFormat {
    /// Every supported format.
    pub const ALL: &[Self] = TABLE;

    /// The row for a `VkFormat` value.
    pub fn from_number(number: i32) -> Option<&'static Self> {
        let index = TABLE.binary_search_by_key(&number, |row| row.number).ok()?;
        Some(&TABLE[index])
    }

    pub fn has_depth(&self) -> bool {
        matches!(self.aspects, Aspects::Depth | Aspects::DepthStencil)
    }

    pub fn has_stencil(&self) -> bool {
        matches!(self.aspects, Aspects::Stencil | Aspects::DepthStencil)
    }

    pub fn capabilities(&self) -> Capabilities {
        let PixelFormat {
            channels,
            number,
            srgb,
        } = self.pixel;
        let plain_color = self.aspects == Aspects::Color && !channels.is_block();
        let writable = plain_color && channels != R9G9B9E5;
        Capabilities {
            linear_filter: !number.is_integer(),
            color_attachment: writable,
            blend: writable && !number.is_integer(),
            depth_stencil_attachment: self.aspects != Aspects::Color,
            storage: writable && !srgb,
            atomics: plain_color && channels == R32 && number.is_integer(),
            linear_tiling: plain_color,
        }
    }
}

const fn color(
    number: i32,
    name: &'static str,
    pixel: PixelFormat,
    swizzle: &[u8; 4],
) -> VulkanFormat {
    VulkanFormat {
        number,
        name,
        pixel,
        swizzle: Swizzle::from_letters(swizzle),
        aspects: Aspects::Color,
    }
}

const fn depth_stencil(
    number: i32,
    name: &'static str,
    pixel: PixelFormat,
    aspects: Aspects,
) -> VulkanFormat {
    VulkanFormat {
        aspects,
        ..color(number, name, pixel, b"R001")
    }
}

const fn unorm(channels: Channels) -> PixelFormat {
    PixelFormat::new(channels, NumberType::Unorm)
}

const fn snorm(channels: Channels) -> PixelFormat {
    PixelFormat::new(channels, NumberType::Snorm)
}

const fn uint(channels: Channels) -> PixelFormat {
    PixelFormat::new(channels, NumberType::Uint)
}

const fn sint(channels: Channels) -> PixelFormat {
    PixelFormat::new(channels, NumberType::Sint)
}

const fn float(channels: Channels) -> PixelFormat {
    PixelFormat::new(channels, NumberType::Float)
}

const fn srgb(channels: Channels) -> PixelFormat {
    PixelFormat {
        srgb: true,
        ..unorm(channels)
    }
}

#[rustfmt::skip]
const TABLE: &[VulkanFormat] = &[
    color(2, "R4G4B4A4_UNORM_PACK16", unorm(R4G4B4A4), b"ABGR"),
    color(3, "B4G4R4A4_UNORM_PACK16", unorm(R4G4B4A4), b"GBAR"),
    color(4, "R5G6B5_UNORM_PACK16", unorm(R5G6B5), b"BGR1"),
    color(5, "B5G6R5_UNORM_PACK16", unorm(R5G6B5), b"RGB1"),
    color(8, "A1R5G5B5_UNORM_PACK16", unorm(R5G5B5A1), b"BGRA"),
    color(9, "R8_UNORM", unorm(R8), b"R001"),
    color(10, "R8_SNORM", snorm(R8), b"R001"),
    color(13, "R8_UINT", uint(R8), b"R001"),
    color(14, "R8_SINT", sint(R8), b"R001"),
    color(15, "R8_SRGB", srgb(R8), b"R001"),
    color(16, "R8G8_UNORM", unorm(R8G8), b"RG01"),
    color(17, "R8G8_SNORM", snorm(R8G8), b"RG01"),
    color(20, "R8G8_UINT", uint(R8G8), b"RG01"),
    color(21, "R8G8_SINT", sint(R8G8), b"RG01"),
    color(22, "R8G8_SRGB", srgb(R8G8), b"RG01"),
    color(37, "R8G8B8A8_UNORM", unorm(R8G8B8A8), b"RGBA"),
    color(38, "R8G8B8A8_SNORM", snorm(R8G8B8A8), b"RGBA"),
    color(41, "R8G8B8A8_UINT", uint(R8G8B8A8), b"RGBA"),
    color(42, "R8G8B8A8_SINT", sint(R8G8B8A8), b"RGBA"),
    color(43, "R8G8B8A8_SRGB", srgb(R8G8B8A8), b"RGBA"),
    color(44, "B8G8R8A8_UNORM", unorm(R8G8B8A8), b"BGRA"),
    color(45, "B8G8R8A8_SNORM", snorm(R8G8B8A8), b"BGRA"),
    color(48, "B8G8R8A8_UINT", uint(R8G8B8A8), b"BGRA"),
    color(49, "B8G8R8A8_SINT", sint(R8G8B8A8), b"BGRA"),
    color(50, "B8G8R8A8_SRGB", srgb(R8G8B8A8), b"BGRA"),
    color(51, "A8B8G8R8_UNORM_PACK32", unorm(R8G8B8A8), b"RGBA"),
    color(52, "A8B8G8R8_SNORM_PACK32", snorm(R8G8B8A8), b"RGBA"),
    color(55, "A8B8G8R8_UINT_PACK32", uint(R8G8B8A8), b"RGBA"),
    color(56, "A8B8G8R8_SINT_PACK32", sint(R8G8B8A8), b"RGBA"),
    color(57, "A8B8G8R8_SRGB_PACK32", srgb(R8G8B8A8), b"RGBA"),
    color(58, "A2R10G10B10_UNORM_PACK32", unorm(R10G10B10A2), b"BGRA"),
    color(62, "A2R10G10B10_UINT_PACK32", uint(R10G10B10A2), b"BGRA"),
    color(64, "A2B10G10R10_UNORM_PACK32", unorm(R10G10B10A2), b"RGBA"),
    color(68, "A2B10G10R10_UINT_PACK32", uint(R10G10B10A2), b"RGBA"),
    color(70, "R16_UNORM", unorm(R16), b"R001"),
    color(71, "R16_SNORM", snorm(R16), b"R001"),
    color(74, "R16_UINT", uint(R16), b"R001"),
    color(75, "R16_SINT", sint(R16), b"R001"),
    color(76, "R16_SFLOAT", float(R16), b"R001"),
    color(77, "R16G16_UNORM", unorm(R16G16), b"RG01"),
    color(78, "R16G16_SNORM", snorm(R16G16), b"RG01"),
    color(81, "R16G16_UINT", uint(R16G16), b"RG01"),
    color(82, "R16G16_SINT", sint(R16G16), b"RG01"),
    color(83, "R16G16_SFLOAT", float(R16G16), b"RG01"),
    color(91, "R16G16B16A16_UNORM", unorm(R16G16B16A16), b"RGBA"),
    color(92, "R16G16B16A16_SNORM", snorm(R16G16B16A16), b"RGBA"),
    color(95, "R16G16B16A16_UINT", uint(R16G16B16A16), b"RGBA"),
    color(96, "R16G16B16A16_SINT", sint(R16G16B16A16), b"RGBA"),
    color(97, "R16G16B16A16_SFLOAT", float(R16G16B16A16), b"RGBA"),
    color(98, "R32_UINT", uint(R32), b"R001"),
    color(99, "R32_SINT", sint(R32), b"R001"),
    color(100, "R32_SFLOAT", float(R32), b"R001"),
    color(101, "R32G32_UINT", uint(R32G32), b"RG01"),
    color(102, "R32G32_SINT", sint(R32G32), b"RG01"),
    color(103, "R32G32_SFLOAT", float(R32G32), b"RG01"),
    color(107, "R32G32B32A32_UINT", uint(R32G32B32A32), b"RGBA"),
    color(108, "R32G32B32A32_SINT", sint(R32G32B32A32), b"RGBA"),
    color(109, "R32G32B32A32_SFLOAT", float(R32G32B32A32), b"RGBA"),
    color(122, "B10G11R11_UFLOAT_PACK32", float(R11G11B10), b"RGB1"),
    color(123, "E5B9G9R9_UFLOAT_PACK32", float(R9G9B9E5), b"RGB1"),
    depth_stencil(124, "D16_UNORM", unorm(R16), Aspects::Depth),
    depth_stencil(126, "D32_SFLOAT", float(R32), Aspects::Depth),
    depth_stencil(127, "S8_UINT", PixelFormat::STENCIL, Aspects::Stencil),
    depth_stencil(128, "D16_UNORM_S8_UINT", unorm(R16), Aspects::DepthStencil),
    depth_stencil(130, "D32_SFLOAT_S8_UINT", float(R32), Aspects::DepthStencil),
    color(131, "BC1_RGB_UNORM_BLOCK", unorm(Bc1), b"RGB1"),
    color(132, "BC1_RGB_SRGB_BLOCK", srgb(Bc1), b"RGB1"),
    color(133, "BC1_RGBA_UNORM_BLOCK", unorm(Bc1), b"RGBA"),
    color(134, "BC1_RGBA_SRGB_BLOCK", srgb(Bc1), b"RGBA"),
    color(135, "BC2_UNORM_BLOCK", unorm(Bc2), b"RGBA"),
    color(136, "BC2_SRGB_BLOCK", srgb(Bc2), b"RGBA"),
    color(137, "BC3_UNORM_BLOCK", unorm(Bc3), b"RGBA"),
    color(138, "BC3_SRGB_BLOCK", srgb(Bc3), b"RGBA"),
    color(139, "BC4_UNORM_BLOCK", unorm(Bc4), b"R001"),
    color(140, "BC4_SNORM_BLOCK", snorm(Bc4), b"R001"),
    color(141, "BC5_UNORM_BLOCK", unorm(Bc5), b"RG01"),
    color(142, "BC5_SNORM_BLOCK", snorm(Bc5), b"RG01"),
    color(143, "BC6H_UFLOAT_BLOCK", float(Bc6hUnsigned), b"RGB1"),
    color(144, "BC6H_SFLOAT_BLOCK", float(Bc6hSigned), b"RGB1"),
    color(145, "BC7_UNORM_BLOCK", unorm(Bc7), b"RGBA"),
    color(146, "BC7_SRGB_BLOCK", srgb(Bc7), b"RGBA"),
    color(147, "ETC2_R8G8B8_UNORM_BLOCK", unorm(Etc2Rgb8), b"RGB1"),
    color(148, "ETC2_R8G8B8_SRGB_BLOCK", srgb(Etc2Rgb8), b"RGB1"),
    color(149, "ETC2_R8G8B8A1_UNORM_BLOCK", unorm(Etc2Rgb8A1), b"RGBA"),
    color(150, "ETC2_R8G8B8A1_SRGB_BLOCK", srgb(Etc2Rgb8A1), b"RGBA"),
    color(151, "ETC2_R8G8B8A8_UNORM_BLOCK", unorm(Etc2Rgba8), b"RGBA"),
    color(152, "ETC2_R8G8B8A8_SRGB_BLOCK", srgb(Etc2Rgba8), b"RGBA"),
    color(153, "EAC_R11_UNORM_BLOCK", unorm(EacR11), b"R001"),
    color(154, "EAC_R11_SNORM_BLOCK", snorm(EacR11), b"R001"),
    color(155, "EAC_R11G11_UNORM_BLOCK", unorm(EacRg11), b"RG01"),
    color(156, "EAC_R11G11_SNORM_BLOCK", snorm(EacRg11), b"RG01"),
    color(157, "ASTC_4x4_UNORM_BLOCK", unorm(Astc4x4), b"RGBA"),
    color(158, "ASTC_4x4_SRGB_BLOCK", srgb(Astc4x4), b"RGBA"),
    color(159, "ASTC_5x4_UNORM_BLOCK", unorm(Astc5x4), b"RGBA"),
    color(160, "ASTC_5x4_SRGB_BLOCK", srgb(Astc5x4), b"RGBA"),
    color(161, "ASTC_5x5_UNORM_BLOCK", unorm(Astc5x5), b"RGBA"),
    color(162, "ASTC_5x5_SRGB_BLOCK", srgb(Astc5x5), b"RGBA"),
    color(163, "ASTC_6x5_UNORM_BLOCK", unorm(Astc6x5), b"RGBA"),
    color(164, "ASTC_6x5_SRGB_BLOCK", srgb(Astc6x5), b"RGBA"),
    color(165, "ASTC_6x6_UNORM_BLOCK", unorm(Astc6x6), b"RGBA"),
    color(166, "ASTC_6x6_SRGB_BLOCK", srgb(Astc6x6), b"RGBA"),
    color(167, "ASTC_8x5_UNORM_BLOCK", unorm(Astc8x5), b"RGBA"),
    color(168, "ASTC_8x5_SRGB_BLOCK", srgb(Astc8x5), b"RGBA"),
    color(169, "ASTC_8x6_UNORM_BLOCK", unorm(Astc8x6), b"RGBA"),
    color(170, "ASTC_8x6_SRGB_BLOCK", srgb(Astc8x6), b"RGBA"),
    color(171, "ASTC_8x8_UNORM_BLOCK", unorm(Astc8x8), b"RGBA"),
    color(172, "ASTC_8x8_SRGB_BLOCK", srgb(Astc8x8), b"RGBA"),
    color(173, "ASTC_10x5_UNORM_BLOCK", unorm(Astc10x5), b"RGBA"),
    color(174, "ASTC_10x5_SRGB_BLOCK", srgb(Astc10x5), b"RGBA"),
    color(175, "ASTC_10x6_UNORM_BLOCK", unorm(Astc10x6), b"RGBA"),
    color(176, "ASTC_10x6_SRGB_BLOCK", srgb(Astc10x6), b"RGBA"),
    color(177, "ASTC_10x8_UNORM_BLOCK", unorm(Astc10x8), b"RGBA"),
    color(178, "ASTC_10x8_SRGB_BLOCK", srgb(Astc10x8), b"RGBA"),
    color(179, "ASTC_10x10_UNORM_BLOCK", unorm(Astc10x10), b"RGBA"),
    color(180, "ASTC_10x10_SRGB_BLOCK", srgb(Astc10x10), b"RGBA"),
    color(181, "ASTC_12x10_UNORM_BLOCK", unorm(Astc12x10), b"RGBA"),
    color(182, "ASTC_12x10_SRGB_BLOCK", srgb(Astc12x10), b"RGBA"),
    color(183, "ASTC_12x12_UNORM_BLOCK", unorm(Astc12x12), b"RGBA"),
    color(184, "ASTC_12x12_SRGB_BLOCK", srgb(Astc12x12), b"RGBA"),
    color(1_000_340_000, "A4R4G4B4_UNORM_PACK16", unorm(R4G4B4A4), b"BGRA"),
    color(1_000_340_001, "A4B4G4R4_UNORM_PACK16", unorm(R4G4B4A4), b"RGBA"),
    color(1_000_470_000, "A1B5G5R5_UNORM_PACK16", unorm(R5G5B5A1), b"RGBA"),
];
