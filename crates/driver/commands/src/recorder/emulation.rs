//! What compute kernels do for a draw ahead of its render: transform feedback, the counting of
//! primitives, and the unrolling of strips and fans.

use std::mem::offset_of;

use ash::vk;
use russet_drm::GpuVa;
use russet_pipeline::abi::{Roots, ZEROS};
use russet_pipeline::kernels::{
    Assembly, CountVertices, DRAW_ARGUMENT_BYTES, FeedbackBuffer, FeedbackJob, Kernel, Unroll,
};
use russet_pipeline::limits::MAX_FEEDBACK_BUFFERS;
use zerocopy::{FromZeros, IntoBytes};

use super::compute::Groups;
use super::draw::{Arguments, Call, index_bytes};
use super::{DATA_ALIGNMENT_BYTES, Draw, IndirectDraws, Recorder};
use crate::{BufferRange, GraphicsPipeline, IndexBuffer, Result};

/// How many vertices of an indirect draw without indices can be unrolled. Its size is unknown when
/// the memory is allocated; pages that it does not reach cost nothing.
const MAX_UNROLLED_INDIRECT_VERTICES: u32 = 1 << 18;

impl Recorder {
    /// Starts capturing. A buffer with a counter resumes after as many bytes as that word says.
    pub fn begin_feedback(&mut self, counters: [Option<GpuVa>; MAX_FEEDBACK_BUFFERS]) {
        self.attempt(|recorder| {
            // The GPU resets the offsets, since the recording may run again.
            let offsets = recorder
                .arenas
                .general
                .allocate(4 * MAX_FEEDBACK_BUFFERS as u64, DATA_ALIGNMENT_BYTES)?
                .va;
            recorder.copy_words(GpuVa(ZEROS.address()), offsets, MAX_FEEDBACK_BUFFERS as u32)?;
            recorder.bindings.feedback_offsets = Some(offsets);
            counter_slots(offsets, counters)
                .try_for_each(|(slot, counter)| recorder.copy_words(counter, slot, 1))
        });
    }

    /// Stops capturing, and writes to each counter how many bytes its buffer holds.
    pub fn end_feedback(&mut self, counters: [Option<GpuVa>; MAX_FEEDBACK_BUFFERS]) {
        if let Some(offsets) = self.bindings.feedback_offsets.take() {
            self.attempt(|recorder| {
                counter_slots(offsets, counters)
                    .try_for_each(|(slot, counter)| recorder.copy_words(slot, counter, 1))
            });
        }
    }

    /// Draws as many vertices as a counter of captured bytes stands for.
    pub fn draw_captured(
        &mut self,
        counter: GpuVa,
        skipped_bytes: u32,
        stride_bytes: u32,
        instances: u32,
        first_instance: u32,
    ) {
        self.attempt(|recorder| {
            let arguments = recorder
                .arenas
                .general
                .allocate(DRAW_ARGUMENT_BYTES.into(), DATA_ALIGNMENT_BYTES)?
                .va;
            let count = CountVertices {
                counter: counter.0,
                destination: arguments.0,
                skipped_bytes,
                stride_bytes,
                instances,
                first_instance,
            };
            recorder.run_kernel(Kernel::CountVertices, count.as_bytes(), 1)?;
            recorder.record_indirect_draws(IndirectDraws {
                indexed: false,
                arguments,
                stride_bytes: 0,
                count: 1,
                count_address: None,
            })
        });
    }

    /// Puts a draw's arguments in memory, as an indirect draw has them.
    pub(super) fn upload_arguments(&mut self, draw: &Draw) -> Result<GpuVa> {
        let fourth = if draw.indexed {
            draw.vertex_offset.cast_unsigned()
        } else {
            draw.first_instance
        };
        self.arenas.data(
            [
                draw.count,
                draw.instances,
                draw.first,
                fourth,
                draw.first_instance,
            ]
            .as_bytes(),
        )
    }

    /// Does the parts of a draw that the hardware cannot, and leaves in `call` what it can.
    #[inline]
    pub(super) fn emulate(&mut self, pipeline: &GraphicsPipeline, call: &mut Call) -> Result<()> {
        let counts =
            self.bindings.feedback_offsets.is_some() || self.bindings.generated_query.is_some();
        // The hardware's fans do not flat shade from the vertex that Vulkan names.
        let flat_fan = call.topology == vk::PrimitiveTopology::TRIANGLE_FAN
            && pipeline.linked_state.varying_counts.flat() > 0;
        if flat_fan || (counts && call.restart) {
            self.unroll(call)?;
        }
        if counts {
            self.capture(pipeline, call)
        } else {
            Ok(())
        }
    }

