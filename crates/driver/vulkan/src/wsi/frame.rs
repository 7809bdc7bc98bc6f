//! The images of a swapchain.

use std::os::fd::OwnedFd;
use std::sync::Arc;

use ash::vk;

use super::PIXEL_BYTES;
use crate::device::Device;
use crate::error::Result;
use crate::resource::image::Image;
use crate::resource::memory::Memory;

/// A linear image with memory of its own: rows of blue, green, red and alpha bytes.
pub struct Frame {
    pub image: Arc<Image>,
    pub memory: Arc<Memory>,
    pub extent: vk::Extent2D,
    pub row_bytes: usize,
}

impl Frame {
    pub fn new(device: &Device, format: vk::Format, extent: vk::Extent2D) -> Result<Self> {
        let description = vk::ImageCreateInfo {
            image_type: vk::ImageType::TYPE_2D,
            format,
            extent: extent.into(),
            mip_levels: 1,
            array_layers: 1,
            samples: vk::SampleCountFlags::TYPE_1,
            tiling: vk::ImageTiling::LINEAR,
            ..Default::default()
        };
        let image = Image::new(&description, None)?;
        let memory = Arc::new(Memory::allocate(device, image.size_bytes(), true)?);
        image.bind(memory.clone(), 0)?;
        let row_bytes = image.subresource_layout(&Default::default())?.row_pitch as usize;
        Ok(Self {
            image: Arc::new(image),
            memory,
            extent,
            row_bytes,
        })
    }

    pub fn dma_buf(&self) -> Result<OwnedFd> {
        Ok(self.memory.buffer.export()?)
    }

    /// Copies the pixels of a presented frame to `packed`, with no padding between rows.
    pub fn pack_into(&self, packed: &mut [u8]) -> Result {
        let start = self.memory.buffer.map()?.as_ptr();
        // SAFETY: the image lies in its memory, the GPU has finished with it, and the application
        // gave it up.
        let bytes = unsafe { std::slice::from_raw_parts(start, self.image.size_bytes() as usize) };
        let width_bytes = self.extent.width as usize * PIXEL_BYTES;
        for (to, from) in packed
            .chunks_exact_mut(width_bytes)
            .zip(bytes.chunks(self.row_bytes))
        {
            to.copy_from_slice(&from[..width_bytes]);
        }
        Ok(())
    }
}
