//! X11 windows, through the application's own connection.
//!
//! Frames travel in shared memory, or in the request stream when the server is on another machine.
//! Neither needs DRI3. The X libraries are loaded on first use.

use std::ffi::c_void;
use std::sync::Arc;

use ash::vk;
use x11rb::connection::{Connection, RequestConnection};
use x11rb::errors::ReplyOrIdError;
use x11rb::protocol::shm::{self, ConnectionExt as _};
use x11rb::protocol::xproto::{ConnectionExt as _, CreateGCAux, ImageFormat, PutImageRequest};
use x11rb::xcb_ffi::{XCBConnection, load_libxcb};

use super::shared_memory::SharedMemory;
use super::surface::Surface;
use super::{Foreign, Frame, PIXEL_BYTES, Presenter, Style, Window, packed_bytes};
use crate::abi::{Allocator, In, Out, publish};
use crate::error::{Error, Result};
use crate::instance::Instance;
use crate::physical::PhysicalDevice;

fn failure(cause: impl std::fmt::Display) -> Error {
    Error::Surface(format!("X11: {cause}"))
}

/// # Safety
/// `raw` must be an `xcb_connection_t` that outlives the result.
unsafe fn adopt_xcb(raw: *mut c_void) -> Result<XCBConnection> {
    if raw.is_null() {
        return Err(Error::Invalid("the display is null"));
    }
    load_libxcb().map_err(failure)?;
    // SAFETY: the caller's promise; the connection is not closed on drop.
    unsafe { XCBConnection::from_raw_xcb_connection(raw, false) }.map_err(failure)
}

/// # Safety
/// `display` must be an Xlib display that outlives the result.
unsafe fn adopt_xlib(display: *mut vk::Display) -> Result<XCBConnection> {
    type GetConnection = unsafe extern "C" fn(*mut vk::Display) -> *mut c_void;
    if display.is_null() {
        return Err(Error::Invalid("the display is null"));
    }
    // SAFETY: the library has no initialisers.
    let library = unsafe { libloading::Library::new("libX11-xcb.so.1") }
        .map_err(|_| failure("libX11-xcb.so.1 is missing; on Debian: apt install libx11-xcb1"))?;
    // SAFETY: this is the function's signature in `Xlib-xcb.h`.
    let get_connection =
        unsafe { library.get::<GetConnection>(b"XGetXCBConnection") }.map_err(failure)?;
    // SAFETY: the display is valid, and owns its connection.
    unsafe { adopt_xcb(get_connection(display)) }
}

/// Whether a visual has eight bits a channel, with blue in the lowest.
fn takes_our_pixels(connection: &XCBConnection, visual: u32) -> bool {
    let depths = connection
        .setup()
        .roots
        .iter()
        .flat_map(|screen| &screen.allowed_depths);
    let mut visuals = depths
        .filter(|depth| matches!(depth.depth, 24 | 32))
        .flat_map(|depth| &depth.visuals);
    visuals.any(|known| {
        known.visual_id == visual && (known.red_mask, known.blue_mask) == (0xff_0000, 0xff)
    })
}

#[derive(Clone)]
struct X11Window {
    connection: Arc<XCBConnection>,
    id: u32,
}

impl X11Window {
    fn publish(connection: XCBConnection, id: u32) -> vk::SurfaceKHR {
        publish(Surface(Box::new(Self {
            connection: Arc::new(connection),
            id,
        })))
    }

    fn geometry(&self) -> std::result::Result<(vk::Extent2D, u8), ReplyOrIdError> {
        let reply = self.connection.get_geometry(self.id)?.reply()?;
        Ok((
            vk::Extent2D {
                width: reply.width.into(),
                height: reply.height.into(),
            },
            reply.depth,
        ))
    }

    /// A segment that the server has mapped, if it can.
    fn share(&self, size_bytes: usize) -> Option<Carrier> {
        let connection = &*self.connection;
        connection
            .extension_information(shm::X11_EXTENSION_NAME)
            .ok()??;
        let version = connection.shm_query_version().ok()?.reply().ok()?;
        // Sending a descriptor over TCP would break the application's connection.
        if (version.major_version, version.minor_version) < (1, 2) || !is_local(connection) {
            return None;
        }
        let (memory, fd) = SharedMemory::new(size_bytes).ok()?;
        let segment = connection.generate_id().ok()?;
        connection
            .shm_attach_fd(segment, fd, true)
            .ok()?
            .check()
            .ok()?;
        Some(Carrier::Shared { memory, segment })
    }

    fn presenter(&self, extent: vk::Extent2D) -> std::result::Result<X11Presenter, ReplyOrIdError> {
        let (_, depth) = self.geometry()?;
        let context = self.connection.generate_id()?;
        self.connection
            .create_gc(context, self.id, &CreateGCAux::new().graphics_exposures(0))?
            .check()?;
        let size_bytes = packed_bytes(extent);
        let carrier = self
            .share(size_bytes)
            .unwrap_or_else(|| Carrier::Requests(vec![0; size_bytes]));
        Ok(X11Presenter {
            window: self.clone(),
            depth,
            context,
            carrier,
        })
    }
}

