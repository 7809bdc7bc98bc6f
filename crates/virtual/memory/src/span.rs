//! One translation, kept for many accesses.

use std::marker::PhantomData;
use std::ptr::NonNull;
use std::sync::atomic::AtomicU32;

use zerocopy::{FromBytes, Immutable, IntoBytes};

use crate::GpuVa;

/// GPU addresses that are contiguous in host memory. The default span is empty.
#[derive(Clone, Copy, Debug)]
pub struct Span<'space> {
    start: GpuVa,
    size_bytes: u64,
    host: NonNull<u8>,
    writable: bool,
    space: PhantomData<&'space ()>,
}

// SAFETY: the memory is shared by design, and is only copied to and from.
unsafe impl Send for Span<'_> {}
// SAFETY: as for `Send`.
unsafe impl Sync for Span<'_> {}

impl Default for Span<'_> {
    fn default() -> Self {
        // SAFETY: any pointer is valid for no bytes.
        unsafe { Self::new(GpuVa(0), 0, NonNull::dangling(), false) }
    }
}

impl<'space> Span<'space> {
    /// # Safety
    /// `host` must be valid for reads and writes of `size_bytes` bytes throughout `'space`.
    pub unsafe fn new(start: GpuVa, size_bytes: u64, host: NonNull<u8>, writable: bool) -> Self {
        Self {
            start,
            size_bytes,
            host,
            writable,
            space: PhantomData,
        }
    }

    #[inline]
    pub fn start(&self) -> GpuVa {
        self.start
    }

    #[inline]
    pub fn size_bytes(&self) -> u64 {
        self.size_bytes
    }

    #[inline]
    pub fn is_writable(&self) -> bool {
        self.writable
    }

    /// The host address of `va`, if all `size_bytes` bytes from there lie in this span.
    #[inline]
    pub fn host_for_read(&self, va: GpuVa, size_bytes: u64) -> Option<NonNull<u8>> {
        let offset = va.0.wrapping_sub(self.start.0);
        let fits = offset <= self.size_bytes && size_bytes <= self.size_bytes - offset;
        // SAFETY: the offset lies within the span's memory.
        fits.then(|| unsafe { self.host.add(offset as usize) })
    }

    /// As [`Self::host_for_read`], if the span is also writable.
    #[inline]
    pub fn host_for_write(&self, va: GpuVa, size_bytes: u64) -> Option<NonNull<u8>> {
        self.host_for_read(va, size_bytes).filter(|_| self.writable)
    }

    #[inline]
    pub fn read<T: FromBytes>(&self, va: GpuVa) -> Option<T> {
        let host = self.host_for_read(va, size_of::<T>() as u64)?;
        // SAFETY: the bytes are in bounds, and any bytes are a valid `T`.
        Some(unsafe { host.cast::<T>().read_unaligned() })
    }

    #[inline]
    pub fn read_bytes(&self, va: GpuVa, into: &mut [u8]) -> Option<()> {
        let host = self.host_for_read(va, into.len() as u64)?;
        // SAFETY: the source is in bounds, and no reference such as `into` points at GPU memory.
        unsafe {
            host.as_ptr()
                .copy_to_nonoverlapping(into.as_mut_ptr(), into.len())
        };
        Some(())
    }

    #[inline]
    pub fn write<T: IntoBytes + Immutable + ?Sized>(&self, va: GpuVa, value: &T) -> Option<()> {
        let bytes = value.as_bytes();
        let host = self.host_for_write(va, bytes.len() as u64)?;
        // SAFETY: the target is in bounds, and no reference such as `value` points at GPU memory.
        unsafe {
            host.as_ptr()
                .copy_from_nonoverlapping(bytes.as_ptr(), bytes.len())
        };
        Some(())
    }

    /// The aligned, writable word at `va`.
    #[inline]
    pub fn atomic(&self, va: GpuVa) -> Option<&'space AtomicU32> {
        let host = self.host_for_write(va, 4)?.cast::<u32>();
        // SAFETY: the word is in bounds and aligned, and atomics tolerate concurrent writers.
        host.is_aligned()
            .then(|| unsafe { AtomicU32::from_ptr(host.as_ptr()) })
    }
}
