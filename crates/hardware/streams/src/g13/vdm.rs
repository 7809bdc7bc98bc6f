//! The vertex data master's stream: state updates and draws, each named by the top bits of its first word.
//!
//! Links and barriers are [`super::cdm::Link`] and [`super::cdm::Barrier`] with this stream's block types.

use bitfield_struct::bitfield;

use crate::field::field_enum;

field_enum! {
    BlockType {
        PppUpdate = 0,
        Barrier = 1,
        StateUpdate = 2,
        IndexList = 3,
        Link = 4,
        Tessellate = 5,
        Terminate = 6,
    }
}

field_enum! {
    Primitive {
        Points = 0,
        Lines = 1,
        LineStrip = 3,
        LineLoop = 5,
        Triangles = 6,
        TriangleStrip = 9,
        TriangleFan = 11,
        Quads = 14,
        QuadStrip = 15,
    }
}

field_enum! {
    IndexSize {
        U8 = 0,
        U16 = 1,
        U32 = 2,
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

/// Points at a [`crate::ppp::Header`] and its words. The low word of the address follows.
#[bitfield(u32)]
pub struct PppUpdate {
    pub address_high: u8,
    pub size_words: u8,
    #[bits(13)]
    pub unknown_16: u16,
    #[bits(3)]
    pub block_type: BlockType,
}

/// Says which words follow, one for each flag, in this order. The block is padded to 8 bytes.
#[bitfield(u32)]
pub struct StateUpdate {
    pub restart_index: bool,
    /// A [`super::usc::ShaderCounts`].
    pub shader_counts: bool,
    /// A [`super::usc::PipelinePointer`].
    pub pipeline: bool,
    pub outputs: bool,
    pub tessellation: bool,
    pub assembly: bool,
    pub unknown_6: bool,
    pub tessellation_scale: bool,
    #[bits(21)]
    pub unknown_8: u32,
    #[bits(3)]
    pub block_type: BlockType,
}

/// How many 32-bit words a vertex shader writes. Drivers put the same number in both fields.
#[bitfield(u32)]
pub struct VertexOutputs {
    pub count: u8,
    pub count_again: u8,
    pub unknown_16: u16,
}

/// How vertices are put together into primitives.
#[bitfield(u32)]
pub struct Assembly {
    /// The vertex of a triangle, 0 to 2, that strips and fans keep in place for flat shading.
    #[bits(2)]
    pub flat_vertex: u8,
    #[bits(4)]
    pub unknown_2: u8,
    pub generate_primitive_id: bool,
    #[bits(25)]
    pub unknown_7: u32,
}

/// A draw. Its words follow in this order: the index buffer's low address, the index count, the
/// instance count, the start, two words of unknown use, the indirect buffer's high and low address,
/// one word of unknown use, and the index buffer's size in 32-bit words.
#[bitfield(u32)]
pub struct IndexList {
    pub index_buffer_high: u8,
    #[bits(8)]
    pub primitive: Primitive,
    pub restart: bool,
    #[bits(3)]
    pub index_size: IndexSize,
    pub has_index_buffer_size: bool,
    pub has_index_buffer: bool,
    pub has_index_count: bool,
    pub has_instance_count: bool,
    /// The first vertex, or what is added to each index.
    pub has_start: bool,
    pub has_unknown_pair: bool,
    pub has_indirect_buffer: bool,
    pub has_unknown_word: bool,
    pub unknown_28: bool,
    #[bits(3)]
    pub block_type: BlockType,
}
