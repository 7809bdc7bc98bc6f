//! A draw as a front end hands it over.

use std::sync::Arc;

use russet_memory::GpuVa;
use russet_streams::g13::vdm::Primitive as Topology;

use super::state::DrawState;
use crate::shader::Launch;

#[derive(Clone, Copy, Debug)]
pub struct IndexBuffer {
    pub address: GpuVa,
    /// Indices past the end read as zero.
    pub size_bytes: u64,
    /// 1, 2 or 4.
    pub index_bytes: u8,
    /// The index that starts a new strip. Only as many bits as an index has are compared.
    pub restart: Option<u32>,
}

impl IndexBuffer {
    pub fn index_mask(&self) -> u32 {
        u32::MAX >> (32 - 8 * self.index_bytes)
    }
}

#[derive(Clone, Copy, Debug)]
pub enum DrawSize {
    /// `start` is the first vertex, or what is added to each index.
    Direct {
        count: u32,
        instances: u32,
        start: u32,
    },
    /// Memory holds the count, the instances, the first index if there are indices, and the start.
    Indirect(GpuVa),
}

pub struct Draw {
    /// The stream block that asks for the draw.
    pub at: GpuVa,
    pub topology: Topology,
    pub size: DrawSize,
    pub indices: Option<IndexBuffer>,
    /// Which vertex of each triangle of a strip stays in place, 0 to 2.
    pub flat_vertex: u8,
    pub vertex: Arc<Launch>,
    /// How many words the vertex shader may write.
    pub output_words: usize,
    pub fragment: Option<Arc<Launch>>,
    pub state: Arc<DrawState>,
}
