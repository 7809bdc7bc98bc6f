//! The vertex stream. Its blocks start with G13's words, and are not padded.

use super::launch::{LAUNCH_WORD, PROGRAM_ALIGNMENT_BYTES};
use super::{ContextOffset, DecodeError, UscOffset, Words, high_then_low, join};
use crate::g13::cdm::Link;
pub use crate::g13::vdm::{Assembly, IndexSize, Primitive};
use crate::g13::vdm::{BlockHeader, BlockType, IndexList, PppUpdate, StateUpdate, VertexOutputs};

/// The longest blocks are the vertex state and a direct indexed draw.
pub const MAX_WORDS: usize = 7;
/// The hardware reads this far past the end of a stream. Evidence: Mesa's Honeykrisp leaves this much.
pub const OVERREAD_BYTES: usize = 0x800;
/// Ends every indexed draw. Its meaning is unknown.
const INDEXED_DRAW_TAIL: u32 = 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct IndexBuffer {
    pub start: UscOffset,
    /// The buffer's size in words, counted from the word that holds `start`, less one.
    pub last_word: u32,
    pub size: IndexSize,
    pub restart: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Counts {
    /// `start` is the first vertex, or what is added to each index.
    Direct {
        vertices: u32,
        instances: u32,
        start: u32,
    },
    /// The address of a `VkDrawIndirectCommand` or a `VkDrawIndexedIndirectCommand`.
    /// The hardware ignores the first instance: shaders add it.
    Indirect { address: u64 },
}

#[derive(Clone, Copy, Debug)]
pub enum Block {
    /// `output_words` counts all of a vertex, position included.
    VertexState {
        launch: UscOffset,
        output_words: u8,
        assembly: Assembly,
    },
    RestartIndex(u32),
    /// Points at a [`crate::ppp::Header`] and its words: see [`super::ppp`].
    PppUpdate {
        start: ContextOffset,
        size_words: u8,
    },
    Draw {
        primitive: Primitive,
        indices: Option<IndexBuffer>,
        counts: Counts,
    },
    Link {
        target: ContextOffset,
    },
    Terminate,
}

impl Block {
    #[inline(always)]
    pub fn encode(&self) -> Words {
        let state = StateUpdate::new().with_block_type(BlockType::StateUpdate);
        match *self {
            Self::VertexState {
                launch,
                output_words,
                assembly,
            } => Words::new(&[
                state
                    .with_shader_counts(true)
                    .with_pipeline(true)
                    .with_outputs(true)
                    .with_assembly(true)
                    .into_bits(),
                // G13's register counts, which Apple9 does not need.
                0,
                LAUNCH_WORD,
                launch.0 / PROGRAM_ALIGNMENT_BYTES,
                VertexOutputs::new()
                    .with_count(output_words)
                    .with_count_again(output_words)
                    .into_bits(),
                assembly.into_bits(),
                0,
            ]),
            Self::RestartIndex(index) => {
                Words::new(&[state.with_restart_index(true).into_bits(), index])
            }
            Self::PppUpdate { start, size_words } => Words::new(&[
                PppUpdate::new().with_size_words(size_words).into_bits(),
                start.0,
            ]),
            Self::Draw {
                primitive,
                indices,
                counts,
            } => encode_draw(primitive, indices, counts),
            Self::Link { target } => Words::new(&[
                Link::new()
                    .with_block_type(BlockType::Link.into_bits())
                    .into_bits(),
                target.0,
            ]),
            Self::Terminate => Words::new(&[BlockHeader::new()
                .with_block_type(BlockType::Terminate)
                .into_bits()]),
        }
    }

    /// Decodes the block at the start of `words`, and gives its length in words.
    pub fn decode(words: &[u32; MAX_WORDS]) -> Result<(Self, usize), DecodeError> {
        let block = match BlockHeader::from_bits(words[0]).block_type() {
            BlockType::StateUpdate if StateUpdate::from_bits(words[0]).restart_index() => {
                Self::RestartIndex(words[1])
            }
            BlockType::StateUpdate => Self::VertexState {
                launch: UscOffset(words[3].wrapping_mul(PROGRAM_ALIGNMENT_BYTES)),
                output_words: VertexOutputs::from_bits(words[4]).count(),
                assembly: Assembly::from_bits(words[5]),
            },
            BlockType::PppUpdate => Self::PppUpdate {
                start: ContextOffset(words[1]),
                size_words: PppUpdate::from_bits(words[0]).size_words(),
            },
            BlockType::IndexList => decode_draw(words),
            BlockType::Link => Self::Link {
                target: ContextOffset(words[1]),
            },
            BlockType::Terminate => Self::Terminate,
            _ => return Err(DecodeError::UnknownBlock(words[0])),
        };
        let known = block.encode();
        known.check_against(words)?;
        Ok((block, known.len()))
    }
}

#[inline(always)]
fn encode_draw(primitive: Primitive, indices: Option<IndexBuffer>, counts: Counts) -> Words {
    let direct = matches!(counts, Counts::Direct { .. });
    let header = IndexList::new()
        .with_block_type(BlockType::IndexList)
        .with_primitive(primitive)
        .with_restart(indices.is_some_and(|indices| indices.restart))
        .with_index_size(indices.map_or(IndexSize::U32, |indices| indices.size))
        .with_has_index_buffer(indices.is_some())
        .with_has_index_buffer_size(indices.is_some())
        .with_has_index_count(direct)
        .with_has_instance_count(direct)
        .with_has_start(direct)
        .with_has_indirect_buffer(!direct);
    let mut words = Words::new(&[header.into_bits()]);
    if let Some(indices) = indices {
        words = words.and(&[indices.start.0]);
    }
    words = match counts {
        Counts::Direct {
            vertices,
            instances,
            start,
        } => words.and(&[vertices, instances, start]),
        Counts::Indirect { address } => words.and(&high_then_low(address)),
    };
    match indices {
        Some(indices) => words.and(&[indices.last_word, INDEXED_DRAW_TAIL]),
        None => words,
    }
}

fn decode_draw(words: &[u32; MAX_WORDS]) -> Block {
    let header = IndexList::from_bits(words[0]);
    let rest = &words[1 + usize::from(header.has_index_buffer())..];
    let (counts, last_word) = if header.has_indirect_buffer() {
        (
            Counts::Indirect {
                address: join(rest[0], rest[1]),
            },
            rest[2],
        )
    } else {
        (
            Counts::Direct {
                vertices: rest[0],
                instances: rest[1],
                start: rest[2],
            },
            rest[3],
        )
    };
    let indices = header.has_index_buffer().then(|| IndexBuffer {
        start: UscOffset(words[1]),
        last_word,
        size: header.index_size(),
        restart: header.restart(),
    });
    Block::Draw {
        primitive: header.primitive(),
        indices,
        counts,
    }
}
