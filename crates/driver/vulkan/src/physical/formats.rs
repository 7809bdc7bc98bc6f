//! What can be done with each format, and which images can exist.

use ash::vk::{self, FormatFeatureFlags2 as Features, ImageUsageFlags as Usage};
use russet_layout::VulkanFormat;

use super::PhysicalDevice;
use super::limits::{MAX_IMAGE_EDGE_PX, MAX_IMAGE_LAYERS, MAX_RESOURCE_BYTES, SAMPLE_COUNTS};
use crate::abi::{Chain, Count, In, Out, OutList};
use crate::error::{Error, Result};
use crate::resource::memory::external_properties;
use crate::resource::modifier::Modifier;

const UNSUPPORTED: Error = Error::Refused(vk::Result::ERROR_FORMAT_NOT_SUPPORTED);

fn union(rows: &[(bool, Features)]) -> Features {
    rows.iter()
        .filter(|(applies, _)| *applies)
        .fold(Features::empty(), |all, &(_, features)| all | features)
}

fn without_format() -> Features {
    Features::STORAGE_READ_WITHOUT_FORMAT | Features::STORAGE_WRITE_WITHOUT_FORMAT
}

fn image_features(format: vk::Format, tiling: vk::ImageTiling) -> Features {
    let Some(format) = VulkanFormat::from_number(format.as_raw()) else {
        return Features::empty();
    };
    let can = format.capabilities();
    if !(tiling == vk::ImageTiling::OPTIMAL
        || tiling == vk::ImageTiling::LINEAR && can.linear_tiling)
    {
        return Features::empty();
    }
    union(&[
        (
            true,
            Features::SAMPLED_IMAGE
                | Features::TRANSFER_SRC
                | Features::TRANSFER_DST
                | Features::BLIT_SRC,
        ),
        (can.linear_filter, Features::SAMPLED_IMAGE_FILTER_LINEAR),
        (format.has_depth(), Features::SAMPLED_IMAGE_DEPTH_COMPARISON),
        (
            can.color_attachment,
            Features::COLOR_ATTACHMENT | Features::BLIT_DST,
        ),
        (can.blend, Features::COLOR_ATTACHMENT_BLEND),
        (
            can.depth_stencil_attachment,
            Features::DEPTH_STENCIL_ATTACHMENT | Features::BLIT_DST,
        ),
        (can.storage, Features::STORAGE_IMAGE | without_format()),
        (can.atomics, Features::STORAGE_IMAGE_ATOMIC),
    ])
}

fn buffer_features(format: vk::Format) -> Features {
    let texels = VulkanFormat::from_number(format.as_raw()).filter(|format| !format.pixel.srgb);
    let can = texels
        .map(VulkanFormat::capabilities)
        .filter(|can| can.linear_tiling);
    union(&[
        (
            russet_pipeline::is_vertex_format(format),
            Features::VERTEX_BUFFER,
        ),
        (can.is_some(), Features::UNIFORM_TEXEL_BUFFER),
        (
            can.is_some_and(|can| can.storage),
            Features::STORAGE_TEXEL_BUFFER | without_format(),
        ),
        (
            can.is_some_and(|can| can.atomics),
            Features::STORAGE_TEXEL_BUFFER_ATOMIC,
        ),
    ])
}

/// The older flags are the low 31 bits of the newer.
fn narrow(features: Features) -> vk::FormatFeatureFlags {
    vk::FormatFeatureFlags::from_raw(features.as_raw() as u32 & u32::MAX >> 1)
}

/// The modifiers of a format, and their features. Only plain colour formats are shared.
fn modifiers(format: vk::Format) -> impl Iterator<Item = (Modifier, Features)> {
    let shareable = !image_features(format, vk::ImageTiling::LINEAR).is_empty();
    Modifier::ALL
        .into_iter()
        .filter(move |_| shareable)
        .map(move |modifier| (modifier, image_features(format, modifier.tiling())))
}

