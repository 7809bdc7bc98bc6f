//! The C boundary: turns raw arguments into references, and results into return codes.
//!
//! An entry point is an ordinary function whose parameters are [`Argument`]s. [`shim`] wraps it in
//! an `extern "system"` function, checks that against Khronos's signature, and stops panics.
//!
//! All trust in the application lives here. It rests on Vulkan's valid usage rules, called *the
//! contract* below: during a call, pointers and handles are null or valid, and counts are true.
//! The wrappers can be made only at the boundary, so holding one is proof of that promise.

mod input;
mod object;
mod output;
pub mod shim;

use ash::vk;

pub use input::{In, Items, List, Text};
pub(crate) use input::{array, pointee, string};
pub use object::{LoaderSlot, Object, Owned, Ref, handle_of, publish};
pub(crate) use object::{object, objects};
pub use output::{Chain, Count, Out, OutList, fixed_string};

use crate::error::Result;

/// Allocation callbacks are accepted and, as Vulkan allows, not used.
pub type Allocator<'a> = Option<In<'a, vk::AllocationCallbacks<'a>>>;

/// A parameter of an entry point.
pub trait Argument: Sized {
    /// The parameter in C.
    type Raw;

    /// # Safety
    /// `raw` must obey the contract for as long as the result lives.
    unsafe fn from_raw(raw: Self::Raw) -> Result<Self>;

    /// Hears that a call with this as its first argument failed, and had no way to say so.
    ///
    /// # Safety
    /// As for [`from_raw`](Self::from_raw).
    unsafe fn note_failure(_raw: Self::Raw, _code: vk::Result) {}
}

macro_rules! plain_arguments {
    ($($type:ty),* $(,)?) => {$(
        impl Argument for $type {
            type Raw = Self;

            unsafe fn from_raw(raw: Self) -> Result<Self> {
                Ok(raw)
            }
        }
    )*};
}

plain_arguments! {
    u16, u32, i32, u64, usize, f32,
    vk::CommandBufferResetFlags, vk::CommandPoolResetFlags, vk::CommandPoolTrimFlags, vk::CompareOp,
    vk::CullModeFlags, vk::DependencyFlags, vk::DescriptorPoolResetFlags,
    vk::ExternalMemoryHandleTypeFlags, vk::Filter, vk::Format, vk::FrontFace, vk::ImageCreateFlags,
    vk::ImageLayout, vk::ImageTiling, vk::ImageType, vk::ImageUsageFlags, vk::IndexType,
    vk::LogicOp, vk::MemoryMapFlags, vk::ObjectType, vk::PipelineBindPoint, vk::PipelineStageFlags,
    vk::PipelineStageFlags2, vk::PrimitiveTopology, vk::QueryControlFlags, vk::QueryResultFlags,
    vk::SampleCountFlags, vk::ShaderStageFlags, vk::StencilFaceFlags, vk::StencilOp,
    vk::SubpassContents,
}
