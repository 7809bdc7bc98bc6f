//! The entry arena at the start of the USC heap.
//!
//! A launch can name only the first 8 MiB of the heap, so each shader has a small block there that
//! jumps to its code. The blocks follow a directory whose purpose is unknown.

use super::UscOffset;
use super::launch::{Jump, PADDING, STOP};

pub const ARENA_BYTES: u32 = 8 << 20;
pub const DIRECTORY_BYTES: u32 = 0x340;
pub const BLOCK_BYTES: u32 = 0xc0;
/// Where a block's code starts.
pub const CODE_OFFSET: u32 = 0x80;
pub const CAPACITY: u32 = (ARENA_BYTES - DIRECTORY_BYTES) / BLOCK_BYTES;

/// The directory and each block start with their size, in a header of this many bytes.
const HEADER_BYTES: usize = 0x40;
const TABLE_OFFSETS: [u32; 2] = [0x100, 0x200];
const TABLE_JUMPS: u32 = 10;
const TABLE_ROW_BYTES: u32 = 16;
/// Two instructions of unknown meaning, at which every row of a table arrives.
const TABLE_END: [u8; 8] = [0xf7, 0x03, 0xaa, 0x00, 0x8f, 0x02, 0x54, 0x01];

/// Where the block with this index starts.
pub const fn block_offset(index: u32) -> UscOffset {
    UscOffset(DIRECTORY_BYTES + index * BLOCK_BYTES)
}

fn put(bytes: &mut [u8], at: usize, code: &[u8]) {
    bytes[at..at + code.len()].copy_from_slice(code);
}

fn pad(bytes: &mut [u8]) {
    bytes
        .chunks_exact_mut(PADDING.len())
        .for_each(|pair| pair.copy_from_slice(&PADDING));
}

/// The first bytes of the heap.
pub fn directory() -> [u8; DIRECTORY_BYTES as usize] {
    let mut bytes = [0; DIRECTORY_BYTES as usize];
    put(&mut bytes, 0, &DIRECTORY_BYTES.to_le_bytes());
    pad(&mut bytes[HEADER_BYTES..]);
    for table in TABLE_OFFSETS {
        let end = table + TABLE_JUMPS * TABLE_ROW_BYTES;
        for row in (table..end).step_by(TABLE_ROW_BYTES as usize) {
            put(
                &mut bytes,
                row as usize,
                &Jump::encode(UscOffset(row), UscOffset(end)),
            );
        }
        put(&mut bytes, end as usize, &TABLE_END);
        put(&mut bytes, (end + TABLE_ROW_BYTES) as usize, &TABLE_END);
    }
    bytes
}

/// The block to place at `at` for a shader whose code is at `code`.
pub fn block(at: UscOffset, code: UscOffset, compute: bool) -> [u8; BLOCK_BYTES as usize] {
    let mut bytes = [0; BLOCK_BYTES as usize];
    put(&mut bytes, 0, &BLOCK_BYTES.to_le_bytes());
    if compute {
        // An empty program stands where Metal keeps the one that computes constants.
        pad(&mut bytes[HEADER_BYTES..CODE_OFFSET as usize]);
        put(&mut bytes, HEADER_BYTES, &STOP);
    }
    put(
        &mut bytes,
        CODE_OFFSET as usize,
        &Jump::encode(UscOffset(at.0 + CODE_OFFSET), code),
    );
    put(&mut bytes, CODE_OFFSET as usize + Jump::BYTES, &STOP);
    bytes
}
