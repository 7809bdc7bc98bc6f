//! Wayland surfaces. Frames travel in `wl_shm` buffers, whose events have a queue of their own so
//! that the application's is left alone. `libwayland-client` is loaded on first use.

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

/// How many buffers the compositor may hold before presenting waits for one.
const MAX_BUFFERS: usize = 3;

fn failure(cause: impl std::fmt::Display) -> Error {
    Error::Surface(format!("Wayland: {cause}"))
}

/// Raised while an object's one event is due: a buffer's release, or a frame's turn.
type Pending = Arc<AtomicBool>;

struct Events;

impl<Object: Proxy> Dispatch<Object, Pending> for Events {
    fn event(
        _: &mut Self,
        _: &Object,
        _: Object::Event,
        pending: &Pending,
        _: &Connection,
        _: &QueueHandle<Self>,
    ) {
        pending.store(false, Ordering::Relaxed);
    }
}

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

    fn open(&self, style: Style) -> Result<Box<dyn Presenter>> {
        let (globals, queue) = registry_queue_init(&self.connection).map_err(failure)?;
        let shm = globals
            .bind(&queue.handle(), 1..=1, Pending::default())
            .map_err(failure)?;
        Ok(Box::new(WaylandPresenter {
            window: self.clone(),
            style,
            queue,
            shm,
            buffers: Vec::new(),
            turn: Pending::default(),
        }))
    }
}

struct ShmBuffer {
    memory: SharedMemory,
    buffer: WlBuffer,
    held: Pending,
}

struct WaylandPresenter {
    window: WaylandWindow,
    style: Style,
    queue: EventQueue<Events>,
    shm: WlShm,
    buffers: Vec<ShmBuffer>,
    /// Raised until the compositor wants another frame.
    turn: Pending,
}

impl WaylandPresenter {
    fn add_buffer(&mut self) -> Result {
        let (extent, handle, held) = (self.style.extent, self.queue.handle(), Pending::default());
        let size_bytes = packed_bytes(extent);
        let (memory, fd) = SharedMemory::new(size_bytes).map_err(failure)?;
        let pool: WlShmPool =
            self.shm
                .create_pool(fd.as_fd(), size_bytes as i32, &handle, Pending::default());
        let (width, height) = (extent.width as i32, extent.height as i32);
        let format = if self.style.opaque {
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
            &handle,
            held.clone(),
        );
        pool.destroy();
        self.buffers.push(ShmBuffer {
            memory,
            buffer,
            held,
        });
        Ok(())
    }

    /// Waits for the frame's turn and for a buffer that the compositor has released.
    fn free_buffer(&mut self) -> Result<usize> {
        self.queue.dispatch_pending(&mut Events).map_err(failure)?;
        loop {
            let my_turn = !self.turn.load(Ordering::Relaxed);
            match self
                .buffers
                .iter()
                .position(|buffer| !buffer.held.load(Ordering::Relaxed))
            {
                Some(index) if my_turn => return Ok(index),
                None if my_turn && self.buffers.len() < MAX_BUFFERS => self.add_buffer()?,
                _ => drop(self.queue.blocking_dispatch(&mut Events).map_err(failure)?),
            }
        }
    }
}

impl Presenter for WaylandPresenter {
    fn show(&mut self, frame: Frame<'_>) -> Result<bool> {
        let index = self.free_buffer()?;
        let (surface, chosen) = (&self.window.surface, &mut self.buffers[index]);
        frame.pack_into(chosen.memory.bytes());
        chosen.held.store(true, Ordering::Relaxed);
        surface.attach(Some(&chosen.buffer), 0, 0);
        surface.damage(0, 0, i32::MAX, i32::MAX);
        if self.style.paced {
            self.turn.store(true, Ordering::Relaxed);
            let _: WlCallback = surface.frame(&self.queue.handle(), self.turn.clone());
        }
        surface.commit();
        // A full socket is flushed with the next frame, and a broken one fails the next dispatch.
        let _ = self.window.connection.flush();
        Ok(true)
    }
}

impl Drop for WaylandPresenter {
    fn drop(&mut self) {
        self.buffers
            .iter()
            .for_each(|shared| shared.buffer.destroy());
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
