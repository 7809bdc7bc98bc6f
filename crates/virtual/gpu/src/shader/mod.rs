//! Running shaders: compiled code, what it is launched with, and the units that it calls on.

mod cache;
mod core;
mod launch;
mod textures;
mod tile_memory;
mod variants;

pub use self::core::{Core, Run};
pub use cache::{Shader, ShaderCache, Traits};
pub use launch::{Launch, SamplerHeap, TileShape};
pub use textures::{DescriptorTables, TextureHost};
pub use tile_memory::TileMemory;
pub use variants::Variant;