    fn assembly(&mut self, call: &Call) -> Result<Assembly> {
        let arguments = match &call.arguments {
            Arguments::Direct(draw) => self.upload_arguments(draw)?,
            Arguments::Indirect(address) => *address,
        };
        let mut assembly = Assembly::new(
            arguments.0,
            call.topology,
            self.bindings.raster.provoking_last,
        )?;
        if let Some(IndexBuffer { range, kind }) = call.indices {
            assembly.indices = range.address.0;
            assembly.index_bytes = index_bytes(kind) as u32;
            assembly.index_count =
                (range.size_bytes / index_bytes(kind)).min(u32::MAX.into()) as u32;
        }
        Ok(assembly)
    }

    /// Replaces the draw by a list of the same primitives.
    fn unroll(&mut self, call: &mut Call) -> Result<()> {
        let assembly = self.assembly(call)?;
        let vertices = match call.arguments {
            Arguments::Direct(draw) => {
                call.parameters = Some(self.upload_parameters(&draw)?);
                draw.count
            }
            Arguments::Indirect(_) if call.indices.is_some() => assembly.index_count,
            Arguments::Indirect(_) => MAX_UNROLLED_INDIRECT_VERTICES,
        };
        let capacity = assembly
            .max_primitives(vertices)
            .saturating_mul(assembly.corners);
        let size_bytes = 4 * u64::from(capacity);
        let list = self
            .arenas
            .usc
            .allocate(
                u64::from(DRAW_ARGUMENT_BYTES) + size_bytes,
                DATA_ALIGNMENT_BYTES,
            )?
            .va;
        let unroll = Unroll {
            assembly,
            destination: list.0,
            capacity,
            restart: call.restart.into(),
        };
        self.run_kernel(Kernel::Unroll, unroll.as_bytes(), 1)?;

        let range = BufferRange {
            address: list + DRAW_ARGUMENT_BYTES.into(),
            size_bytes,
        };
        call.arguments = Arguments::Indirect(list);
        call.indices = Some(IndexBuffer {
            range,
            kind: vk::IndexType::UINT32,
        });
        call.restart = false;
        call.topology = match assembly.corners {
            1 => vk::PrimitiveTopology::POINT_LIST,
            2 => vk::PrimitiveTopology::LINE_LIST,
            _ => vk::PrimitiveTopology::TRIANGLE_LIST,
        };
        Ok(())
    }

    fn capture(&mut self, pipeline: &GraphicsPipeline, call: &Call) -> Result<()> {
        let shader = pipeline
            .feedback
            .as_deref()
            .filter(|_| self.bindings.feedback_offsets.is_some());
        let mut job = FeedbackJob {
            assembly: self.assembly(call)?,
            ..FeedbackJob::new_zeroed()
        };
        let bindings = &self.bindings;
        job.generated_query = bindings.generated_query.unwrap_or_default().0;
        if shader.is_some() {
            job.offsets = bindings.feedback_offsets.unwrap_or_default().0;
            job.feedback_query = bindings.feedback_query.unwrap_or_default().0;
            job.buffers = std::array::from_fn(|index| {
                let range = bindings.feedback_buffers[index];
                let bound = range.address != GpuVa::default();
                FeedbackBuffer {
                    address: range.address.0,
                    size_bytes: range.size_bytes.min(u32::MAX.into()) as u32,
                    stride_bytes: if bound {
                        pipeline.interface.feedback_strides_bytes[index]
                    } else {
                        0
                    },
                }
            });
        }
        let job = self.run_kernel(Kernel::FeedbackSetup, job.as_bytes(), 1)?;
        let Some(shader) = shader else { return Ok(()) };
        let roots = Roots {
            feedback_job: job.0,
            ..self.vertex_roots(pipeline, call)?
        };
        self.launch_compute(
            shader,
            roots,
            Groups::Indirect(job + offset_of!(FeedbackJob, groups) as u64),
        )
    }
}

/// Each counter, after the word of `offsets` that it belongs to.
fn counter_slots(
    offsets: GpuVa,
    counters: [Option<GpuVa>; MAX_FEEDBACK_BUFFERS],
) -> impl Iterator<Item = (GpuVa, GpuVa)> {
    (0..)
        .zip(counters)
        .filter_map(move |(index, counter)| Some((offsets + 4 * index, counter?)))
}
