//! Registers and tables that hold for a whole render pass.

use bitfield_struct::bitfield;
use zerocopy::{FromBytes, Immutable, IntoBytes};

use crate::field::field_enum;

field_enum! {
    DepthFormat {
        Float32 = 0,
        Unorm16 = 2,
    }
}

/// An entry of the scissor table. The maxima of X and Y are exclusive.
#[derive(Clone, Copy, Debug, Default, PartialEq, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct Scissor {
    pub max_x: u16,
    pub min_x: u16,
    pub max_y: u16,
    pub min_y: u16,
    pub min_z: f32,
    pub max_z: f32,
}

/// An entry of the depth bias table.
#[derive(Clone, Copy, Debug, Default, PartialEq, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct DepthBias {
    pub constant: f32,
    pub slope_scale: f32,
    pub clamp: f32,
}

const _: () = assert!(size_of::<Scissor>() == 16 && size_of::<DepthBias>() == 12);

/// How one plane is laid out for a load or a store.
#[bitfield(u8)]
pub struct PlaneLayout {
    /// Morton order over the whole image, in place of tiles.
    pub twiddled: bool,
    pub compressed: bool,
    #[bits(6)]
    __: u8,
}

/// Controls the loads and stores of depth and stencil.
#[bitfield(u64)]
pub struct ZlsControl {
    pub unknown_0: bool,
    #[bits(2)]
    pub depth_load_layout: PlaneLayout,
    #[bits(2)]
    pub stencil_load_layout: PlaneLayout,
    #[bits(2)]
    pub depth_store_layout: PlaneLayout,
    #[bits(2)]
    pub stencil_store_layout: PlaneLayout,
    #[bits(5)]
    pub unknown_9: u8,
    pub load_stencil: bool,
    pub load_depth: bool,
    #[bits(2)]
    pub unknown_16: u8,
    pub store_stencil: bool,
    pub store_depth: bool,
    #[bits(5)]
    pub unknown_20: u8,
    #[bits(2)]
    pub depth_format: DepthFormat,
    #[bits(29)]
    pub unknown_27: u32,
    pub resolve_depth: bool,
    pub unknown_57: bool,
    pub resolve_stencil: bool,
    #[bits(5)]
    pub unknown_59: u8,
}

/// The size of the depth and stencil images.
#[bitfield(u32)]
pub struct ZlsPixels {
    #[bits(15)]
    pub width_minus_1: u16,
    #[bits(15)]
    pub height_minus_1: u16,
    #[bits(2)]
    pub unknown_30: u8,
}

#[bitfield(u32)]
pub struct PppControl {
    /// Clip space has Z from -W to W, in place of 0 to W.
    pub opengl_depth_range: bool,
    pub clamp_w: bool,
    #[bits(6)]
    pub unknown_2: u8,
    pub default_point_size: bool,
    pub fixed_point_format: bool,
    #[bits(22)]
    pub unknown_10: u32,
}

/// The distance between the layers of a depth or stencil buffer, or of its metadata.
#[bitfield(u32)]
pub struct ZlsStride {
    /// Drivers set the lowest bit for the buffer itself.
    #[bits(14)]
    pub unknown_0: u16,
    /// Pages of the buffer, or cache lines of its metadata.
    #[bits(18)]
    pub units_minus_1: u32,
}

impl ZlsStride {
    pub const fn image_bytes(self) -> u64 {
        (self.units_minus_1() as u64 + 1) << 14
    }

    pub const fn metadata_bytes(self) -> u64 {
        (self.units_minus_1() as u64 + 1) << 7
    }
}
