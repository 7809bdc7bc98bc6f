//! Register lists: the ordered writes with which a work item sets up an engine.
//!
//! A register may be written twice, and the order matters. Evidence for the names: the UAPI field
//! that the shim feeds to each. Registers that nobody has named appear in the lists by number.

use crate::Wire;

/// A register's number and its value.
pub type Write = (u32, u64);

pub const MOST_WRITES: usize = 128;

structures! {
    RegisterWrite[0xc] Recorded {
        0x00 number: u32;
        0x04 value: u64;
    }

    /// Starts with up to [`MOST_WRITES`] of [`RegisterWrite`].
    RegisterList[0x720] Recorded {
        /// The list's own address in context 0.
        0x700 alias: u64;
        0x708 count: u16;
        0x70a size_bytes: u16;
    }

    Samplers[0x14] Recorded {
        0x04 heap: u64;
        0x0c count: u32;
        0x10 limit: u32;
    }, constants {
        0x00 unknown_00: u32 = 0xffff_ffff;
    }
}

impl Samplers {
    pub const fn new(heap: u64, count: u32) -> Self {
        Self {
            heap,
            count,
            limit: if count == 0 {
                0
            } else {
                count.saturating_add(1)
            },
        }
    }
}

/// Puts a list at `offset` in a work item. The list's count covers the first `counted` writes.
pub fn put_list(item: &mut [u8], offset: usize, item_alias: u64, writes: &[Write], counted: usize) {
    for (index, &(number, value)) in writes.iter().enumerate() {
        RegisterWrite { number, value }.put_at(item, offset + index * RegisterWrite::SIZE);
    }
    let list = RegisterList {
        alias: item_alias.wrapping_add(offset as u64),
        count: counted as u16,
        size_bytes: (counted * RegisterWrite::SIZE) as u16,
    };
    list.put_at(item, offset);
}

/// The writes that the list at the start of `bytes` counts.
pub fn listed(bytes: &[u8]) -> impl Iterator<Item = Write> {
    (0..usize::from(RegisterList::count.get(bytes)).min(MOST_WRITES))
        .map(|index| RegisterWrite::get_at(bytes, index * RegisterWrite::SIZE))
        .map(|write| (write.number, write.value))
}

pub(crate) fn join<const N: usize>(parts: &[&[Write]]) -> [Write; N] {
    let mut writes = parts.iter().copied().flatten();
    core::array::from_fn(|_| writes.next().copied().unwrap_or_default())
}

/// The first value that a list gives a register. Later ones tear the engine down.
pub fn first_value(writes: &[Write], register: u32) -> Option<u64> {
    writes
        .iter()
        .find(|write| write.0 == register)
        .map(|write| write.1)
}

pub const CDM_PREEMPTION: u32 = 0x1a510;
pub const CDM_STREAM: u32 = 0x1a420;
pub const CDM_CONTROL: u32 = 0x1a440;
pub const CDM_IDENTITY: u32 = 0x1a540;
pub const CDM_USC_BASE: u32 = 0x10071;
pub const CDM_HELPER_BINARY: u32 = 0x11841;
pub const CDM_HELPER_DATA: u32 = 0x11849;
pub const CDM_HELPER_CONFIG: u32 = 0x11f81;
pub const CDM_STATUS: u32 = 0x14070;
/// Two pairs of scratch addresses, which a compute item's second list exchanges.
pub const CDM_SCRATCH: [u32; 4] = [0x10099, 0x10091, 0x0a5c1, 0x0a5c9];

pub const VDM_STREAM: u32 = 0x1c880;
pub const TILER_TILE_MAP: u32 = 0x1c039;
pub const TILER_TAIL_POINTERS: u32 = 0x1c0a1;
pub const TILER_UTILE_CONFIG: u32 = 0x10149;
pub const TILER_LAYERS: u32 = 0x10169;
pub const TILER_STATUS: u32 = 0x14318;
pub const TILER_MULTISAMPLE: u32 = 0x10139;
pub const PPP_MULTISAMPLE: u32 = 0x10131;
pub const PPP_CONTROL: u32 = 0x10121;
pub const PPP_LAST_PIXEL: u32 = 0x10129;

pub const ISP_UTILE_CONFIG: u32 = 0x10009;
pub const ISP_MULTISAMPLE: u32 = 0x10019;
pub const ISP_TILE_CONFIG: u32 = 0x10039;
pub const ISP_TILE_BLOCKS: u32 = 0x10051;
pub const ISP_CONTROL: u32 = 0x15021;
pub const ISP_DEPTH_BIASES: u32 = 0x15101;
pub const ISP_SCISSORS: u32 = 0x15109;
pub const ISP_MERGE_X: u32 = 0x15131;
pub const ISP_MERGE_Y: u32 = 0x15139;
pub const ISP_SIZE: u32 = 0x15211;
pub const ISP_CLEAR_DEPTH: u32 = 0x15301;
pub const ISP_CLEAR_VALUES: u32 = 0x15309;
pub const ISP_OCCLUSION_QUERIES: u32 = 0x15311;
pub const ISP_TILE_MAP: u32 = 0x16429;
pub const ISP_STATUS: u32 = 0x14080;
pub const ZLS_CONTROL: u32 = 0x15319;
pub const ZLS_PIXELS: u32 = 0x15321;

/// The registers of a background or end-of-tile program.
#[derive(Clone, Copy, Debug)]
pub struct ProgramRegisters {
    pub resources: u32,
    pub address: u32,
}

pub const BACKGROUND: ProgramRegisters = ProgramRegisters {
    resources: 0x15369,
    address: 0x15371,
};
pub const END_OF_TILE: ProgramRegisters = ProgramRegisters {
    resources: 0x15379,
    address: 0x15381,
};

/// The registers of a depth or stencil buffer in one direction.
#[derive(Clone, Copy, Debug)]
pub struct ZlsRegisters {
    pub base: u32,
    pub stride: u32,
    pub metadata: u32,
    pub metadata_stride: u32,
}

const fn zls(base: u32, stride: u32, metadata: u32, metadata_stride: u32) -> ZlsRegisters {
    ZlsRegisters {
        base,
        stride,
        metadata,
        metadata_stride,
    }
}

pub const DEPTH_LOAD: ZlsRegisters = zls(0x15329, 0x15401, 0x153c1, 0x15411);
pub const DEPTH_STORE: ZlsRegisters = zls(0x15331, 0x15421, 0x153c9, 0x15431);
pub const STENCIL_LOAD: ZlsRegisters = zls(0x15339, 0x15409, 0x153d1, 0x15419);
pub const STENCIL_STORE: ZlsRegisters = zls(0x15341, 0x15429, 0x153d9, 0x15439);
