//! The contract between compiled shaders and the memory that the driver gives them.
//!
//! A launch copies the [`Roots`] to the first uniforms. They lead to the [`RootTable`], which leads
//! to the descriptor sets. Sets lie in the USC heap and hold the hardware's own descriptors; the
//! texture and sampler tables both start at that heap's base, so a descriptor's offset names it.

pub mod descriptor;
mod layout;

use russet_streams::apple9::launch::{ROOT_WORDS, SHARED_MEMORY_ROOT};
use russet_streams::apple9::{USC_BASE, UscOffset, entry};
use zerocopy::{FromZeros, Immutable, IntoBytes};

pub use layout::{Binding, BindingLayout, PipelineLayout, SET_ALIGNMENT_BYTES, SetLayout};

use crate::limits::{
    MAX_DESCRIPTOR_SETS, MAX_DYNAMIC_BUFFERS, MAX_PUSH_CONSTANT_BYTES, MAX_UNIFORM_BUFFER_BYTES,
    UNIFORM_BUFFER_ALIGNMENT_BYTES,
};

/// The size of an entry of the texture table, and of the sampler table.
pub const TABLE_ENTRY_BYTES: u32 = 32;

/// Read-only zeros at the end of the entry arena, where null and out-of-bounds reads go.
pub const ZEROS: UscOffset =
    UscOffset(entry::ARENA_BYTES - MAX_UNIFORM_BUFFER_BYTES - UNIFORM_BUFFER_ALIGNMENT_BYTES);
/// The sampler that texel fetches use. Entries end here.
pub const FETCH_SAMPLER: UscOffset = UscOffset(ZEROS.0 - TABLE_ENTRY_BYTES);

/// The first uniforms of every shader.
#[derive(Clone, Copy, Debug, IntoBytes, Immutable)]
#[repr(C)]
pub struct Roots {
    pub texture_table: u64,
    pub sampler_table: u64,
    /// A [`RootTable`], or as much of its start as the shader reads.
    pub table: u64,
    /// A draw's base vertex and base instance, or a dispatch's three counts of workgroups.
    pub parameters: u64,
    /// A vertex shader's [`AttributeSource`]s, or the root of a compute shader's shared memory.
    pub attributes: u64,
    /// The [`crate::kernels::FeedbackJob`] of a shader that captures vertices.
    pub feedback_job: u64,
}

impl Roots {
    pub const fn new(table: u64) -> Self {
        Self {
            texture_table: USC_BASE,
            sampler_table: USC_BASE,
            table,
            parameters: 0,
            attributes: 0,
            feedback_job: 0,
        }
    }

    pub const fn for_dispatch(table: u64, group_counts: u64) -> Self {
        Self {
            parameters: group_counts,
            attributes: SHARED_MEMORY_ROOT,
            ..Self::new(table)
        }
    }

    pub fn words(self) -> [u32; ROOT_WORDS] {
        zerocopy::transmute!(self)
    }
}

/// What commands set between draws or dispatches.
#[derive(Clone, Copy, Debug, FromZeros, IntoBytes, Immutable)]
#[repr(C)]
pub struct RootTable {
    pub push_constants: [u8; MAX_PUSH_CONSTANT_BYTES],
    /// Offsets in the USC heap.
    pub sets: [u32; MAX_DESCRIPTOR_SETS],
    pub dynamic_offsets: [u32; MAX_DYNAMIC_BUFFERS],
    pub blend_constants: [f32; 4],
    /// The bounds of the depth that a fragment shader writes.
    pub depth_range: [f32; 2],
    pub draw_index: u32,
    pub view_index: u32,
    pub base_workgroup: [u32; 3],
}

/// Where one vertex attribute is read from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, FromZeros, IntoBytes, Immutable)]
#[repr(C)]
pub struct AttributeSource {
    pub address: u64,
    pub stride_bytes: u32,
    /// The last element that lies wholly in the buffer.
    pub last_element: u32,
}

impl AttributeSource {
    /// For an attribute of `size_bytes`, `offset_bytes` into the elements of a buffer.
    pub fn new(
        address: u64,
        range_bytes: u64,
        stride_bytes: u32,
        offset_bytes: u32,
        size_bytes: u32,
    ) -> Self {
        let reach = range_bytes.min(u32::MAX.into()) as u32;
        match reach.checked_sub(offset_bytes.saturating_add(size_bytes)) {
            Some(room) => Self {
                address: address + u64::from(offset_bytes),
                stride_bytes,
                last_element: room.checked_div(stride_bytes).unwrap_or(u32::MAX),
            },
            None => Self {
                address: ZEROS.address(),
                stride_bytes: 0,
                last_element: 0,
            },
        }
    }
}
