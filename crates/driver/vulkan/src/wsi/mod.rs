//! Presentation. The GPU draws into linear images, and a thread hands each to the window system.

mod frame;
mod shared_memory;
pub mod surface;
pub mod swapchain;
pub mod wayland;
pub mod x11;

use ash::vk;

use self::frame::Frame;
use crate::abi::Argument;
use crate::error::{Error, Result};

/// A compositor may keep two images while the application draws a third.
const MIN_IMAGES: u32 = 3;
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
    fn open(&self, style: Style, frames: &[Frame]) -> Result<Box<dyn Presenter>>;
}

/// Shows the frames of one swapchain.
pub trait Presenter: Send {
    /// Shows the swapchain's image with this index, and tells whether it still fits the window.
    fn show(&mut self, index: usize, frame: &Frame) -> Result<bool>;

    /// Whether an image that was shown can be drawn to again.
    fn take_back(&self, _index: usize, _: &Frame) -> Result<bool> {
        Ok(true)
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

    fn open(&self, _: Style, _: &[Frame]) -> Result<Box<dyn Presenter>> {
        Ok(Box::new(Self))
    }
}

impl Presenter for Headless {
    fn show(&mut self, _: usize, _: &Frame) -> Result<bool> {
        Ok(true)
    }
}
