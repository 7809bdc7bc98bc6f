//! Samplers. Each is just the bytes of its descriptor.

use ash::vk;
use russet_layout::{Border, CompareFunction, Filter, MipFilter, SamplerDescriptor, Wrap};
use russet_pipeline::abi::descriptor;

use crate::abi::{Allocator, In, Out, objects, publish};
use crate::command::rendering::clear_words;
use crate::device::Device;
use crate::error::{Error, Result};

pub struct Sampler(pub descriptor::Sampler);
objects!(Sampler = vk::Sampler);

fn filter(filter: vk::Filter) -> Filter {
    if filter == vk::Filter::NEAREST {
        Filter::Nearest
    } else {
        Filter::Linear
    }
}

fn wrap(mode: vk::SamplerAddressMode) -> Wrap {
    match mode {
        vk::SamplerAddressMode::REPEAT => Wrap::Repeat,
        vk::SamplerAddressMode::MIRRORED_REPEAT => Wrap::MirroredRepeat,
        vk::SamplerAddressMode::CLAMP_TO_BORDER => Wrap::ClampToBorder,
        vk::SamplerAddressMode::MIRROR_CLAMP_TO_EDGE => Wrap::MirrorClampToEdge,
        _ => Wrap::ClampToEdge,
    }
}

fn compare(op: vk::CompareOp) -> CompareFunction {
    match op {
        vk::CompareOp::LESS => CompareFunction::Less,
        vk::CompareOp::EQUAL => CompareFunction::Equal,
        vk::CompareOp::LESS_OR_EQUAL => CompareFunction::LessOrEqual,
        vk::CompareOp::GREATER => CompareFunction::Greater,
        vk::CompareOp::NOT_EQUAL => CompareFunction::NotEqual,
        vk::CompareOp::GREATER_OR_EQUAL => CompareFunction::GreaterOrEqual,
        vk::CompareOp::ALWAYS => CompareFunction::Always,
        _ => CompareFunction::Never,
    }
}

fn border(color: vk::BorderColor) -> Border {
    match color {
        vk::BorderColor::FLOAT_OPAQUE_BLACK | vk::BorderColor::INT_OPAQUE_BLACK => {
            Border::OpaqueBlack
        }
        vk::BorderColor::FLOAT_OPAQUE_WHITE | vk::BorderColor::INT_OPAQUE_WHITE => {
            Border::OpaqueWhite
        }
        _ => Border::TransparentBlack,
    }
}

pub fn create_sampler(
    device: &Device,
    info: In<vk::SamplerCreateInfo>,
    _: Allocator,
    out: Out<vk::Sampler>,
) -> Result {
    let limits = &device.properties.limits;
    let probes = if info.anisotropy_enable == vk::FALSE {
        1.0
    } else {
        info.max_anisotropy.min(limits.max_sampler_anisotropy)
    };
    let unnormalized = info.unnormalized_coordinates != vk::FALSE;
    let sampler = SamplerDescriptor {
        min_lod_64ths: SamplerDescriptor::lod_to_64ths(info.min_lod),
        max_lod_64ths: SamplerDescriptor::lod_to_64ths(info.max_lod),
        anisotropy_log2: (probes as u32).max(1).ilog2(),
        magnify: filter(info.mag_filter),
        minify: filter(info.min_filter),
        mip: match info.mipmap_mode {
            _ if unnormalized => MipFilter::None,
            vk::SamplerMipmapMode::NEAREST => MipFilter::Nearest,
            _ => MipFilter::Linear,
        },
        wrap: [
            info.address_mode_u,
            info.address_mode_v,
            info.address_mode_w,
        ]
        .map(wrap),
        unnormalized,
        compare: if info.compare_enable == vk::FALSE {
            CompareFunction::Never
        } else {
            compare(info.compare_op)
        },
        border: border(info.border_color),
        seamful_cubes: false,
    };
    let lod_bias = info
        .mip_lod_bias
        .clamp(-limits.max_sampler_lod_bias, limits.max_sampler_lod_bias);
    let custom = info
        .next::<vk::SamplerCustomBorderColorCreateInfoEXT>()
        .filter(|_| {
            matches!(
                info.border_color,
                vk::BorderColor::FLOAT_CUSTOM_EXT | vk::BorderColor::INT_CUSTOM_EXT
            ) && sampler.wrap.contains(&Wrap::ClampToBorder)
        });
    out.write(publish(Sampler(match custom {
        Some(custom) => {
            let color = clear_words(&vk::ClearValue {
                color: custom.custom_border_color,
            });
            descriptor::Sampler::with_custom_border(&sampler, lod_bias, color, info.compare_op)?
        }
        None => descriptor::Sampler::new(&sampler, lod_bias)?,
    })));
    Ok(())
}

/// Vulkan 1.1 has the entry points even where the feature is absent. No such object can exist.
pub enum YcbcrConversion {}
objects!(YcbcrConversion = vk::SamplerYcbcrConversion);

pub fn create_ycbcr_conversion(
    _: &Device,
    _: In<vk::SamplerYcbcrConversionCreateInfo>,
    _: Allocator,
    _: Out<vk::SamplerYcbcrConversion>,
) -> Result {
    Err(Error::Unsupported("YCbCr conversion".into()))
}
