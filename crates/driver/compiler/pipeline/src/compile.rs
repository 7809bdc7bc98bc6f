//! The entry points: the order of the lowerings, and the call of the code generator.

use russet_codegen::{Binary, Options};
use russet_ir::{Shader, Stage};
use russet_streams::apple9::launch::MAX_FRAME_BYTES;

use crate::abi::PipelineLayout;
use crate::limits::{MAX_SHARED_BYTES, MAX_WORKGROUP_INVOCATIONS};
use crate::{
    ComputeProgram, Error, GraphicsProgram, GraphicsState, Interface, Linkage, Robustness, lower,
};

fn expect_stage(shader: &Shader, stage: Stage) -> Result<(), Error> {
    if shader.info.stage == stage {
        return Ok(());
    }
    Err(Error::Unsupported(format!(
        "a {:?} shader in the {stage:?} stage",
        shader.info.stage
    )))
}

pub fn compile_compute(
    mut shader: Shader,
    layout: &PipelineLayout,
    robustness: Robustness,
) -> Result<ComputeProgram, Error> {
    expect_stage(&shader, Stage::Compute)?;
    lower::resources(&mut shader, layout, robustness)?;
    lower::compute_builtins(&mut shader);
    generate_compute(shader)
}

pub fn compile_graphics(
    mut vertex: Shader,
    fragment: Option<Shader>,
    layout: &PipelineLayout,
    state: &GraphicsState,
) -> Result<GraphicsProgram, Error> {
    let mut fragment = fragment.unwrap_or_else(|| Shader::new(Stage::Fragment));
    expect_stage(&vertex, Stage::Vertex)?;
    expect_stage(&fragment, Stage::Fragment)?;
    let samples = state.multisample.samples;
    if !matches!(samples, 1 | 2 | 4) {
        return Err(Error::Unsupported(format!("{samples} samples")));
    }
    lower::resources(&mut vertex, layout, state.robustness)?;
    lower::resources(&mut fragment, layout, state.robustness)?;

    let linkage = Linkage::new(&vertex, &fragment, state)?;
    let inputs = lower::VertexInputs::new(&vertex, state)?;
    let feedback = lower::feedback(&vertex, &inputs)?;
    let interface = Interface {
        attributes: inputs.fetched(),
        fragment: lower::fragment(&mut fragment, &linkage, state)?,
        samples,
        feedback_strides_bytes: lower::feedback_strides_bytes(&vertex),
        reads_draw_parameters: inputs.reads_draw_parameters,
        reads_draw_index: inputs.reads_draw_index,
        vertex_writes_memory: lower::writes_memory(&vertex),
        linkage,
    };
    lower::vertex(&mut vertex, &inputs, &interface.linkage, state);
    Ok(GraphicsProgram {
        vertex: generate_code(vertex)?,
        fragment: generate_code(fragment)?,
        feedback: feedback.map(generate_compute).transpose()?,
        interface,
    })
}

/// Compiles a shader that has only machine-level intrinsics.
pub(crate) fn generate_code(shader: Shader) -> Result<Binary, Error> {
    let binary = russet_codegen::compile(shader, &Options::default())?;
    Error::check_limit(
        "bytes of private memory",
        binary.frame_bytes.into(),
        MAX_FRAME_BYTES.into(),
    )?;
    Ok(binary)
}

pub(crate) fn generate_compute(shader: Shader) -> Result<ComputeProgram, Error> {
    let (workgroup_size, shared_bytes) = (shader.info.workgroup_size, shader.info.shared_bytes);
    let invocations = workgroup_size
        .iter()
        .fold(1u64, |product, &size| product.saturating_mul(size.into()));
    if invocations == 0 {
        return Err(Error::Unsupported("an empty workgroup".into()));
    }
    Error::check_limit(
        "invocations in a workgroup",
        invocations,
        MAX_WORKGROUP_INVOCATIONS.into(),
    )?;
    Error::check_limit(
        "bytes of shared memory",
        shared_bytes.into(),
        MAX_SHARED_BYTES.into(),
    )?;
    Ok(ComputeProgram {
        binary: generate_code(shader)?,
        workgroup_size,
        shared_bytes,
    })
}