/// Answers either version of `VkDrmFormatModifierPropertiesListEXT`, if the chain has it.
macro_rules! list_modifiers {
    ($out:ident, $format:ident, $list:ident, $entry:ident, $convert:expr) => {
        if let Some(list) = $out.next::<vk::$list>() {
            // SAFETY: the pointer and its count are fields of the application's structure.
            let (room, count) = unsafe {
                OutList::in_structure(
                    list.p_drm_format_modifier_properties,
                    &mut list.drm_format_modifier_count,
                )
            };
            room.enumerate(
                count,
                modifiers($format).map(|(modifier, features)| vk::$entry {
                    drm_format_modifier: modifier as u64,
                    drm_format_modifier_plane_count: 1,
                    drm_format_modifier_tiling_features: $convert(features),
                }),
            )
            .map(drop)?;
        }
    };
}

fn format_properties(format: vk::Format) -> vk::FormatProperties {
    vk::FormatProperties {
        linear_tiling_features: narrow(image_features(format, vk::ImageTiling::LINEAR)),
        optimal_tiling_features: narrow(image_features(format, vk::ImageTiling::OPTIMAL)),
        buffer_features: narrow(buffer_features(format)),
    }
}

fn image_properties(
    info: &vk::PhysicalDeviceImageFormatInfo2,
) -> Result<vk::ImageFormatProperties> {
    type Flags = vk::ImageCreateFlags;
    let features = image_features(info.format, info.tiling);
    let attachment = Features::COLOR_ATTACHMENT | Features::DEPTH_STENCIL_ATTACHMENT;
    let needs = [
        (Usage::STORAGE, Features::STORAGE_IMAGE),
        (Usage::COLOR_ATTACHMENT, Features::COLOR_ATTACHMENT),
        (
            Usage::DEPTH_STENCIL_ATTACHMENT,
            Features::DEPTH_STENCIL_ATTACHMENT,
        ),
        (Usage::INPUT_ATTACHMENT, attachment),
    ];
    // With extended usage, it is a view's format that must support the usage.
    let usable = info.flags.contains(Flags::EXTENDED_USAGE)
        || needs
            .iter()
            .all(|&(usage, needed)| !info.usage.contains(usage) || features.intersects(needed));
    let absent = Flags::SPARSE_BINDING
        | Flags::SPARSE_RESIDENCY
        | Flags::SPARSE_ALIASED
        | Flags::PROTECTED
        | Flags::DISJOINT;
    let linear = info.tiling == vk::ImageTiling::LINEAR;
    let flat_only = linear
        || features.contains(Features::DEPTH_STENCIL_ATTACHMENT)
            && info.ty == vk::ImageType::TYPE_3D;
    let cube = info.flags.contains(Flags::CUBE_COMPATIBLE);
    if features.is_empty()
        || !usable
        || info.flags.intersects(absent)
        || flat_only && (cube || info.ty != vk::ImageType::TYPE_2D)
    {
        return Err(UNSUPPORTED);
    }

    let ([width, height, depth], layers) = match info.ty {
        vk::ImageType::TYPE_1D => ([MAX_IMAGE_EDGE_PX, 1, 1], MAX_IMAGE_LAYERS),
        vk::ImageType::TYPE_2D => ([MAX_IMAGE_EDGE_PX, MAX_IMAGE_EDGE_PX, 1], MAX_IMAGE_LAYERS),
        _ => ([MAX_IMAGE_LAYERS; 3], 1),
    };
    let multisampled = info.ty == vk::ImageType::TYPE_2D
        && !linear
        && !cube
        && features.intersects(attachment)
        && !info.usage.contains(Usage::STORAGE);
    Ok(vk::ImageFormatProperties {
        max_extent: vk::Extent3D {
            width,
            height,
            depth,
        },
        max_mip_levels: if linear { 1 } else { width.ilog2() + 1 },
        max_array_layers: if linear { 1 } else { layers },
        sample_counts: if multisampled {
            SAMPLE_COUNTS
        } else {
            vk::SampleCountFlags::TYPE_1
        },
        max_resource_size: MAX_RESOURCE_BYTES,
    })
}

