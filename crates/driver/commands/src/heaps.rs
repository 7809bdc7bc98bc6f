//! What all the pipelines and recorders of a device share.

use std::sync::{Arc, Mutex, OnceLock};

use russet_drm::{Device, Window};
use russet_pipeline::kernels::Kernel;
use russet_pipeline::tile::TileProgram;
use rustc_hash::FxHashMap;

use crate::memory::{ChunkPool, CodeHeap, Shader, lock};
use crate::{ComputePipeline, Result};

/// A device's shader code, its pools of recording memory, and the driver's own programs, which are
/// compiled on first use.
#[derive(Debug)]
pub struct Heaps {
    pub(crate) code: Arc<CodeHeap>,
    pub(crate) general: Arc<ChunkPool>,
    pub(crate) usc: Arc<ChunkPool>,
    pub(crate) context: Arc<ChunkPool>,
    tile_programs: Mutex<FxHashMap<TileProgram, Arc<Shader>>>,
    kernels: [OnceLock<Arc<ComputePipeline>>; Kernel::COUNT],
}

impl Heaps {
    /// Takes the device's entry arena, so a device can have only one.
    pub fn new(device: &Arc<Device>) -> Result<Arc<Self>> {
        Ok(Arc::new(Self {
            code: CodeHeap::new(device)?,
            general: ChunkPool::new(device, Window::General),
            usc: ChunkPool::new(device, Window::Usc),
            context: ChunkPool::new(device, Window::Context),
            tile_programs: Mutex::default(),
            kernels: Default::default(),
        }))
    }

    pub(crate) fn tile_program(&self, program: &TileProgram) -> Result<Arc<Shader>> {
        if let Some(shader) = lock(&self.tile_programs).get(program) {
            return Ok(shader.clone());
        }
        let shader = Arc::new(self.code.upload_shader(&program.compile()?, false)?);
        Ok(lock(&self.tile_programs)
            .entry(*program)
            .or_insert(shader)
            .clone())
    }

    pub(crate) fn kernel(&self, kernel: Kernel) -> Result<Arc<ComputePipeline>> {
        let slot = &self.kernels[kernel as usize];
        if let Some(pipeline) = slot.get() {
            return Ok(pipeline.clone());
        }
        let pipeline = ComputePipeline::new(self, &kernel.compile()?)?;
        Ok(slot.get_or_init(|| pipeline).clone())
    }
}
