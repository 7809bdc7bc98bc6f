//! Wayland surfaces.
//!
//! The compositor gets the images themselves as dma-bufs if it can import them, and copies in
//! `wl_shm` buffers if not. Their events have a queue of their own, so that the application's is
//! left alone. `libwayland-client` is loaded on first use.

mod dma_buf;

use std::os::fd::AsFd;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use ash::vk;
use wayland_client::backend::{Backend, ObjectId};
use wayland_client::globals::{GlobalListContents, registry_queue_init};
use wayland_client::protocol::wl_buffer::WlBuffer;
use wayland_client::protocol::wl_callback::WlCallback;
use wayland_client::protocol::wl_registry::WlRegistry;
use wayland_client::protocol::wl_shm::{Format, WlShm};
use wayland_client::protocol::wl_shm_pool::WlShmPool;
use wayland_client::protocol::wl_surface::WlSurface;
use wayland_client::{Connection, Dispatch, EventQueue, Proxy, QueueHandle};

use super::shared_memory::SharedMemory;
use super::surface::Surface;
use super::{Foreign, Frame, PIXEL_BYTES, Presenter, Style, Window, packed_bytes};
use crate::abi::{Allocator, In, Out, publish};
use crate::error::{Error, Result};
use crate::instance::Instance;
use crate::physical::PhysicalDevice;

/// How many buffers the compositor may keep after a frame: one on screen and one waiting.
const MAX_HELD: usize = super::MIN_IMAGES as usize - 1;

fn failure(cause: impl std::fmt::Display) -> Error {
    Error::Surface(format!("Wayland: {cause}"))
}

/// Raised while an object's one event is due: a buffer's release, or a frame's turn.
#[derive(Clone, Default)]
struct Pending(Arc<AtomicBool>);

