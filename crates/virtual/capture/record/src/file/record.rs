//! The frame around each record, and the table that opens a record of pages.

use std::fs::File;
use std::os::unix::fs::FileExt;

use russet_memory::PAGE_BYTES;
use twox_hash::XxHash3_64;

use super::wire::{Input, Output};
use crate::limits::RECORD_BYTES;
use crate::{Error, Result};

pub const INFO: u32 = 1;
pub const PROCESS: u32 = 2;
pub const PAGES: u32 = 3;
pub const SUBMISSION: u32 = 4;
pub const END: u32 = 5;
/// A reader skips a kind that it does not know if it has this bit.
pub const OPTIONAL: u32 = 1 << 31;

pub const HEADER_BYTES: usize = 20;
pub const PAGES_PER_RECORD: usize = 256;
/// A count, and a hash and a size for each page.
pub const fn table_bytes(pages: usize) -> usize {
    4 + 20 * pages
}

#[derive(Clone, Copy)]
pub struct Record {
    pub at: u64,
    pub kind: u32,
    size_bytes: u32,
    checksum: u64,
}

/// Where a page lies in the file.
#[derive(Clone, Copy)]
pub struct StoredPage {
    pub hash: u128,
    pub at: u64,
    pub size_bytes: u32,
}

pub fn header(kind: u32, payload: &[u8]) -> Result<Vec<u8>> {
    RECORD_BYTES.check(payload.len())?;
    let mut header = Output::default();
    header
        .u32(kind)
        .u32(payload.len() as u32)
        .u64(XxHash3_64::oneshot(payload));
    // With its own check, a damaged size cannot pass for a file that was cut short.
    header.u32(XxHash3_64::oneshot(&header.0) as u32);
    Ok(header.0)
}

impl Record {
    /// Gives nothing if the file ends before the record does.
    pub fn read(file: &File, at: u64, file_bytes: u64) -> Result<Option<Self>> {
        let mut bytes = [0; HEADER_BYTES];
        if at + HEADER_BYTES as u64 > file_bytes {
            return Ok(None);
        }
        file.read_exact_at(&mut bytes, at)?;
        let mut input = Input { rest: &bytes, at };
        let record = Self {
            at,
            kind: input.u32()?,
            size_bytes: input.u32()?,
            checksum: input.u64()?,
        };
        let sound = input.u32()? == XxHash3_64::oneshot(&bytes[..HEADER_BYTES - 4]) as u32;
        input.require(sound, "has a damaged header")?;
        RECORD_BYTES.check(record.size_bytes)?;
        Ok((record.end() <= file_bytes).then_some(record))
    }

    pub fn end(&self) -> u64 {
        self.at + HEADER_BYTES as u64 + u64::from(self.size_bytes)
    }

    pub fn payload(&self, file: &File) -> Result<Vec<u8>> {
        let payload = self.start(file, self.size_bytes as usize)?;
        match XxHash3_64::oneshot(&payload) == self.checksum {
            true => Ok(payload),
            false => Err(Error::Corrupt {
                at: self.at,
                why: "fails its checksum",
            }),
        }
    }

    /// Lists the pages of a record of pages, and reads none of them.
    pub fn pages(&self, file: &File) -> Result<Vec<StoredPage>> {
        let table = self.start(file, table_bytes(PAGES_PER_RECORD))?;
        let mut input = Input {
            rest: &table,
            at: self.at,
        };
        let count = input.u32()?;
        let mut at = self.at + (HEADER_BYTES + table_bytes(count as usize)) as u64;
        let mut pages = Vec::new();
        for _ in 0..count {
            let page = StoredPage {
                hash: input.u128()?,
                size_bytes: input.u32()?,
                at,
            };
            input.require(
                u64::from(page.size_bytes) <= PAGE_BYTES,
                "has a page of more than 16 KiB",
            )?;
            at += u64::from(page.size_bytes);
            pages.push(page);
        }
        input.require(at == self.end(), "is not as long as its pages")?;
        Ok(pages)
    }

    fn start(&self, file: &File, most_bytes: usize) -> Result<Vec<u8>> {
        let mut bytes = vec![0; most_bytes.min(self.size_bytes as usize)];
        file.read_exact_at(&mut bytes, self.at + HEADER_BYTES as u64)?;
        Ok(bytes)
    }
}
