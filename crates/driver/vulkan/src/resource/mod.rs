//! Memory, the buffers and images in it, and the views and samplers that shaders read them through.

pub mod buffer;
pub mod image;
pub mod memory;
pub mod modifier;
pub mod sampler;
pub mod view;
