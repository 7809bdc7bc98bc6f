//! The chips whose firmware is known, and the numbers in which they differ.

use crate::hardware_data::Ladder;
use crate::mailbox::Instance;
use crate::{pool, vertex_buffer};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Chip {
    M4,
    A18Pro,
}

pub struct Facts {
    /// Identifies the layout of everything in the initdata.
    pub version: [u16; 4],
    /// In hundredths. No derivation of them is known.
    pub relative_power: [Ladder; 2],
    /// Lower numbers are kept for the firmware's start.
    pub first_queue_id: u8,
    /// Of tile memory, for one utile.
    pub most_tile_blocks: u64,
    pub pool: pool::Shape,
    pub vertex_buffer: vertex_buffer::Shape,
}

const M4: Facts = Facts {
    version: [0x04b8, 0x8392, 0xc357, 0x0c89],
    relative_power: [
        [0, 8, 14, 21, 27, 36, 44, 54, 60, 79, 100],
        [0, 0, 0, 0, 16, 33, 47, 61, 69, 86, 100],
    ],
    first_queue_id: 32,
    most_tile_blocks: 64,
    pool: pool::Shape::M4,
    vertex_buffer: vertex_buffer::Shape::M4,
};

const A18_PRO: Facts = Facts {
    version: [0x04c0, 0x0396, 0xa322, 0x0c8a],
    relative_power: [
        [0, 16, 23, 30, 43, 57, 74, 85, 90, 92, 100],
        [0, 0, 13, 24, 40, 52, 63, 73, 83, 88, 100],
    ],
    first_queue_id: 0,
    most_tile_blocks: 16,
    pool: pool::Shape::A18_PRO,
    vertex_buffer: vertex_buffer::Shape::A18_PRO,
};

impl Chip {
    pub const ALL: [Self; 2] = [Self::M4, Self::A18Pro];

    pub const fn facts(self) -> &'static Facts {
        match self {
            Self::M4 => &M4,
            Self::A18Pro => &A18_PRO,
        }
    }

    /// The one build whose structures these are.
    pub const fn firmware_build(self) -> &'static str {
        match self {
            Self::M4 => "mBoot-18000.161.10",
            Self::A18Pro => "mBoot-18000.161.9",
        }
    }

    pub const fn instances(self) -> &'static [Instance] {
        match self {
            Self::M4 => &[Instance::Primary],
            Self::A18Pro => &Instance::ALL,
        }
    }

    /// The same chip as clients know it.
    pub const fn uapi(self) -> russet_uapi::Chip {
        match self {
            Self::M4 => russet_uapi::Chip::M4,
            Self::A18Pro => russet_uapi::Chip::A18Pro,
        }
    }

    pub fn from_uapi(chip: russet_uapi::Chip) -> Option<Self> {
        Self::ALL.into_iter().find(|known| known.uapi() == chip)
    }

    pub const fn id(self) -> u32 {
        self.uapi().params().chip_id
    }

    pub fn from_id(id: u32) -> Option<Self> {
        Self::ALL.into_iter().find(|chip| chip.id() == id)
    }
}
