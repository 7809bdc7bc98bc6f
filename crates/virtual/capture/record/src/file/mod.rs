//! The file: a signature, the format's number, and checked records that are only ever appended.

mod decode;
mod encode;
mod reader;
mod record;
mod wire;
mod writer;

pub use reader::{Capture, Cut};
pub use writer::Writer;

/// The newest format that is read, and the one that is written.
pub const FORMAT: u32 = 1;

/// Text-mode copies damage its line ending, and show at once.
const SIGNATURE: [u8; 12] = *b"\x89RussetCap\r\n";
const FIRST_RECORD: u64 = SIGNATURE.len() as u64 + 4;

/// The first byte of each item in a submission.
mod item {
    pub const CREATE: u8 = 1;
    pub const FREE: u8 = 2;
    pub const BIND: u8 = 3;
    pub const UNBIND: u8 = 4;
    pub const INPUT: u8 = 5;
    pub const KERNEL_RANGE: u8 = 6;
    pub const RENDER: u8 = 16;
    pub const COMPUTE: u8 = 17;
    pub const RESULT: u8 = 18;
    pub const FAULT: u8 = 19;
    pub const ALLOCATE: u8 = 32;
    pub const ATTACH: u8 = 33;
    pub const DETACH: u8 = 34;
    pub const WRITE: u8 = 35;
    pub const WRITE_REGISTER: u8 = 36;
    pub const READ_REGISTER: u8 = 37;
    pub const INVALIDATE: u8 = 38;
    pub const RUN: u8 = 39;
    pub const INTERRUPT: u8 = 40;
    pub const IDLE: u8 = 41;
}

const BINDING_WRITABLE: u8 = 1 << 0;
const BINDING_SINGLE_PAGE: u8 = 1 << 1;
const INFO_LENIENT: u8 = 1 << 0;
const INFO_FIXED_VERTEX_BUFFER: u8 = 1 << 1;

/// A block of registers is stored as its place in this list.
const BLOCKS: [russet_firmware_abi::mailbox::Block; 3] = {
    use russet_firmware_abi::mailbox::{Block, Instance};
    [
        Block::Gpu,
        Block::Coprocessor(Instance::Primary),
        Block::Coprocessor(Instance::Secondary),
    ]
};

#[cfg(test)]
mod tests;
