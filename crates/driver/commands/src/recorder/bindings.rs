//! The state that commands set. Each setter forgets the uploads that depend on what it changes.

use std::sync::Arc;

use russet_drm::GpuVa;
use russet_pipeline::abi::{RootTable, SET_ALIGNMENT_BYTES};
use russet_pipeline::limits::{MAX_FEEDBACK_BUFFERS, MAX_VERTEX_BUFFERS};
use zerocopy::{FromZeros, IntoBytes};

use super::{Arenas, Recorder};
use crate::memory::usc_offset;
use crate::{
    BufferRange, ComputePipeline, Condition, Error, GraphicsPipeline, IndexBuffer, OcclusionQuery,
    RasterState, Result, Viewports,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BindPoint {
    Graphics,
    Compute,
}

/// A root table, and its copy in GPU memory if that is current.
#[derive(Clone, Debug)]
pub(super) struct Root {
    table: RootTable,
    uploaded: Option<GpuVa>,
}

impl Default for Root {
    fn default() -> Self {
        Self {
            table: RootTable::new_zeroed(),
            uploaded: None,
        }
    }
}

impl Root {
    fn table_mut(&mut self) -> &mut RootTable {
        self.uploaded = None;
        &mut self.table
    }

    /// Sets a field, and keeps the uploaded copy if that changes nothing.
    #[inline]
    pub fn set<T: PartialEq>(&mut self, field: impl FnOnce(&mut RootTable) -> &mut T, value: T) {
        let field = field(&mut self.table);
        if *field != value {
            *field = value;
            self.uploaded = None;
        }
    }

    #[inline]
    pub fn address(&mut self, arenas: &mut Arenas) -> Result<GpuVa> {
        match self.uploaded {
            Some(address) => Ok(address),
            None => Ok(*self.uploaded.insert(arenas.data(self.table.as_bytes())?)),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Bindings {
    pub graphics: Option<Arc<GraphicsPipeline>>,
    pub compute: Option<Arc<ComputePipeline>>,
    /// By [`BindPoint`].
    pub roots: [Root; 2],
    pub raster: RasterState,
    pub viewports: Viewports,
    pub vertex_buffers: [BufferRange; MAX_VERTEX_BUFFERS],
    pub vertex_strides_bytes: [u32; MAX_VERTEX_BUFFERS],
    pub indices: IndexBuffer,
    pub condition: Option<Condition>,
    pub occlusion_query: Option<OcclusionQuery>,
    pub feedback_query: Option<GpuVa>,
    pub generated_query: Option<GpuVa>,
    pub feedback_buffers: [BufferRange; MAX_FEEDBACK_BUFFERS],
    /// While transform feedback is on: a word for each buffer, with the bytes that it holds.
    pub feedback_offsets: Option<GpuVa>,
}

/// Replaces the elements of `slots` from `first` on.
fn replace<T: Copy>(
    slots: &mut [T],
    first: u32,
    values: &[T],
    too_many: &'static str,
) -> Result<()> {
    let slots = slots
        .get_mut(first as usize..)
        .and_then(|slots| slots.get_mut(..values.len()));
    let Some(slots) = slots else {
        return Err(Error::Usage(too_many));
    };
    slots.copy_from_slice(values);
    Ok(())
}

impl Recorder {
    /// Changes no other state.
    pub fn bind_graphics_pipeline(&mut self, pipeline: &Arc<GraphicsPipeline>) {
        if !self
            .bindings
            .graphics
            .as_ref()
            .is_some_and(|bound| Arc::ptr_eq(bound, pipeline))
        {
            self.bindings.graphics = Some(pipeline.clone());
            self.uploaded.forget_pipeline();
        }
    }

    pub fn bind_compute_pipeline(&mut self, pipeline: &Arc<ComputePipeline>) {
        self.bindings.compute = Some(pipeline.clone());
    }

    /// Binds the set at `address`, which lies in [`russet_drm::Window::Usc`]. `first_dynamic`
    /// counts the dynamic buffers of the sets before it.
    pub fn bind_descriptor_set(
        &mut self,
        point: BindPoint,
        set: u32,
        address: GpuVa,
        first_dynamic: u32,
        dynamic_offsets: &[u32],
    ) {
        self.attempt(|recorder| {
            let table = recorder.bindings.roots[point as usize].table_mut();
            replace(
                &mut table.sets,
                set,
                &[usc_offset(address).0],
                "a descriptor set's number is past the limit",
            )?;
            if dynamic_offsets.is_empty() {
                return Ok(());
            }
            replace(
                &mut table.dynamic_offsets,
                first_dynamic,
                dynamic_offsets,
                "too many dynamic offsets",
            )
        });
    }

    /// Copies the bytes of a whole set into the recording, and binds the copy.
    pub fn push_descriptor_set(&mut self, point: BindPoint, set: u32, bytes: &[u8]) {
        let address = self.attempt(|recorder| {
            recorder
                .arenas
                .usc
                .upload(bytes, SET_ALIGNMENT_BYTES.into())
        });
        self.bind_descriptor_set(point, set, address, 0, &[]);
    }

    pub fn push_constants(&mut self, point: BindPoint, offset_bytes: u32, bytes: &[u8]) {
        self.attempt(|recorder| {
            let constants = &mut recorder.bindings.roots[point as usize]
                .table_mut()
                .push_constants;
            replace(
                constants,
                offset_bytes,
                bytes,
                "push constants reach past the limit",
            )
        });
    }

    pub fn set_blend_constants(&mut self, constants: [f32; 4]) {
        self.bindings.roots[BindPoint::Graphics as usize]
            .set(|table| &mut table.blend_constants, constants);
    }

    pub fn raster_state_mut(&mut self) -> &mut RasterState {
        self.uploaded.forget_raster_state();
        &mut self.bindings.raster
    }

    pub fn viewports(&self) -> &Viewports {
        &self.bindings.viewports
    }

    pub fn viewports_mut(&mut self) -> &mut Viewports {
        self.uploaded.forget_viewports();
        &mut self.bindings.viewports
    }

    pub fn bind_vertex_buffer(&mut self, binding: u32, range: BufferRange) {
        self.uploaded.forget_attributes();
        self.attempt(|recorder| {
            replace(
                &mut recorder.bindings.vertex_buffers,
                binding,
                &[range],
                "too many vertex buffers",
            )
        });
    }

    pub fn set_vertex_stride(&mut self, binding: u32, stride_bytes: u32) {
        self.uploaded.forget_attributes();
        self.attempt(|recorder| {
            replace(
                &mut recorder.bindings.vertex_strides_bytes,
                binding,
                &[stride_bytes],
                "too many vertex buffers",
            )
        });
    }

    pub fn bind_index_buffer(&mut self, indices: IndexBuffer) {
        self.bindings.indices = indices;
    }

    pub fn bind_feedback_buffer(&mut self, binding: u32, range: BufferRange) {
        self.attempt(|recorder| {
            replace(
                &mut recorder.bindings.feedback_buffers,
                binding,
                &[range],
                "too many transform feedback buffers",
            )
        });
    }

    pub fn set_condition(&mut self, condition: Option<Condition>) {
        self.bindings.condition = condition;
    }

    pub fn set_occlusion_query(&mut self, query: Option<OcclusionQuery>) {
        self.uploaded.forget_raster_state();
        self.bindings.occlusion_query = query;
    }

    /// Draws add to two 64-bit counters there: the primitives captured, and those that were due.
    pub fn set_feedback_query(&mut self, counters: Option<GpuVa>) {
        self.bindings.feedback_query = counters;
    }

    /// Draws add their primitives to the 64-bit counter there.
    pub fn set_primitives_generated_query(&mut self, counter: Option<GpuVa>) {
        self.bindings.generated_query = counter;
    }

    /// Records the driver's own work, which starts from default state, counts in no query and
    /// captures nothing. It obeys the condition only if `conditional`. The state is restored after it.
    pub fn internal<T>(&mut self, conditional: bool, record: impl FnOnce(&mut Self) -> T) -> T {
        let condition = self.bindings.condition.filter(|_| conditional);
        let saved = std::mem::replace(
            &mut self.bindings,
            Bindings {
                condition,
                ..Bindings::default()
            },
        );
        self.uploaded.forget_state();
        let result = record(self);
        self.bindings = saved;
        self.uploaded.forget_state();
        result
    }
}
