//! A still life of russet apples, drawn through any Vulkan 1.3 driver without a loader.
//!
//! Meshes and textures are computed, so there are no assets. The frame has a shadow pass, mipmaps
//! made by blits, anisotropic and comparing samplers, and a multisampled pass with a resolve.

mod frame;
mod scene;

use ash::vk;
use russet_vulkan_client::Gpu;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Vulkan(#[from] russet_vulkan_client::Error),
    #[error("the picture cannot be encoded: {0}")]
    Png(#[from] png::EncodingError),
}

type Result<T> = std::result::Result<T, Error>;

/// A finished picture.
pub struct Picture {
    /// The name of the device that drew it.
    pub device: String,
    pub size_px: [u32; 2],
    pub triangles: u32,
    /// Rows of sRGB pixels, from the top.
    pub pixels: Vec<[u8; 4]>,
}

impl Picture {
    pub fn to_png(&self) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        let mut encoder = png::Encoder::new(&mut bytes, self.size_px[0], self.size_px[1]);
        encoder.set_color(png::ColorType::Rgb);
        encoder.set_source_srgb(png::SrgbRenderingIntent::Perceptual);
        let rgb: Vec<u8> = self
            .pixels
            .iter()
            .flat_map(|&[r, g, b, _]| [r, g, b])
            .collect();
        let mut writer = encoder.write_header()?;
        writer.write_image_data(&rgb)?;
        writer.finish()?;
        Ok(bytes)
    }
}

/// Draws the scene on the driver's first device.
///
/// # Safety
/// `driver` must be a Vulkan implementation's `vkGetInstanceProcAddr`, and neither side of the
/// picture may be zero or exceed 4096.
pub unsafe fn draw(driver: vk::PFN_vkGetInstanceProcAddr, size_px: [u32; 2]) -> Result<Picture> {
    // SAFETY: the caller's promise.
    let gpu = unsafe { Gpu::open(driver) }?;
    let scene = scene::Scene::still_life();
    let pixels = frame::draw(&gpu, &scene, size_px)?;
    let triangles = scene
        .objects
        .iter()
        .map(|object| object.indices.len() as u32 / 3)
        .sum();
    Ok(Picture {
        device: gpu.name.clone(),
        size_px,
        triangles,
        pixels,
    })
}
