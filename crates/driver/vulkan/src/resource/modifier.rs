//! DRM format modifiers: the names of image layouts that other processes and devices understand.

use ash::vk;

/// A layout that can be shared. Each has one memory plane.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u64)]
pub enum Modifier {
    /// `DRM_FORMAT_MOD_APPLE_GPU_TILED`.
    Tiled = 0x0c00_0000_0000_0001,
    /// `DRM_FORMAT_MOD_LINEAR`.
    Linear = 0,
}

impl Modifier {
    /// The fastest comes first.
    pub const ALL: [Self; 2] = [Self::Tiled, Self::Linear];

    pub fn from_code(code: u64) -> Option<Self> {
        Self::ALL
            .into_iter()
            .find(|&modifier| modifier as u64 == code)
    }

    pub fn tiling(self) -> vk::ImageTiling {
        match self {
            Self::Tiled => vk::ImageTiling::OPTIMAL,
            Self::Linear => vk::ImageTiling::LINEAR,
        }
    }
}