fn is_local(connection: &XCBConnection) -> bool {
    use std::os::fd::AsRawFd;
    let (mut domain, mut size) = (0, size_of::<libc::c_int>() as libc::socklen_t);
    let answer = (&raw mut domain).cast();
    // SAFETY: `answer` has room for `size` bytes.
    unsafe {
        libc::getsockopt(
            connection.as_raw_fd(),
            libc::SOL_SOCKET,
            libc::SO_DOMAIN,
            answer,
            &mut size,
        )
    };
    domain == libc::AF_UNIX
}

impl Window for X11Window {
    fn size(&self) -> Result<Option<vk::Extent2D>> {
        Ok(Some(self.geometry().map_err(failure)?.0))
    }

    fn open(&self, style: Style, _: &[Frame]) -> Result<Box<dyn Presenter>> {
        let attributes = self
            .connection
            .get_window_attributes(self.id)
            .map_err(failure)?;
        if !takes_our_pixels(
            &self.connection,
            attributes.reply().map_err(failure)?.visual,
        ) {
            return Err(failure(
                "the window needs a true-colour visual of depth 24 or 32",
            ));
        }
        Ok(Box::new(self.presenter(style.extent).map_err(failure)?))
    }
}

/// How pixels reach the server.
enum Carrier {
    Shared { memory: SharedMemory, segment: u32 },
    Requests(Vec<u8>),
}

struct X11Presenter {
    window: X11Window,
    depth: u8,
    context: u32,
    carrier: Carrier,
}

impl X11Presenter {
    /// Sends the pixels that the carrier holds.
    fn put(&self, frame: &Frame) -> std::result::Result<bool, ReplyOrIdError> {
        let (connection, window) = (&*self.window.connection, self.window.id);
        let (width, height) = (frame.extent.width as u16, frame.extent.height as u16);
        let (context, depth, format) = (self.context, self.depth, ImageFormat::Z_PIXMAP);
        match &self.carrier {
            Carrier::Shared { segment, .. } => {
                connection
                    .shm_put_image(
                        window,
                        context,
                        width,
                        height,
                        0,
                        0,
                        width,
                        height,
                        0,
                        0,
                        depth,
                        format.into(),
                        false,
                        *segment,
                        0,
                    )?
                    .ignore_error();
            }
            Carrier::Requests(packed) => {
                let row_bytes = usize::from(width) * PIXEL_BYTES;
                let room_bytes = connection.maximum_request_bytes() - size_of::<PutImageRequest>();
                let band_rows = (room_bytes / row_bytes).max(1);
                for (index, band) in packed.chunks(band_rows * row_bytes).enumerate() {
                    let (top, rows) = ((index * band_rows) as i16, (band.len() / row_bytes) as u16);
                    connection
                        .put_image(format, window, context, width, rows, 0, top, 0, depth, band)?
                        .ignore_error();
                }
            }
        }
        // The reply also proves that the server has finished with the shared memory.
        Ok(self.window.geometry()?.0 == frame.extent)
    }
}

impl Presenter for X11Presenter {
    fn show(&mut self, _: usize, frame: &Frame) -> Result<bool> {
        frame.pack_into(match &mut self.carrier {
            Carrier::Shared { memory, .. } => memory.bytes(),
            Carrier::Requests(packed) => packed,
        })?;
        // Applications destroy a window before its swapchain often enough for this to be quiet.
        self.put(frame)
            .map_err(|_| Error::Refused(vk::Result::ERROR_SURFACE_LOST_KHR))
    }
}

impl Drop for X11Presenter {
    fn drop(&mut self) {
        let connection = &*self.window.connection;
        if let Carrier::Shared { segment, .. } = self.carrier {
            let _ = connection
                .shm_detach(segment)
                .map(|request| request.ignore_error());
        }
        let _ = connection
            .free_gc(self.context)
            .map(|request| request.ignore_error());
        let _ = connection.flush();
    }
}

pub fn create_xcb_surface(
    _: &Instance,
    info: In<vk::XcbSurfaceCreateInfoKHR>,
    _: Allocator,
    out: Out<vk::SurfaceKHR>,
) -> Result {
    // SAFETY: the application keeps its connection open while the surface lives.
    out.write(X11Window::publish(
        unsafe { adopt_xcb(info.connection) }?,
        info.window,
    ));
    Ok(())
}

pub fn create_xlib_surface(
    _: &Instance,
    info: In<vk::XlibSurfaceCreateInfoKHR>,
    _: Allocator,
    out: Out<vk::SurfaceKHR>,
) -> Result {
    // SAFETY: the application keeps its display open while the surface lives.
    out.write(X11Window::publish(
        unsafe { adopt_xlib(info.dpy) }?,
        info.window as u32,
    ));
    Ok(())
}

pub fn get_xcb_presentation_support(
    _: &PhysicalDevice,
    _family: u32,
    connection: Foreign<vk::xcb_connection_t>,
    visual: vk::xcb_visualid_t,
) -> Result<vk::Bool32> {
    // SAFETY: the connection is open during the call.
    Ok(takes_our_pixels(&unsafe { adopt_xcb(connection.0) }?, visual).into())
}

pub fn get_xlib_presentation_support(
    _: &PhysicalDevice,
    _family: u32,
    display: Foreign<vk::Display>,
    visual: vk::VisualID,
) -> Result<vk::Bool32> {
    // SAFETY: the display is open during the call.
    Ok(takes_our_pixels(&unsafe { adopt_xlib(display.0) }?, visual).into())
}
