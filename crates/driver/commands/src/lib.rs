//! Builds M4 and A18 Pro control streams from draws and dispatches.
//!
//! A device has one set of [`Heaps`]. Compiled programs are uploaded to them as a
//! [`GraphicsPipeline`] or a [`ComputePipeline`]. A [`Recorder`] turns Vulkan-shaped commands into
//! streams and state in recycled memory, and yields the commands for the kernel.
//!
//! Whoever submits those keeps the recorder and its pipelines alive until the GPU has finished.
#![forbid(unsafe_code)]

mod error;
mod heaps;
mod memory;
mod pipeline;
mod recorder;
mod rendering;
mod state;

pub use error::{Error, Result};
pub use heaps::Heaps;
pub use pipeline::{ComputePipeline, GraphicsPipeline};
pub use recorder::{BindPoint, Draw, IndirectDraws, Recorder};
pub use rendering::{Attachment, ColorAttachment, Load, PendingClears, Rendering};
pub use state::{
    BufferRange, Condition, DepthBias, IndexBuffer, OcclusionQuery, RasterState, Viewports,
};
