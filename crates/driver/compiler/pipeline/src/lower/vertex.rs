//! Turns a vertex shader into the hardware's vertex stage, or into a kernel that captures vertices.

use russet_ir::{Machine, Op, Output, Shader, Stage, SystemValue, Values};

use super::{VertexInputs, is_side_effect, roots, take_outputs};
use crate::kernels::WORKGROUP_THREADS;
use crate::kernels::feedback::{CapturedVertex, store_captures};
use crate::limits::{MAX_FEEDBACK_BUFFERS, POINT_SIZE_RANGE_PX};
use crate::linkage::Varying;
use crate::{Error, GraphicsState, Linkage};

pub(crate) fn vertex(
    shader: &mut Shader,
    inputs: &VertexInputs,
    linkage: &Linkage,
    state: &GraphicsState,
) {
    inputs.lower(shader, |b| {
        (
            b.system(SystemValue::VertexId),
            b.system(SystemValue::InstanceId),
        )
    });
    let outputs = take_outputs(shader);
    let b = shader.builder();
    let output = |output| outputs.get(&output).copied().unwrap_or(b.constant(0));

    let mut words = [0, 1, 2, 3]
        .map(|component| output(Output::Position(component)))
        .to_vec();
    if state.negative_one_to_one_depth {
        // Exact, so that every pipeline with this shader gives the same depth.
        b.set_exact(true);
        words[2] = b.fmul(b.fadd(words[2], words[3]), 0.5);
        b.set_exact(false);
    }
    words.extend(linkage.varyings.iter().map(|&(_, varying)| match varying {
        Varying::Output(linked) => output(linked),
        Varying::Unculled(index) => {
            b.select(b.flt(output(Output::CullDistance(index)), 0.0), 0.0, 1.0)
        }
    }));
    if linkage.point_size {
        words.push(b.fclamp(
            output(Output::PointSize),
            POINT_SIZE_RANGE_PX[0],
            POINT_SIZE_RANGE_PX[1],
        ));
    }
    if linkage.layer_and_viewport {
        let layer = if state.multiview {
            roots::view_index(&b)
        } else {
            b.umin(output(Output::Layer), 0xffff)
        };
        words.push(b.ior(layer, b.ishl(output(Output::ViewportIndex), 16)));
    }
    words.extend((0..linkage.clip_distances).map(|index| output(Output::ClipDistance(index))));
    for (slot, word) in (0..).zip(words) {
        b.machine(Machine::StoreVertexOutput(slot), &[word]);
    }
}

/// Zero for a buffer that captures nothing.
pub(crate) fn feedback_strides_bytes(shader: &Shader) -> [u32; MAX_FEEDBACK_BUFFERS] {
    std::array::from_fn(|buffer| {
        let used = shader
            .info
            .captures
            .iter()
            .any(|capture| usize::from(capture.buffer) == buffer);
        if used {
            shader.info.capture_strides_bytes[buffer]
        } else {
            0
        }
    })
}

/// The compute shader that captures a vertex shader's outputs, if it declares any captures.
pub(crate) fn feedback(vertex: &Shader, inputs: &VertexInputs) -> Result<Option<Shader>, Error> {
    let captures = &vertex.info.captures;
    if captures.is_empty() {
        return Ok(None);
    }
    let strides_bytes = feedback_strides_bytes(vertex);
    for capture in captures {
        let stride_bytes = strides_bytes
            .get(usize::from(capture.buffer))
            .copied()
            .unwrap_or(0);
        Error::check_limit(
            "bytes in a captured vertex",
            u64::from(capture.offset_bytes) + 4,
            stride_bytes.into(),
        )?;
    }
    let mut shader = vertex.clone();
    shader.info.stage = Stage::Compute;
    shader.info.workgroup_size = [WORKGROUP_THREADS, 1, 1];
    // The vertex stage runs too, and does the stores.
    shader.rewrite(|_, inst| {
        (is_side_effect(inst) && matches!(inst.op, Op::Machine(Machine::Store(..))))
            .then(Values::new)
    });

    inputs.lower(&mut shader, |b| {
        let captured = CapturedVertex::new(b);
        b.begin_if(captured.has_work);
        (captured.vertex_index, captured.instance)
    });
    let outputs = take_outputs(&mut shader);
    let b = shader.builder();
    store_captures(&b, captures, strides_bytes, |output| {
        outputs.get(&output).copied()
    });
    b.begin_else();
    b.end_if();
    Ok(Some(shader))
}
