//! Copies, blits, clears and resolves, done on the GPU.
//!
//! Whatever keeps its bits is moved by one family of compute kernels that address both sides
//! themselves, so every format, tiling and sample count takes the same path. Whatever is filtered or
//! converted is drawn.
//!
//! Like the [`Recorder`]'s, these methods never fail: an error fails the recording. They leave the
//! recorder's state as they found it.
#![forbid(unsafe_code)]

mod blit;
mod clear;
mod copy;
mod image;
mod shaders;

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, Mutex, PoisonError};

use russet_commands::{ComputePipeline, GraphicsPipeline, Recorder, Result};

pub use clear::AttachmentClears;
pub use image::{Image, Plane};
use shaders::{DrawKey, MoveKey};

/// One device's own pipelines, each compiled when it is first needed.
#[derive(Default)]
pub struct Meta {
    kernels: Cache<MoveKey, ComputePipeline>,
    draws: Cache<DrawKey, GraphicsPipeline>,
}

impl Meta {
    fn bind_kernel(&self, recorder: &mut Recorder, key: MoveKey) -> Result<()> {
        let pipeline = self.kernels.get(key, || {
            ComputePipeline::new(recorder.heaps(), &key.compile()?)
        })?;
        recorder.bind_compute_pipeline(&pipeline);
        Ok(())
    }

    fn bind_draw(&self, recorder: &mut Recorder, key: DrawKey) -> Result<()> {
        let pipeline = self.draws.get(key, || {
            GraphicsPipeline::new(recorder.heaps(), &key.compile()?)
        })?;
        recorder.bind_graphics_pipeline(&pipeline);
        Ok(())
    }
}

/// Records the driver's own work, and fails the recording if it fails.
fn record(
    recorder: &mut Recorder,
    conditional: bool,
    work: impl FnOnce(&mut Recorder) -> Result<()>,
) {
    if let Err(error) = recorder.internal(conditional, work) {
        recorder.fail(error);
    }
}

struct Cache<Key, Pipeline>(Mutex<HashMap<Key, Arc<Pipeline>>>);

impl<Key, Pipeline> Default for Cache<Key, Pipeline> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<Key: Eq + Hash, Pipeline> Cache<Key, Pipeline> {
    fn get(
        &self,
        key: Key,
        create: impl FnOnce() -> Result<Arc<Pipeline>>,
    ) -> Result<Arc<Pipeline>> {
        let mut pipelines = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(pipeline) = pipelines.get(&key) {
            return Ok(pipeline.clone());
        }
        Ok(pipelines.entry(key).or_insert(create()?).clone())
    }
}
