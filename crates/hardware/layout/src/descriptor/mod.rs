//! Texture, PBE (pixel back end) and sampler descriptors.
//!
//! Each has one description for all generations; [`tables`] says where its fields go.
//! Invariant: unpacking what was packed gives the same description, and neither ever panics.

mod field;
mod image;
mod sampler;
pub mod tables;

pub use field::{Evidence, Field};
pub use image::{Dimension, PbeDescriptor, Surface, TextureDescriptor, TilingCode};
pub use sampler::{Border, CompareFunction, Filter, MipFilter, SamplerDescriptor, Wrap};

use crate::format::PixelFormat;
use crate::image::LayoutError;

/// A texture or PBE descriptor. G13 uses the first 24 bytes.
pub type DescriptorBytes = [u8; 32];

/// The size of a sampler descriptor, without a custom border colour.
pub const SAMPLER_BYTES: usize = 8;

/// A family of GPUs with the same descriptors.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Generation {
    /// The M1.
    G13,
    /// The M4 and the A18 Pro.
    Apple9,
}

impl Generation {
    /// The size of a texture or PBE descriptor.
    pub const fn image_descriptor_bytes(self) -> usize {
        match self {
            Self::G13 => 24,
            Self::Apple9 => 32,
        }
    }
}

/// Why a descriptor cannot be packed or unpacked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DescriptorError {
    #[error("{value:#x} does not fit the {field} field")]
    DoesNotFit { field: &'static str, value: u64 },
    #[error("{code:#x} is no known {field}")]
    UnknownCode { field: &'static str, code: u64 },
    #[error("{0:?} is no known format")]
    Format(PixelFormat),
    #[error("no source shows how this GPU describes {0}")]
    Unsupported(&'static str),
    #[error(transparent)]
    Layout(#[from] LayoutError),
}
