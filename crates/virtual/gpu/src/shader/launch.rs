//! A shader with everything that it starts with.

use russet_lanes::Uniforms;
use russet_memory::GpuVa;

use super::{DescriptorTables, Shader};

/// The samplers that a command gives to all of its shaders.
#[derive(Clone, Copy, Debug, Default)]
pub struct SamplerHeap {
    pub address: GpuVa,
    pub count: u32,
}

/// Tile memory that a compute shader asks for.
#[derive(Clone, Copy, Debug)]
pub struct TileShape {
    /// 16 or 32 each.
    pub size_px: [u16; 2],
    pub samples: u8,
    pub sample_bytes: u8,
}

pub struct Launch {
    pub shader: Shader,
    /// Boxed, since a launch is moved several times.
    pub uniforms: Box<Uniforms>,
    pub tables: DescriptorTables,
    pub threadgroup_bytes: usize,
    /// For each thread.
    pub private_bytes: usize,
    pub tile: Option<TileShape>,
}

impl Launch {
    /// A launch with no descriptors and no memory.
    pub fn new(shader: Shader, uniforms: Box<Uniforms>) -> Self {
        Self {
            shader,
            uniforms,
            tables: DescriptorTables::default(),
            private_bytes: 0,
            threadgroup_bytes: 0,
            tile: None,
        }
    }
}
