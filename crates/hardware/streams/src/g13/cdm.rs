//! The compute data master's stream: a run of blocks, each named by the top bits of its first word.

use bitfield_struct::bitfield;

use super::usc::RegisterCounts;

use crate::field::field_enum;

field_enum! {
    BlockType {
        Launch = 0,
        Link = 1,
        Terminate = 2,
        Barrier = 3,
        Return = 4,
    }
}

field_enum! {
    /// Where a launch finds its size.
    LaunchMode {
        /// The grid's size in threads, then the workgroup's size.
        Direct = 0,
        /// The address of the grid's size in workgroups, then the workgroup's size.
        IndirectGrid = 1,
        /// The address of the grid's size in threads and the workgroup's size.
        IndirectGridAndGroup = 2,
    }
}

/// The bits that the first word of every block has.
#[bitfield(u32)]
pub struct BlockHeader {
    #[bits(29)]
    pub payload: u32,
    #[bits(3)]
    pub block_type: BlockType,
}

/// Starts a launch. A [`super::usc::PipelinePointer`] follows, then what the mode names.
#[bitfield(u32)]
pub struct Launch {
    #[bits(16)]
    pub counts: RegisterCounts,
    #[bits(11)]
    pub unknown_16: u16,
    #[bits(2)]
    pub mode: LaunchMode,
    #[bits(3)]
    pub block_type: BlockType,
}

/// Orders launches and invalidates caches.
#[bitfield(u32)]
pub struct Barrier {
    #[bits(3)]
    pub unknown_0: u8,
    pub invalidate_usc_cache: bool,
    #[bits(23)]
    pub unknown_4: u32,
    /// Ends a stream that was entered by a link with return.
    pub returns: bool,
    pub unknown_28: bool,
    #[bits(3)]
    pub block_type: u8,
}

/// Continues the stream elsewhere. The low word of the target follows.
///
/// The vertex stream's link and barrier differ from these only in their block type.
#[bitfield(u32)]
pub struct Link {
    pub target_high: u8,
    #[bits(20)]
    pub unknown_8: u32,
    pub with_return: bool,
    #[bits(3)]
    pub block_type: u8,
}
