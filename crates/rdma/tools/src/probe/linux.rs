//! What the probe tries on Linux: memfds and dma-bufs.

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use anyhow::{Context, Result};
use russet_rdma::Buffer;
use russet_rdma::memory::ALIGNMENT_BYTES;
use russet_verbs::Domain;

use super::sharing::View;
use super::sources::{Memory, Source};

pub const SOURCES: &[Source] = &[
    Source {
        name: "memfd",
        allocate: Memory::shared,
    },
    Source {
        name: "mapping of a dma-buf",
        allocate: mapped_dma_buf,
    },
];

fn dma_buf(buffer: &Buffer) -> io::Result<OwnedFd> {
    let (pages, offset) = buffer.location();
    let exported =
        pages.export_dma_buf(offset..offset + buffer.len().next_multiple_of(ALIGNMENT_BYTES));
    exported.map_err(|error| io::Error::other(format!("no dma-buf from /dev/udmabuf: {error}")))
}

fn map_as_dma_buf(buffer: &Buffer) -> io::Result<Memory> {
    Memory::mapped(buffer.len(), libc::MAP_SHARED, dma_buf(buffer)?.as_raw_fd())
}

fn mapped_dma_buf(bytes: usize) -> io::Result<Memory> {
    let buffer = Buffer::new(bytes).map_err(io::Error::other)?;
    let mapping = map_as_dma_buf(&buffer)?;
    Ok(Memory::new(mapping.start, (mapping, buffer)))
}

pub fn register_dma_buf(domain: &Arc<Domain>) -> Result<()> {
    let buffer = Buffer::new(ALIGNMENT_BYTES)?;
    let region = domain.register_dma_buf(
        dma_buf(&buffer)?.as_fd(),
        0,
        buffer.address()..buffer.address() + buffer.len(),
    );
    Ok(region.context("the symbol is missing")?.map(drop)?)
}

fn file_and_offset(buffer: &Buffer) -> io::Result<(File, u64)> {
    let (pages, offset) = buffer.location();
    Ok((pages.memfd().try_clone_to_owned()?.into(), offset as u64))
}

fn with_dma_buf(buffer: &mut Buffer, visit: impl FnOnce(&mut [u8])) -> Result<()> {
    let mapping = map_as_dma_buf(buffer)?;
    // SAFETY: the mapping is as long as the buffer, which we hold exclusively.
    visit(unsafe { std::slice::from_raw_parts_mut(mapping.start as *mut u8, buffer.len()) });
    Ok(())
}

/// The views that this machine has, and why it lacks one.
pub fn views(buffer: &Buffer) -> (Vec<View<'static>>, Option<String>) {
    let mut views = vec![View {
        name: "memfd",
        write: Box::new(|buffer, other| {
            Ok(file_and_offset(buffer)
                .and_then(|(file, offset)| file.write_all_at(other, offset))?)
        }),
        read: Box::new(|buffer, other| {
            Ok(file_and_offset(buffer)
                .and_then(|(file, offset)| file.read_exact_at(other, offset))?)
        }),
    }];
    let absent = dma_buf(buffer).err().map(|error| error.to_string());
    views.extend(absent.is_none().then(|| View {
        name: "dma-buf",
        write: Box::new(|buffer, other| with_dma_buf(buffer, |bytes| bytes.copy_from_slice(other))),
        read: Box::new(|buffer, other| with_dma_buf(buffer, |bytes| other.copy_from_slice(bytes))),
    }));
    (views, absent)
}
