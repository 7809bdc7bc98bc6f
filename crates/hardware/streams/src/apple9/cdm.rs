//! The compute stream.

use bitfield_struct::bitfield;

use super::{DecodeError, Words, high_then_low, join};
use crate::g13::cdm::{BlockHeader, BlockType, LaunchMode, Link};

/// The longest block is a direct launch.
pub const MAX_WORDS: usize = super::MAX_BLOCK_WORDS;

/// Starts a launch. The defaults are the only values seen on the M4.
#[bitfield(u128)]
pub struct LaunchHeader {
    #[bits(19)]
    pub unknown_0: u32,
    #[bits(default = true)]
    pub unknown_19: bool,
    #[bits(3)]
    pub unknown_20: u8,
    #[bits(default = true)]
    pub unknown_23: bool,
    #[bits(3)]
    pub unknown_24: u8,
    #[bits(2)]
    pub mode: LaunchMode,
    #[bits(3)]
    pub block_type: BlockType,
    #[bits(default = 0x0100_0040)]
    pub unknown_32: u32,
    /// Bits 6 to 37 of the launch program's address. No source shows a place for bits 38 and 39.
    pub program_low: u32,
    /// Bits 40 to 47 of that address.
    pub program_high: u8,
    #[bits(24, default = 0x40_0000)]
    pub unknown_104: u32,
}

/// The barrier that follows every launch: it waits for the launch and flushes all caches.
/// The meaning of the single bits is unknown.
pub const FULL_BARRIER: u32 = 0x000f_ffff;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Grid {
    Direct {
        threads: [u32; 3],
        group: [u32; 3],
    },
    /// The address of three counts of workgroups.
    IndirectGroups {
        address: u64,
        group: [u32; 3],
    },
    /// The address of three counts of threads and the workgroup's size.
    IndirectThreadsAndGroup {
        address: u64,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Block {
    /// `program` is the address of a [`super::launch`] program.
    Launch {
        program: u64,
        grid: Grid,
    },
    Barrier {
        flags: u32,
    },
    /// Continues at a 40-bit address.
    Link {
        target: u64,
    },
    Terminate,
}

impl LaunchHeader {
    /// A launch with this header's unknown bits.
    #[inline]
    pub fn encode(self, program: u64, grid: Grid) -> Words {
        let start = |mode| {
            let bits = self
                .with_mode(mode)
                .with_program_low((program >> 6) as u32)
                .with_program_high((program >> 40) as u8)
                .into_bits();
            Words::new(&[0, 32, 64, 96].map(|shift| (bits >> shift) as u32))
        };
        match grid {
            Grid::Direct { threads, group } => start(LaunchMode::Direct).and(&threads).and(&group),
            Grid::IndirectGroups { address, group } => start(LaunchMode::IndirectGrid)
                .and(&high_then_low(address))
                .and(&group),
            Grid::IndirectThreadsAndGroup { address } => {
                start(LaunchMode::IndirectGridAndGroup).and(&high_then_low(address))
            }
        }
    }
}

impl Block {
    #[inline]
    pub fn encode(&self) -> Words {
        let header = |block_type| BlockHeader::new().with_block_type(block_type);
        match *self {
            Self::Launch { program, grid } => LaunchHeader::new().encode(program, grid),
            Self::Barrier { flags } => {
                Words::new(&[header(BlockType::Barrier).with_payload(flags).into_bits()])
            }
            Self::Link { target } => {
                let link = Link::new()
                    .with_block_type(BlockType::Link.into_bits())
                    .with_target_high((target >> 32) as u8);
                Words::new(&[link.into_bits(), target as u32])
            }
            Self::Terminate => Words::new(&[header(BlockType::Terminate).into_bits()]),
        }
    }

    /// Decodes the block at the start of `words`, and gives its length in words.
    pub fn decode(words: &[u32; MAX_WORDS]) -> Result<(Self, usize), DecodeError> {
        let header = BlockHeader::from_bits(words[0]);
        let triple = |at: usize| [words[at], words[at + 1], words[at + 2]];
        let block = match header.block_type() {
            BlockType::Launch => {
                let bits = words[..4]
                    .iter()
                    .rev()
                    .fold(0, |bits, &word| bits << 32 | u128::from(word));
                let launch = LaunchHeader::from_bits(bits);
                let address = join(words[4], words[5]);
                let grid = match launch.mode() {
                    LaunchMode::Direct => Grid::Direct {
                        threads: triple(4),
                        group: triple(7),
                    },
                    LaunchMode::IndirectGrid => Grid::IndirectGroups {
                        address,
                        group: triple(6),
                    },
                    LaunchMode::IndirectGridAndGroup => Grid::IndirectThreadsAndGroup { address },
                    LaunchMode::Reserved(_) => return Err(DecodeError::UnknownBlock(words[0])),
                };
                let program =
                    u64::from(launch.program_high()) << 40 | u64::from(launch.program_low()) << 6;
                Self::Launch { program, grid }
            }
            BlockType::Barrier => Self::Barrier {
                flags: header.payload(),
            },
            BlockType::Link => Self::Link {
                target: join(Link::from_bits(words[0]).target_high().into(), words[1]),
            },
            BlockType::Terminate => Self::Terminate,
            _ => return Err(DecodeError::UnknownBlock(words[0])),
        };
        let known = block.encode();
        known.check_against(words)?;
        Ok((block, known.len()))
    }
}
