//! An image as the driver keeps it: one or two planes in one allocation.

use std::ops::Range;

use ash::vk;
use russet_commands::{Error, Result};
use russet_drm::GpuVa;
use russet_layout::format::Aspects;
use russet_layout::image::{PAGE_BYTES, minify};
use russet_layout::{
    DescriptorError, Dimension, ImageLayout, ImageShape, LayoutError, PixelFormat, Surface, Tiling,
    VulkanFormat,
};

/// The colour, depth or stencil of an image.
#[derive(Clone, Debug)]
pub struct Plane {
    pub format: PixelFormat,
    pub layout: ImageLayout,
    /// From the start of the image.
    pub offset_bytes: u64,
}

#[derive(Clone, Debug)]
pub struct Image {
    pub format: &'static VulkanFormat,
    /// The levels that were asked for; the planes have room for all.
    pub levels: u32,
    /// Where it is bound.
    pub address: GpuVa,
    /// The first is colour or depth, and the last is stencil if the format has it.
    planes: Vec<Plane>,
}

impl Image {
    /// An unbound image. A linear one has rows of `row_bytes`, or of the preferred length.
    pub fn new(
        format: &'static VulkanFormat,
        info: &vk::ImageCreateInfo,
        row_bytes: Option<u32>,
    ) -> std::result::Result<Self, LayoutError> {
        let is_3d = info.image_type == vk::ImageType::TYPE_3D;
        let layers = if is_3d {
            info.extent.depth
        } else {
            info.array_layers
        };
        let stencil = (format.aspects == Aspects::DepthStencil).then_some(PixelFormat::STENCIL);
        let mut image = Self {
            format,
            levels: info.mip_levels,
            address: GpuVa::default(),
            planes: Vec::new(),
        };
        for pixel in [format.pixel].into_iter().chain(stencil) {
            let tiling = match (info.tiling, row_bytes) {
                (_, Some(row_bytes)) => Tiling::Linear { row_bytes },
                (vk::ImageTiling::LINEAR, None) => {
                    Tiling::linear_for(pixel.channels, info.extent.width)
                }
                _ => Tiling::Tiled,
            };
            let layout = ImageLayout::new(ImageShape {
                tiling,
                layers,
                is_3d,
                samples: info.samples.as_raw(),
                mipmapped: info.mip_levels > 1,
                page_aligned_layers: layers > 1 || format.aspects != Aspects::Color,
                ..ImageShape::new_2d(pixel.channels, info.extent.width, info.extent.height)
            })?;
            let offset_bytes = image.size_bytes().next_multiple_of(PAGE_BYTES);
            image.planes.push(Plane {
                format: pixel,
                layout,
                offset_bytes,
            });
        }
        Ok(image)
    }

    pub fn size_bytes(&self) -> u64 {
        self.planes
            .last()
            .map_or(0, |plane| plane.offset_bytes + plane.layout.size_bytes())
    }

    /// The stencil plane if `aspects` is stencil alone, else the first.
    pub fn plane(&self, aspects: vk::ImageAspectFlags) -> &Plane {
        &self.planes[if aspects == vk::ImageAspectFlags::STENCIL {
            self.planes.len() - 1
        } else {
            0
        }]
    }

    /// The array elements, or the depth of a 3D image.
    pub fn layers(&self) -> u32 {
        self.planes[0].layout.shape().layers
    }

    /// A view of some layers of a plane, in its own format.
    pub fn surface(
        &self,
        aspects: vk::ImageAspectFlags,
        dimension: Dimension,
        layers: Range<u32>,
    ) -> Surface {
        let plane = self.plane(aspects);
        Surface::view(
            &plane.layout,
            (self.address + plane.offset_bytes).0,
            dimension,
            plane.format,
            layers,
        )
    }

    /// All of a plane.
    pub(crate) fn whole(&self, aspects: vk::ImageAspectFlags) -> Surface {
        let dimension = if self.is_3d() {
            Dimension::D3
        } else {
            Dimension::D2Array
        };
        self.surface(aspects, dimension, 0..self.layers())
    }

    pub(crate) fn is_3d(&self) -> bool {
        self.planes[0].layout.shape().is_3d
    }

    /// The layers of a subresource, or for a 3D image the slices from `z` on.
    pub(crate) fn layer_range(
        &self,
        subresource: &vk::ImageSubresourceLayers,
        z: i32,
        depth: u32,
    ) -> Range<u32> {
        match self.is_3d() {
            true => clipped(
                z as u32,
                depth,
                minify(self.layers(), subresource.mip_level),
            ),
            false => clipped(
                subresource.base_array_layer,
                subresource.layer_count,
                self.layers(),
            ),
        }
    }
}

/// `count` items from `first` on, which may be Vulkan's "all that remain".
pub(crate) fn clipped(first: u32, count: u32, total: u32) -> Range<u32> {
    first..first.saturating_add(count).min(total)
}

/// Each aspect of a mask that has a plane of its own.
pub(crate) fn each_aspect(
    mask: vk::ImageAspectFlags,
) -> impl Iterator<Item = vk::ImageAspectFlags> {
    let stencil = vk::ImageAspectFlags::STENCIL;
    [mask & !stencil, mask & stencil]
        .into_iter()
        .filter(|aspect| !aspect.is_empty())
}

pub(crate) const NO_SUCH_LEVEL: Error =
    Error::Usage("a transfer names a mip level that the image lacks");

/// One layer of one level as a 2D image of its own, which has the same layout unless it has blocks.
/// Blocks keep their chain, so the level within the result is returned as well.
pub(crate) fn slice(surface: &Surface, level: u32, layer: u32) -> Result<(Surface, u32)> {
    let layout = surface.layout().map_err(DescriptorError::from)?;
    let offset_bytes = layout
        .levels()
        .get(level as usize)
        .ok_or(NO_SUCH_LEVEL)?
        .offset_bytes;
    let whole_chain = Surface {
        dimension: if surface.samples > 1 {
            Dimension::D2Multisample
        } else {
            Dimension::D2
        },
        layers: 1,
        address: surface.address + u64::from(layer) * layout.layer_stride_bytes(),
        linear_layer_stride_bytes: None,
        ..*surface
    };
    if surface.format.channels.is_block() {
        return Ok((whole_chain, level));
    }
    let [width_px, height_px, _] = layout.shape().extent_px(level);
    let address = whole_chain.address + offset_bytes;
    Ok((
        Surface {
            width_px,
            height_px,
            mipmapped: false,
            address,
            ..whole_chain
        },
        0,
    ))
}
