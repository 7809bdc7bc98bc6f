//! Compiled programs in GPU memory.

use std::sync::Arc;

use russet_pipeline::{ComputeProgram, GraphicsProgram, Interface};
use russet_streams::apple9::ppp::{CULL_2_FIXED, DrawState, FragmentShader};
use russet_streams::coefficients::ShadeModel;
use zerocopy::IntoBytes;

use crate::memory::{CodeAllocation, Shader};
use crate::{Heaps, Result};

#[derive(Debug)]
pub struct ComputePipeline {
    pub(crate) shader: Shader,
    pub(crate) workgroup_size: [u32; 3],
    pub(crate) shared_bytes: u32,
}

impl ComputePipeline {
    pub fn new(heaps: &Heaps, program: &ComputeProgram) -> Result<Arc<Self>> {
        Ok(Arc::new(Self {
            shader: heaps.code.upload_shader(&program.binary, true)?,
            workgroup_size: program.workgroup_size,
            shared_bytes: program.shared_bytes,
        }))
    }

    pub fn workgroup_size(&self) -> [u32; 3] {
        self.workgroup_size
    }
}

#[derive(Debug)]
pub struct GraphicsPipeline {
    pub(crate) vertex: Shader,
    pub(crate) fragment: Shader,
    pub(crate) feedback: Option<Arc<ComputePipeline>>,
    pub(crate) interface: Interface,
    /// The coefficient tables for the first provoking vertex, and for the last.
    pub(crate) coefficients: [CodeAllocation; 2],
    /// The raster words that the shaders alone decide.
    pub(crate) linked_state: DrawState,
}

impl GraphicsPipeline {
    pub fn new(heaps: &Heaps, program: &GraphicsProgram) -> Result<Arc<Self>> {
        let linkage = &program.interface.linkage;
        let [first, last] = [ShadeModel::FlatVertex0, ShadeModel::FlatVertex2]
            .map(|flat| linkage.coefficient_table(flat));
        let linked_state = DrawState {
            varying_counts: linkage.varying_counts(),
            fragment_shader: FragmentShader {
                coefficient_bindings: first.len() as u8 - 1,
                resources: FragmentShader::resource_estimate(linkage.varying_words().into()),
                ..Default::default()
            },
            output_select: linkage.output_select(),
            output_words: linkage.output_words().into(),
            cull_2: CULL_2_FIXED.with_needs_primitive_id(linkage.reads_primitive_id()),
            ..Default::default()
        };
        Ok(Arc::new(Self {
            vertex: heaps.code.upload_shader(&program.vertex, false)?,
            fragment: heaps.code.upload_shader(&program.fragment, false)?,
            feedback: program
                .feedback
                .as_ref()
                .map(|feedback| ComputePipeline::new(heaps, feedback))
                .transpose()?,
            interface: program.interface.clone(),
            coefficients: [
                heaps.code.upload(first.as_bytes())?,
                heaps.code.upload(last.as_bytes())?,
            ],
            linked_state,
        }))
    }
}
