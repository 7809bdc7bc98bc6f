//! From a pipeline's description to programs in GPU memory, through a cache if there is one.

use std::cell::Cell;
use std::sync::Arc;

use ash::vk;
use russet_commands::{ComputePipeline, GraphicsPipeline, Heaps, Recorder};
use russet_pipeline::{
    GraphicsState, Robustness, VertexAttribute, abi, compile_compute, compile_graphics,
};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::cache::{Key, PipelineCache};
use super::shader::StageSource;
use crate::error::{Error, Result};

/// What a pipeline is compiled from.
#[derive(Hash)]
pub enum Recipe {
    Compute {
        source: StageSource,
        robustness: Robustness,
        has_base_workgroup: bool,
    },
    Graphics {
        vertex: StageSource,
        fragment: Option<StageSource>,
        state: Box<GraphicsState>,
        dynamic_vertex_input: bool,
    },
}

pub enum Programs {
    Compute(Arc<ComputePipeline>),
    Graphics(Arc<GraphicsPipeline>),
}

impl Programs {
    pub fn bind(&self, recorder: &mut Recorder) {
        match self {
            Self::Compute(programs) => recorder.bind_compute_pipeline(programs),
            Self::Graphics(programs) => recorder.bind_graphics_pipeline(programs),
        }
    }
}

/// Where programs may come from, and whether they came from the cache.
pub struct Supply {
    pub cache: Option<Arc<PipelineCache>>,
    may_compile: bool,
    pub hit: Cell<bool>,
}

impl Supply {
    pub fn new(cache: Option<Arc<PipelineCache>>, may_compile: bool) -> Self {
        Self {
            cache,
            may_compile,
            hit: Cell::new(false),
        }
    }

    fn program<T: Serialize + DeserializeOwned>(
        &self,
        key: impl FnOnce() -> Key,
        compile: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let slot = self.cache.as_ref().map(|cache| (cache, key()));
        if let Some(program) = slot.and_then(|(cache, key)| cache.find(&key)) {
            self.hit.set(true);
            return Ok(program);
        }
        if !self.may_compile {
            return Err(Error::Refused(vk::Result::PIPELINE_COMPILE_REQUIRED));
        }
        let program = compile()?;
        if let Some((cache, key)) = slot {
            cache.store(key, &program);
        }
        Ok(program)
    }
}

impl Recipe {
    pub fn has_dynamic_vertex_input(&self) -> bool {
        matches!(
            self,
            Self::Graphics {
                dynamic_vertex_input: true,
                ..
            }
        )
    }

    pub fn programs(
        &self,
        heaps: &Heaps,
        supply: &Supply,
        layout: &abi::PipelineLayout,
        dynamic_attributes: &[VertexAttribute],
    ) -> Result<Programs> {
        let key = || Key::of(&(self, layout, dynamic_attributes));
        Ok(match self {
            Self::Compute {
                source,
                robustness,
                has_base_workgroup,
            } => {
                let compile = || {
                    let mut shader = source.read()?;
                    shader.info.has_base_workgroup = *has_base_workgroup;
                    Ok(compile_compute(shader, layout, *robustness)?)
                };
                Programs::Compute(ComputePipeline::new(heaps, &supply.program(key, compile)?)?)
            }
            Self::Graphics {
                vertex,
                fragment,
                state,
                ..
            } => {
                let compile = || {
                    let mut state = GraphicsState::clone(state);
                    state.attributes.extend_from_slice(dynamic_attributes);
                    let fragment = fragment.as_ref().map(StageSource::read).transpose()?;
                    Ok(compile_graphics(vertex.read()?, fragment, layout, &state)?)
                };
                Programs::Graphics(GraphicsPipeline::new(
                    heaps,
                    &supply.program(key, compile)?,
                )?)
            }
        })
    }
}
