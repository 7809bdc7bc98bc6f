//! Transform feedback, which the hardware lacks.
//!
//! A set-up kernel counts a draw's primitives, decides how many fit, and advances the buffers and
//! the queries. Then the vertex shader runs as a compute shader, one thread for each captured vertex.

use std::mem::offset_of;

use russet_ir::{Access, Builder, Capture, Output, SystemValue, Value, Wide};
use zerocopy::{FromZeros, Immutable, IntoBytes};

use super::assembly::Draw;
use super::{Arguments, Assembly, WORKGROUP_THREADS};
use crate::limits::MAX_FEEDBACK_BUFFERS;
use crate::lower::roots;

#[derive(Clone, Copy, Debug, FromZeros, IntoBytes, Immutable)]
#[repr(C)]
pub struct FeedbackBuffer {
    pub address: u64,
    pub size_bytes: u32,
    /// Zero if the draw does not write to the buffer.
    pub stride_bytes: u32,
}

/// The arguments of [`super::Kernel::FeedbackSetup`], and its results. An address may be zero.
#[derive(Clone, Copy, Debug, FromZeros, IntoBytes, Immutable)]
#[repr(C)]
pub struct FeedbackJob {
    pub assembly: Assembly,
    pub buffers: [FeedbackBuffer; MAX_FEEDBACK_BUFFERS],
    /// A word for each buffer: how many bytes it holds. Zero if feedback is off.
    pub offsets: u64,
    /// Two 64-bit counters: primitives written, and primitives needed.
    pub feedback_query: u64,
    /// A 64-bit counter of primitives.
    pub generated_query: u64,
    /// Result: the workgroups of the capturing dispatch.
    pub groups: [u32; 3],
    /// Result: its threads that have work.
    pub vertices: u32,
    /// Result: the offsets as they were before the draw.
    pub first_offsets: [u32; MAX_FEEDBACK_BUFFERS],
}

fn buffer_field(buffer: usize, field: usize) -> usize {
    offset_of!(FeedbackJob, buffers) + buffer * size_of::<FeedbackBuffer>() + field
}

pub(super) fn setup(b: &Builder, job: &Arguments) {
    let draw = Draw::load(b, job.base);
    let generated = b.widening_mul(draw.primitives(draw.count), draw.instances);
    let add_to = |counters: Wide, offset_bytes: u32, amount: Wide| {
        let old = b.load_global(Access::words(2), counters, offset_bytes);
        let new = b.wide_add(b.wide(old[0], old[1]), amount);
        b.store_global(counters, offset_bytes, &[new.low, new.high]);
    };
    job.if_address(offset_of!(FeedbackJob, generated_query), |counter| {
        add_to(counter, 0, generated)
    });
    job.if_address(offset_of!(FeedbackJob, offsets), |offsets_address| {
        let offsets = b.load_global(Access::words(4), offsets_address, 0);
        let stride = |buffer| {
            job.word(buffer_field(
                buffer,
                offset_of!(FeedbackBuffer, stride_bytes),
            ))
        };
        let mut written = b.select(b.ieq(generated.high, 0), generated.low, !0u32);
        for (buffer, &offset) in offsets.iter().enumerate() {
            let size = job.word(buffer_field(buffer, offset_of!(FeedbackBuffer, size_bytes)));
            let room = b.isub(size, b.umin(offset, size));
            // An unused buffer divides by zero, which gives all ones.
            written = b.umin(written, b.udiv(room, b.imul(stride(buffer), draw.corners)));
        }
        let vertices = b.imul(written, draw.corners);
        let advanced = [0, 1, 2, 3].map(|buffer| b.imad(vertices, stride(buffer), offsets[buffer]));
        b.store_global(offsets_address, 0, &advanced);
        let (groups, one) = (
            b.udiv(b.iadd(vertices, WORKGROUP_THREADS - 1), WORKGROUP_THREADS),
            b.constant(1),
        );
        b.store_global(
            job.base,
            offset_of!(FeedbackJob, groups) as u32,
            &[groups, one, one, vertices],
        );
        b.store_global(
            job.base,
            offset_of!(FeedbackJob, first_offsets) as u32,
            &offsets,
        );
        job.if_address(offset_of!(FeedbackJob, feedback_query), |counters| {
            add_to(counters, 0, b.wide(written, 0));
            add_to(counters, 8, generated);
        });
    });
}

/// The vertex that a thread of the capturing shader stands for.
pub(crate) struct CapturedVertex {
    pub has_work: Value,
    pub vertex_index: Value,
    /// Counted from zero.
    pub instance: Value,
}

impl CapturedVertex {
    pub fn new(b: &Builder) -> Self {
        let job = Arguments {
            b,
            base: roots::feedback_job(b),
        };
        let draw = Draw::load(b, job.base);
        let thread = b.system(SystemValue::ThreadInGrid(0));
        let primitive = b.udiv(thread, draw.corners);
        let per_instance = draw.primitives(draw.count);
        let place = draw.place(
            b.urem(primitive, per_instance),
            b.urem(thread, draw.corners),
        );
        Self {
            has_work: b.ult(thread, job.word(offset_of!(FeedbackJob, vertices))),
            vertex_index: b.iadd(draw.index(place), draw.vertex_offset),
            instance: b.udiv(primitive, per_instance),
        }
    }
}

/// Stores this thread's vertex. Outputs that the shader does not write leave their bytes alone.
pub(crate) fn store_captures(
    b: &Builder,
    captures: &[Capture],
    strides_bytes: [u32; MAX_FEEDBACK_BUFFERS],
    output: impl Fn(Output) -> Option<Value>,
) {
    let job = Arguments {
        b,
        base: roots::feedback_job(b),
    };
    let thread = b.system(SystemValue::ThreadInGrid(0));
    let mut words: Vec<_> = captures
        .iter()
        .filter_map(|capture| {
            Some((
                usize::from(capture.buffer),
                capture.offset_bytes,
                output(capture.output)?,
            ))
        })
        .collect();
    words.sort_unstable();
    for run in words
        .chunk_by(|a, b| a.0 == b.0 && a.1.wrapping_add(4) == b.1)
        .flat_map(|run| run.chunks(4))
    {
        let (buffer, offset_bytes, _) = run[0];
        let address = job.address(buffer_field(buffer, offset_of!(FeedbackBuffer, address)));
        let first = job.word(offset_of!(FeedbackJob, first_offsets) + 4 * buffer);
        let offset = b.iadd(b.imad(thread, strides_bytes[buffer], first), offset_bytes);
        b.if_then(b.ine(b.ior(address.low, address.high), 0), || {
            b.store_global(
                address,
                offset,
                &run.iter().map(|word| word.2).collect::<Vec<_>>(),
            );
        });
    }
}
