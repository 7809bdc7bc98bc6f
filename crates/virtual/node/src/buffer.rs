//! Buffers. One that can be shared is a sealed memfd, which also serves as its dma-buf; one that
//! cannot is anonymous memory, so that a program with many buffers keeps its descriptors. For a
//! capture it has a memfd too, since only a file can tell which of its pages were ever written.

use std::collections::HashMap;
use std::ops::Range;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::ptr::{self, NonNull};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock, Weak};

use russet_ioctl::check::MAX_BUFFER_BYTES;
use russet_memory::{Backing, PAGE_BYTES};
use rustix::fs::{MemfdFlags, SealFlags, SeekFrom};
use rustix::mm::{MapFlags, ProtFlags};

use crate::descriptor::{self, FileId};
use crate::per_process::{PerProcess, lock};
use crate::sync::SharedFences;
use crate::{Errno, Result, recording};

/// Each shared file is one buffer in this process, however often it is imported.
static SHARED: PerProcess<Mutex<HashMap<FileId, Weak<Buffer>>>> = PerProcess::new();

pub struct Buffer {
    base: NonNull<u8>,
    size_bytes: usize,
    file: Option<OwnedFd>,
    shareable: bool,
    /// Something other than the GPU has been given a way to write it.
    exposed: AtomicBool,
    /// The file is known to have no hole before this offset.
    solid_bytes: AtomicUsize,
    fences: OnceLock<Arc<SharedFences>>,
}

// SAFETY: the mapping is shared memory that is only ever copied to and from.
unsafe impl Send for Buffer {}
// SAFETY: as for `Send`.
unsafe impl Sync for Buffer {}

// SAFETY: the mapping is page aligned, lasts until the drop, and its file cannot shrink.
unsafe impl Backing for Buffer {
    fn base(&self) -> NonNull<u8> {
        self.base
    }

    fn size_bytes(&self) -> usize {
        self.size_bytes
    }

    fn used_ranges(&self) -> Vec<Range<usize>> {
        let solid = 0..self.solid_bytes.load(Ordering::Relaxed);
        let mut ranges = Vec::from([solid]);
        if self
            .file
            .as_ref()
            .is_none_or(|file| add_data_ranges(file, &mut ranges).is_err())
        {
            ranges.push(0..self.size_bytes);
        }
        self.solid_bytes.store(ranges[0].end, Ordering::Relaxed);
        ranges
    }

    fn has_other_writers(&self) -> bool {
        self.exposed.load(Ordering::Relaxed)
    }
}

/// Goes on from the end of the last range. The kernel's search takes time for each page of data.
fn add_data_ranges(file: &OwnedFd, ranges: &mut Vec<Range<usize>>) -> Result<()> {
    while let Some(last) = ranges.last_mut() {
        let start = match rustix::fs::seek(file, SeekFrom::Data(last.end as u64)) {
            Err(Errno::NXIO) => break,
            start => start?,
        };
        let data = start as usize..rustix::fs::seek(file, SeekFrom::Hole(start))? as usize;
        match data.start == last.end {
            true => last.end = data.end,
            false => ranges.push(data),
        }
    }
    Ok(())
}

fn sealed_file(size_bytes: u64) -> Result<OwnedFd> {
    let file = rustix::fs::memfd_create(
        "russet-buffer",
        MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING,
    )?;
    rustix::fs::ftruncate(&file, size_bytes)?;
    rustix::fs::fcntl_add_seals(&file, SealFlags::SHRINK | SealFlags::GROW | SealFlags::SEAL)?;
    Ok(file)
}

impl Buffer {
    pub fn new(size_bytes: u64, shareable: bool) -> Result<Arc<Self>> {
        let size_bytes = size_bytes.next_multiple_of(PAGE_BYTES);
        if shareable {
            return Self::import(sealed_file(size_bytes)?.as_fd());
        }
        let file =
            recording::is_wanted().then(|| sealed_file(size_bytes).and_then(descriptor::keep));
        Self::map(size_bytes, file.and_then(Result::ok), false)
    }

    pub fn import(file: BorrowedFd) -> Result<Arc<Self>> {
        let status = rustix::fs::fstat(file)?;
        let id = FileId::from_status(&status);
        let mut shared = lock(SHARED.get());
        if let Some(buffer) = shared.get(&id).and_then(Weak::upgrade) {
            return Ok(buffer);
        }
        // A file that could shrink would turn a GPU access into a bus error.
        let sealed =
            rustix::fs::fcntl_get_seals(file).is_ok_and(|seals| seals.contains(SealFlags::SHRINK));
        let size_bytes = status.st_size.cast_unsigned();
        if !sealed || size_bytes > MAX_BUFFER_BYTES {
            return Err(Errno::INVAL);
        }
        let buffer = Self::map(size_bytes, Some(descriptor::keep(file)?), true)?;
        shared.retain(|_, buffer| buffer.strong_count() > 0);
        shared.insert(id, Arc::downgrade(&buffer));
        Ok(buffer)
    }

    fn map(size_bytes: u64, file: Option<OwnedFd>, shareable: bool) -> Result<Arc<Self>> {
        let (size_bytes, protection) = (size_bytes as usize, ProtFlags::READ | ProtFlags::WRITE);
        let flags = MapFlags::SHARED | MapFlags::NORESERVE;
        // SAFETY: the kernel chooses the address, so nothing is overwritten.
        let base = unsafe {
            match &file {
                Some(file) => {
                    rustix::mm::mmap(ptr::null_mut(), size_bytes, protection, flags, file, 0)?
                }
                None => rustix::mm::mmap_anonymous(ptr::null_mut(), size_bytes, protection, flags)?,
            }
        };
        let base = NonNull::new(base.cast()).ok_or(Errno::NOMEM)?;
        Ok(Arc::new(Self {
            base,
            size_bytes,
            file,
            shareable,
            exposed: shareable.into(),
            solid_bytes: 0.into(),
            fences: OnceLock::new(),
        }))
    }

    pub fn file(&self) -> Result<BorrowedFd<'_>> {
        let file = self.file.as_ref().filter(|_| self.shareable);
        file.map(AsFd::as_fd).ok_or(Errno::INVAL)
    }

    /// Must come before anything but the GPU gets a way to write the buffer.
    pub fn expose(&self) {
        if !self.has_other_writers() {
            let _paused = recording::pause();
            self.exposed.store(true, Ordering::Relaxed);
        }
    }

    /// The fences of the dma-buf.
    pub fn fences(&self) -> Result<&Arc<SharedFences>> {
        if let Some(fences) = self.fences.get() {
            return Ok(fences);
        }
        let fences = SharedFences::open(self.file()?, None)?;
        Ok(self.fences.get_or_init(|| fences))
    }

    /// Whether the range lies within the buffer.
    pub fn holds(&self, offset_bytes: u64, size_bytes: u64) -> bool {
        offset_bytes
            .checked_add(size_bytes)
            .is_some_and(|end| end <= self.size_bytes as u64)
    }

    /// Writes a word for the client; out of range, it does nothing.
    pub fn write_u64(&self, offset_bytes: u64, value: u64) {
        if self.holds(offset_bytes, 8) {
            // SAFETY: the word lies within the mapping.
            unsafe {
                self.base
                    .add(offset_bytes as usize)
                    .cast::<u64>()
                    .write_unaligned(value)
            };
        }
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        // SAFETY: the mapping is ours, and whoever uses it holds a reference to the buffer.
        _ = unsafe { rustix::mm::munmap(self.base.as_ptr().cast(), self.size_bytes) };
    }
}