impl Pending {
    fn raise(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    fn lower(&self) {
        self.0.store(false, Ordering::Relaxed);
    }

    fn is_raised(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

/// Raised while the compositor holds the buffer.
fn held(buffer: &WlBuffer) -> Option<&Pending> {
    buffer.data()
}

fn is_held(buffer: &WlBuffer) -> bool {
    held(buffer).is_some_and(Pending::is_raised)
}

/// What the compositor answers while images are offered to it.
#[derive(Default)]
struct Events {
    linear_formats: Vec<u32>,
    imported: Vec<WlBuffer>,
}

/// Objects with at most one event that matters.
macro_rules! lower_on_any_event {
    ($($object:ty),*) => {$(
        impl Dispatch<$object, Pending> for Events {
            fn event(_: &mut Self, _: &$object, _: <$object as Proxy>::Event, pending: &Pending, _: &Connection, _: &QueueHandle<Self>) {
                pending.lower();
            }
        }
    )*};
}

lower_on_any_event!(WlBuffer, WlCallback, WlShm, WlShmPool);

impl Dispatch<WlRegistry, GlobalListContents> for Events {
    fn event(
        _: &mut Self,
        _: &WlRegistry,
        _: <WlRegistry as Proxy>::Event,
        _: &GlobalListContents,
        _: &Connection,
        _: &QueueHandle<Self>,
    ) {
    }
}

#[derive(Clone)]
struct WaylandWindow {
    connection: Connection,
    surface: WlSurface,
}

impl Window for WaylandWindow {
    fn size(&self) -> Result<Option<vk::Extent2D>> {
        Ok(None)
    }

    /// The application's own requests to the surface take effect with the frame's commit.
    fn shows_in_order_with_the_application(&self) -> bool {
        true
    }

    fn open(&self, style: Style, frames: &[Frame]) -> Result<Box<dyn Presenter>> {
        let (globals, mut queue) = registry_queue_init(&self.connection).map_err(failure)?;
        let (buffers, copies) = match dma_buf::import(&globals, &mut queue, frames, style.opaque)? {
            Some(buffers) => (buffers, Vec::new()),
            None => {
                let handle = queue.handle();
                let shm = globals
                    .bind(&handle, 1..=1, Pending::default())
                    .map_err(failure)?;
                frames
                    .iter()
                    .map(|_| shm_buffer(&shm, &handle, style))
                    .collect::<Result<_>>()?
            }
        };
        Ok(Box::new(WaylandPresenter {
            window: self.clone(),
            paced: style.paced,
            queue,
            buffers,
            copies,
            turn: Pending::default(),
        }))
    }
}

fn shm_buffer(
    shm: &WlShm,
    handle: &QueueHandle<Events>,
    style: Style,
) -> Result<(WlBuffer, SharedMemory)> {
    let size_bytes = packed_bytes(style.extent);
    let (memory, fd) = SharedMemory::new(size_bytes).map_err(failure)?;
    let pool = shm.create_pool(fd.as_fd(), size_bytes as i32, handle, Pending::default());
    let (width, height) = (style.extent.width as i32, style.extent.height as i32);
    let format = if style.opaque {
        Format::Xrgb8888
    } else {
        Format::Argb8888
    };
    let buffer = pool.create_buffer(
        0,
        width,
        height,
        width * PIXEL_BYTES as i32,
        format,
        handle,
        Pending::default(),
    );
    pool.destroy();
    Ok((buffer, memory))
}

struct WaylandPresenter {
    window: WaylandWindow,
    paced: bool,
    queue: EventQueue<Events>,
    /// One for each image.
    buffers: Vec<WlBuffer>,
    /// The memory of each buffer, unless they are the images themselves.
    copies: Vec<SharedMemory>,
    /// Raised until the compositor wants another frame.
    turn: Pending,
}

impl WaylandPresenter {
    fn dispatch_while(&mut self, waiting: impl Fn(&Self) -> bool) -> Result {
        self.queue
            .dispatch_pending(&mut Events::default())
            .map_err(failure)?;
        while waiting(self) {
            self.queue
                .blocking_dispatch(&mut Events::default())
                .map_err(failure)?;
        }
        Ok(())
    }
}

impl Presenter for WaylandPresenter {
    fn show(&mut self, index: usize, frame: &Frame) -> Result<bool> {
        if let Some(copy) = self.copies.get_mut(index) {
            frame.pack_into(copy.bytes())?;
        }
        self.dispatch_while(|presenter| presenter.turn.is_raised())?;
        let (surface, buffer) = (&self.window.surface, &self.buffers[index]);
        held(buffer).into_iter().for_each(Pending::raise);
        surface.attach(Some(buffer), 0, 0);
        surface.damage(0, 0, i32::MAX, i32::MAX);
        if self.paced {
            self.turn.raise();
            surface.frame(&self.queue.handle(), self.turn.clone());
        }
        surface.commit();
        // A full socket is flushed with the next frame, and a broken one fails the next dispatch.
        let _ = self.window.connection.flush();
        self.dispatch_while(|presenter| {
            presenter
                .buffers
                .iter()
                .filter(|buffer| is_held(buffer))
                .count()
                > MAX_HELD
        })?;
        Ok(true)
    }

    fn take_back(&self, index: usize, frame: &Frame) -> Result<bool> {
        let released = !is_held(&self.buffers[index]);
        if released && self.copies.is_empty() {
            frame.memory.buffer.wait_for_other_users()?;
        }
        Ok(released)
    }
}

impl Drop for WaylandPresenter {
    fn drop(&mut self) {
        self.buffers.iter().for_each(WlBuffer::destroy);
    }
}

pub fn create_wayland_surface(
    _: &Instance,
    info: In<vk::WaylandSurfaceCreateInfoKHR>,
    _: Allocator,
    out: Out<vk::SurfaceKHR>,
) -> Result {
    if info.display.is_null() || info.surface.is_null() {
        return Err(Error::Invalid("the display or the surface is null"));
    }
    // SAFETY: the application keeps its display connected while the surface lives.
    let connection =
        Connection::from_backend(unsafe { Backend::from_foreign_display(info.display.cast()) });
    // SAFETY: it keeps its `wl_surface` as long.
    let id = unsafe { ObjectId::from_ptr(WlSurface::interface(), info.surface.cast()) }
        .map_err(failure)?;
    let surface = WlSurface::from_id(&connection, id).map_err(failure)?;
    out.write(publish(Surface(Box::new(WaylandWindow {
        connection,
        surface,
    }))));
    Ok(())
}

/// Every compositor has `wl_shm`, with both of the formats used here.
pub fn get_wayland_presentation_support(
    _: &PhysicalDevice,
    _family: u32,
    _: Foreign<vk::wl_display>,
) -> vk::Bool32 {
    vk::TRUE
}