pub fn get_format_properties(
    _: &PhysicalDevice,
    format: vk::Format,
    out: Out<vk::FormatProperties>,
) {
    out.write(format_properties(format));
}

pub fn get_format_properties2(
    _: &PhysicalDevice,
    format: vk::Format,
    mut out: Chain<vk::FormatProperties2>,
) -> Result {
    out.format_properties = format_properties(format);
    if let Some(wide) = out.next::<vk::FormatProperties3>() {
        wide.linear_tiling_features = image_features(format, vk::ImageTiling::LINEAR);
        wide.optimal_tiling_features = image_features(format, vk::ImageTiling::OPTIMAL);
        wide.buffer_features = buffer_features(format);
    }
    list_modifiers!(
        out,
        format,
        DrmFormatModifierPropertiesListEXT,
        DrmFormatModifierPropertiesEXT,
        narrow
    );
    list_modifiers!(
        out,
        format,
        DrmFormatModifierPropertiesList2EXT,
        DrmFormatModifierProperties2EXT,
        Features::from
    );
    Ok(())
}

pub fn get_image_format_properties(
    _: &PhysicalDevice,
    format: vk::Format,
    ty: vk::ImageType,
    tiling: vk::ImageTiling,
    usage: Usage,
    flags: vk::ImageCreateFlags,
    out: Out<vk::ImageFormatProperties>,
) -> Result {
    let properties = image_properties(&vk::PhysicalDeviceImageFormatInfo2 {
        format,
        ty,
        tiling,
        usage,
        flags,
        ..Default::default()
    });
    out.write(properties.as_ref().copied().unwrap_or_default());
    properties.map(drop)
}

pub fn get_image_format_properties2(
    _: &PhysicalDevice,
    info: In<vk::PhysicalDeviceImageFormatInfo2>,
    mut out: Chain<vk::ImageFormatProperties2>,
) -> Result {
    out.image_format_properties = Default::default();
    let external = info
        .next::<vk::PhysicalDeviceExternalImageFormatInfo>()
        .filter(|external| !external.handle_type.is_empty());
    let external = external
        .map(|external| external_properties(external.handle_type).ok_or(UNSUPPORTED))
        .transpose()?;
    out.image_format_properties =
        match info.next::<vk::PhysicalDeviceImageDrmFormatModifierInfoEXT>() {
            Some(shared) if info.tiling == vk::ImageTiling::DRM_FORMAT_MODIFIER_EXT => {
                // The linear limits are those of a shared image: one plain 2D plane.
                Modifier::from_code(shared.drm_format_modifier).ok_or(UNSUPPORTED)?;
                image_properties(&info.tiling(vk::ImageTiling::LINEAR))?
            }
            _ => image_properties(&info)?,
        };
    if let Some(out) = out.next::<vk::ExternalImageFormatProperties>() {
        out.external_memory_properties = external.unwrap_or_default();
    }
    Ok(())
}

#[expect(clippy::too_many_arguments, reason = "Vulkan's signature")]
pub fn get_sparse_format_properties(
    _: &PhysicalDevice,
    _: vk::Format,
    _: vk::ImageType,
    _: vk::SampleCountFlags,
    _: Usage,
    _: vk::ImageTiling,
    mut count: Count,
    _: OutList<vk::SparseImageFormatProperties>,
) {
    *count = 0;
}

pub fn get_sparse_format_properties2(
    _: &PhysicalDevice,
    _: In<vk::PhysicalDeviceSparseImageFormatInfo2>,
    mut count: Count,
    _: OutList<vk::SparseImageFormatProperties2>,
) {
    *count = 0;
}
