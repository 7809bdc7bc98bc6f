//! Presentation. The GPU draws into linear images, and a thread copies each to the window system.

mod shared_memory;
pub mod surface;
pub mod swapchain;
pub mod wayland;
pub mod x11;

use ash::vk;

use crate::abi::Argument;
use crate::error::{Error, Result};

/// The size of a pixel in every format that can be presented.
const PIXEL_BYTES: usize = 4;

/// An application's connection to a display server.
pub struct Foreign<T>(*mut T);

impl<T> Argument for Foreign<T> {
    type Raw = *mut T;

    unsafe fn from_raw(raw: *mut T) -> Result<Self> {
        if raw.is_null() {
            Err(Error::Invalid("the display is null"))
        } else {
            Ok(Self(raw))
        }
    }
}

/// What a swapchain asks of its window.
#[derive(Clone, Copy)]
pub struct Style {
    extent: vk::Extent2D,
    /// Alpha is ignored.
    opaque: bool,
    /// Frames follow the display's refresh, if the window system tells of it.
    paced: bool,
}

/// Something to present to.
pub trait Window: Send + Sync {
    /// Its size, or `None` if it takes the size of whatever is presented.
    fn size(&self) -> Result<Option<vk::Extent2D>>;

    /// Whether a frame must be shown before the call that presents it returns.
    fn shows_in_order_with_the_application(&self) -> bool {
        false
    }

    /// Prepares to show the frames of one swapchain.
    fn open(&self, style: Style) -> Result<Box<dyn Presenter>>;
}

/// Shows the frames of one swapchain.
pub trait Presenter: Send {
    /// Shows `frame`, and tells whether it still fits the window.
    fn show(&mut self, frame: Frame<'_>) -> Result<bool>;
}

/// Rows of blue, green, red and alpha bytes.
#[derive(Clone, Copy)]
pub struct Frame<'a> {
    bytes: &'a [u8],
    row_bytes: usize,
    extent: vk::Extent2D,
}

impl Frame<'_> {
    /// Copies the pixels to `packed`, with no padding between rows.
    fn pack_into(&self, packed: &mut [u8]) {
        let width_bytes = self.extent.width as usize * PIXEL_BYTES;
        for (to, from) in packed
            .chunks_exact_mut(width_bytes)
            .zip(self.bytes.chunks(self.row_bytes))
        {
            to.copy_from_slice(&from[..width_bytes]);
        }
    }
}

fn packed_bytes(extent: vk::Extent2D) -> usize {
    extent.width as usize * extent.height as usize * PIXEL_BYTES
}

/// A window that shows nothing.
struct Headless;

impl Window for Headless {
    fn size(&self) -> Result<Option<vk::Extent2D>> {
        Ok(None)
    }

    fn open(&self, _: Style) -> Result<Box<dyn Presenter>> {
        Ok(Box::new(Self))
    }
}

impl Presenter for Headless {
    fn show(&mut self, _: Frame<'_>) -> Result<bool> {
        Ok(true)
    }
}
