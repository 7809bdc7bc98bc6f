//! Shared pages on macOS: an IOSurface, whose memory a Metal buffer wraps without a copy.
//!
//! The surface comes first, because making one over existing pages takes a private key.

use std::io;
use std::ops::Range;
use std::sync::Arc;

use objc2::rc::Retained;
use objc2::runtime::ProtocolObject;
use objc2_core_foundation::{CFDictionary, CFNumber, CFRetained};
use objc2_io_surface::{IOSurfaceRef, kIOSurfaceAllocSize};
use objc2_metal::{
    MTLBuffer, MTLCreateSystemDefaultDevice, MTLDevice, MTLResource, MTLResourceOptions,
    MTLStorageMode,
};
use russet_verbs::{Domain, MemoryRegion};

use super::Registration;
use crate::Result;
use crate::error::require;

// `MTLCreateSystemDefaultDevice` finds no device unless this is linked.
#[link(name = "CoreGraphics", kind = "framework")]
unsafe extern "C" {}

pub type MetalBuffer = ProtocolObject<dyn MTLBuffer>;

pub struct SharedPages {
    /// Before the surface, so that it is released while its memory exists.
    metal: Retained<MetalBuffer>,
    surface: CFRetained<IOSurfaceRef>,
    addresses: Range<usize>,
}

// SAFETY: neither object belongs to a thread, and we change neither.
unsafe impl Send for SharedPages {}
// SAFETY: as above.
unsafe impl Sync for SharedPages {}

impl SharedPages {
    pub fn new(bytes: usize) -> io::Result<Self> {
        let size = CFNumber::new_i64(bytes as i64);
        // SAFETY: the key is a constant of the framework, and takes a number.
        let surface = unsafe {
            IOSurfaceRef::new(
                CFDictionary::from_slices(&[kIOSurfaceAllocSize], &[&*size]).as_opaque(),
            )
        };
        let surface = surface
            .filter(|surface| surface.alloc_size() >= bytes)
            .ok_or_else(|| io::Error::other("IOSurfaceCreate failed"))?;
        let device = MTLCreateSystemDefaultDevice()
            .ok_or_else(|| io::Error::other("there is no Metal device"))?;
        let start = surface.base_address();
        // SAFETY: the surface's pages are aligned, and outlive the buffer.
        let metal = unsafe {
            device.newBufferWithBytesNoCopy_length_options_deallocator(
                start,
                bytes,
                MTLResourceOptions::StorageModeShared,
                None,
            )
        };
        let metal = metal.ok_or_else(|| io::Error::other("Metal refused to wrap the surface"))?;
        let start = start.as_ptr() as usize;
        Ok(Self {
            metal,
            surface,
            addresses: start..start + bytes,
        })
    }

    pub fn addresses(&self) -> Range<usize> {
        self.addresses.clone()
    }

    pub fn metal_buffer(&self) -> &MetalBuffer {
        &self.metal
    }

    pub fn surface(&self) -> &IOSurfaceRef {
        &self.surface
    }

    /// macOS has no dma-bufs: the pages are registered by their address.
    pub(super) fn register_for_gpu(
        &self,
        _: &Arc<Domain>,
        _: Range<usize>,
    ) -> Option<MemoryRegion> {
        None
    }
}

/// An existing Metal buffer, registered in place.
pub struct RegisteredMetalBuffer {
    _registration: Registration,
    buffer: Retained<MetalBuffer>,
}

impl RegisteredMetalBuffer {
    pub fn new(buffer: Retained<MetalBuffer>) -> Result<Self> {
        require!(
            buffer.storageMode() == MTLStorageMode::Shared,
            "only a Metal buffer with shared storage can be registered"
        );
        // SAFETY: we hold the buffer for longer than the registration, and `contents` borrows both.
        let registration =
            unsafe { Registration::new(buffer.contents().as_ptr().cast(), buffer.length()) }?;
        Ok(Self {
            _registration: registration,
            buffer,
        })
    }

    /// # Safety
    /// Neither the GPU nor another owner may use the buffer while the slice lives.
    pub unsafe fn contents(&mut self) -> &mut [u8] {
        // SAFETY: shared storage is mapped for the buffer's whole length.
        unsafe {
            std::slice::from_raw_parts_mut(
                self.buffer.contents().as_ptr().cast(),
                self.buffer.length(),
            )
        }
    }
}
