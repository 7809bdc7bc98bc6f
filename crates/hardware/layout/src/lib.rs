//! Pixel formats, image layouts and descriptors of Apple GPUs.
//!
//! - [`format`]: what a texel is, and which texel serves each Vulkan format.
//! - [`image`]: where each texel of an image lies in memory.
//! - [`descriptor`]: the bytes that describe images and samplers to the GPU.
//!
//! Formats and layouts are the same on G13 and Apple9; only the descriptor bits differ.
#![forbid(unsafe_code)]

#[macro_use]
mod coded;
pub mod descriptor;
pub mod format;
pub mod image;

pub use descriptor::{
    Border, CompareFunction, DescriptorBytes, DescriptorError, Dimension, Filter, Generation,
    MipFilter, PbeDescriptor, SamplerDescriptor, Surface, TextureDescriptor, Wrap,
};
pub use format::{Channels, Component, NumberType, PixelFormat, Swizzle, VulkanFormat};
pub use image::{ImageLayout, ImageShape, LayoutError, Level, Tiling};
