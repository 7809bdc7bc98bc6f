//! The part of a buffer that the firmware may write timestamps to.

use alloc::vec::Vec;

use russet_kernel::Device;
use russet_uapi::asahi::Timestamp;

use super::vm::pieces;
use crate::check::{self, Part};
use crate::{Buffer, Errno, Host, Result};

pub struct TimestampObject<H: Host> {
    /// The firmware's address and the size of each contiguous piece.
    pieces: Vec<(u64, u64)>,
    size_bytes: u64,
    _buffer: H::Buffer,
}

impl<H: Host> TimestampObject<H> {
    pub fn new(device: &mut Device<H::Bus>, buffer: H::Buffer, part: &Part) -> Result<Self> {
        part.require_inside(buffer.size_bytes())?;
        let mut object = Self {
            pieces: Vec::new(),
            size_bytes: part.bytes.end - part.bytes.start,
            _buffer: buffer.clone(),
        };
        let mapped = pieces(&buffer, part.bytes.clone()).try_for_each(|(start, size_bytes)| {
            object.pieces.try_reserve(1)?;
            let va = device.map_timestamps(start, size_bytes)?;
            object.pieces.push((va, size_bytes));
            Ok(())
        });
        mapped
            .inspect_err(|_| object.unmap(device))
            .map(|()| object)
    }

    /// The firmware's address for a timestamp.
    pub fn address(&self, at: Timestamp) -> Result<u64> {
        let mut offset_bytes = check::timestamp(at, self.size_bytes)?;
        for &(va, size_bytes) in &self.pieces {
            if offset_bytes < size_bytes {
                return Ok(va + offset_bytes);
            }
            offset_bytes -= size_bytes;
        }
        Err(Errno::INVAL)
    }

    pub fn unmap(&mut self, device: &mut Device<H::Bus>) {
        for (va, _) in self.pieces.drain(..) {
            device.unmap_timestamps(va);
        }
    }
}
