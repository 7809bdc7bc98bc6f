//! What the probe tries on macOS: IOSurfaces, and Metal buffers as the GPU sees them.

use std::io;
use std::ptr::null_mut;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use objc2::runtime::ProtocolObject;
use objc2_io_surface::{IOSurfaceLockOptions, IOSurfaceRef};
use objc2_metal::{
    MTLBlitCommandEncoder, MTLBuffer, MTLCommandBuffer, MTLCommandEncoder, MTLCommandQueue,
    MTLCreateSystemDefaultDevice, MTLDevice, MTLResource, MTLResourceOptions, MTLSharedEvent,
};
use russet_rdma::Buffer;
use russet_verbs::Domain;

use super::sharing::View;
use super::sources::{Memory, Source};

/// Below the GPU's watchdog, which is reported to strike at about five seconds.
const GPU_DEADLINE_MS: u64 = 4000;

pub const SOURCES: &[Source] = &[
    Source {
        name: "IOSurface wrapped by Metal",
        allocate: Memory::shared,
    },
    Source {
        name: "Metal buffer",
        allocate: metal_buffer,
    },
];

fn metal_buffer(bytes: usize) -> io::Result<Memory> {
    let buffer = MTLCreateSystemDefaultDevice().and_then(|device| {
        device.newBufferWithLength_options(bytes, MTLResourceOptions::StorageModeShared)
    });
    let buffer = buffer.ok_or_else(|| io::Error::other("Metal gave no buffer"))?;
    Ok(Memory::new(buffer.contents().as_ptr() as usize, buffer))
}

pub fn register_dma_buf(_: &Arc<Domain>) -> Result<()> {
    bail!("macOS has no dma-buf to pass to it")
}

/// The CPU waits on a shared event, with a deadline; no kernel ever spins on the GPU.
fn copy_on_gpu(from: &Buffer, to: &mut Buffer) -> Result<()> {
    let ((source, source_offset), (destination, destination_offset)) =
        (from.location(), to.location());
    let device = source.metal_buffer().device();
    let queue = device.newCommandQueue().context("Metal gave no queue")?;
    let commands = queue
        .commandBuffer()
        .context("Metal gave no command buffer")?;
    let done = device.newSharedEvent().context("Metal gave no event")?;
    let blit = commands
        .blitCommandEncoder()
        .context("Metal gave no encoder")?;
    // SAFETY: both ranges lie within their segments, which are never freed.
    unsafe {
        blit.copyFromBuffer_sourceOffset_toBuffer_destinationOffset_size(
            source.metal_buffer(),
            source_offset,
            destination.metal_buffer(),
            destination_offset,
            from.len(),
        );
    }
    blit.endEncoding();
    commands.encodeSignalEvent_value(ProtocolObject::from_ref(&*done), 1);
    commands.commit();
    ensure!(
        done.waitUntilSignaledValue_timeoutMS(1, GPU_DEADLINE_MS),
        "the GPU did not finish within {GPU_DEADLINE_MS} ms"
    );
    Ok(())
}

/// Finds the surface by its number, as another process would.
fn with_surface(buffer: &mut Buffer, visit: impl FnOnce(&mut [u8])) -> Result<()> {
    let (pages, offset) = buffer.location();
    let surface =
        IOSurfaceRef::lookup(pages.surface().id()).context("the surface cannot be looked up")?;
    // SAFETY: the seed may be null. The range lies within the surface, and we hold it exclusively.
    unsafe {
        ensure!(
            surface.lock(IOSurfaceLockOptions::empty(), null_mut()) == 0,
            "the surface cannot be locked"
        );
        visit(std::slice::from_raw_parts_mut(
            surface.base_address().as_ptr().cast::<u8>().add(offset),
            buffer.len(),
        ));
        surface.unlock(IOSurfaceLockOptions::empty(), null_mut());
    }
    Ok(())
}

/// The views that this machine has, and why it lacks one.
pub fn views(_: &Buffer) -> (Vec<View<'static>>, Option<String>) {
    let gpu = View {
        name: "Metal",
        write: Box::new(|buffer, other| copy_on_gpu(other, buffer)),
        read: Box::new(|buffer, other| copy_on_gpu(buffer, other)),
    };
    let surface = View {
        name: "IOSurface",
        write: Box::new(|buffer, other| with_surface(buffer, |bytes| bytes.copy_from_slice(other))),
        read: Box::new(|buffer, other| with_surface(buffer, |bytes| other.copy_from_slice(bytes))),
    };
    (vec![gpu, surface], None)
}
