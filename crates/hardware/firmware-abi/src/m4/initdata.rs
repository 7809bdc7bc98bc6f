//! The M4's own parts of the initdata, and the registers that hold its channels' cursors.

use crate::channel::{CHANNELS, CONTROL, Channel, Engine, PRIORITIES};
use crate::initdata::TwoViews;
use crate::uat::{PAGE_BYTES, Physical};

/// Where [`crate::mailbox::Block::Gpu`] lies.
pub const GPU_REGISTERS: Physical = Physical(0x3_0000_0000);
/// Offsets in that block: a page of producers, then a page of consumers.
pub const PRODUCERS: u32 = 0xd6_0000;
pub const CONSUMERS: u32 = PRODUCERS + PAGE_BYTES as u32;
/// The value of [`crate::mailbox::gpu::UNKNOWN_D06030`].
pub const UNKNOWN_D06030: u64 = 6;

/// Where a channel's cursors lie in their pages.
#[derive(Clone, Copy, Debug, Default)]
pub struct CursorOffsets {
    pub producer: u32,
    pub consumers: [u32; 2],
}

impl CursorOffsets {
    /// The work channels' cursors are in order of engine, and the others follow them.
    pub const fn of(channel: usize) -> Self {
        let engines = Engine::ALL.len();
        let index = match channel {
            ..CONTROL => channel % engines * PRIORITIES as usize + channel / engines,
            _ => channel,
        } as u32;
        Self {
            producer: 8 * index,
            consumers: [16 * index, 16 * index + 8],
        }
    }
}

structures! {
    /// The start of the reserved page through which host and firmware would share the page tables.
    Handoff[0x648] Sourced {}, constants {
        0x000 magic: u64 = 0x4b1d_0000_0000_0002;
        0x018 current_context: u32 = 0xffff_ffff;
        0x640 unknown_640: u64 = 0;
    }

    MainConfig[0x500] Sourced {
        0x000 hardware_data: u64;
        0x008 unknown_008: [u64; 2];
        /// The producer register after control's.
        0x018 spare_producer: u64, inferred;
        0x020 channels: [Channel; CHANNELS];
        /// Overlapping views of what follows the hardware data.
        0x24c bundle_views: [u64; 5];
        0x2c8 unknown_2c8: u64;
        0x2d0 vertex_buffer_descriptors: TwoViews;
        0x2e0 pool_descriptors: TwoViews, inferred;
        0x469 power: u64, inferred;
        /// The control ring starts here, with a record staged in it.
        0x4c0 first_opcode: u32;
    }, constants {
        0x2f8 unknown_2f8: u32 = 4;
        0x3d8 engine_mask: u32 = 0xff;
    }

    /// The firmware gets these after it has accepted the initdata.
    PrimaryStatus[0x4fd8] Sourced {
        0x4f88 firmware_control_cursors: u64;
        0x4f90 firmware_control_ring: u64;
        0x4fd4 firmware_control_ready: u32, inferred;
    }, constants {
        0x0004 unknown_0004: u32 = 1;
    }

    Tuning[0x1000] Sourced {
        0x084 most_milliwatts: u32;
    }, constants {
        0x024 unknown_024: u32 = 0x1000;
        0x054 unknown_054: u16 = 0xffff, 40, 0xffff;
        0x078 unknown_078: u32 = 1;
        0x088 unknown_088: u32 = 1000, 1000, 0, 0, 1000;
        0x7ec unknown_7ec: u32 = 1, 1;
        0x998 unknown_998: u32 = 32, 8, 256, 1;
        0x9c8 unknown_9c8: u32 = 64, 64, 2;
        0xe28 unknown_e28: u32 = 3, 1;
    }
}
