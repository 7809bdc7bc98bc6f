//! Arena memory behind the buffer protocol, and registrations.

use std::ffi::c_int;

use pyo3::ffi;
use pyo3::prelude::*;
use russet_rdma::Buffer;

use crate::exception;

/// The bytes of an arena buffer.
#[pyclass(frozen, subclass, module = "russet._native")]
pub struct Memory {
    buffer: Buffer,
    /// Kept apart, since Python writes the bytes and Rust must not borrow them meanwhile.
    #[pyo3(get)]
    nbytes: usize,
}

#[pymethods]
impl Memory {
    #[new]
    fn new(python: Python, nbytes: usize) -> PyResult<Self> {
        Ok(Self {
            buffer: python.detach(|| Buffer::new(nbytes)).map_err(exception)?,
            nbytes,
        })
    }

    /// Where the bytes start in the memfd, the Metal buffer or the IOSurface.
    #[getter]
    fn offset(&self) -> usize {
        self.buffer.location().1
    }

    #[cfg(target_os = "linux")]
    #[getter]
    fn memfd(&self) -> c_int {
        std::os::fd::AsRawFd::as_raw_fd(&self.buffer.location().0.memfd())
    }

    /// A new dma-buf descriptor for these bytes, which the caller closes.
    #[cfg(target_os = "linux")]
    fn export_dma_buf(&self) -> PyResult<c_int> {
        let (pages, offset) = self.buffer.location();
        let bytes = self
            .nbytes
            .next_multiple_of(russet_rdma::memory::ALIGNMENT_BYTES);
        Ok(std::os::fd::IntoRawFd::into_raw_fd(
            pages.export_dma_buf(offset..offset + bytes)?,
        ))
    }

    /// The address of the `id<MTLBuffer>`, which lives as long as the process.
    #[cfg(target_os = "macos")]
    #[getter]
    fn metal_buffer(&self) -> usize {
        std::ptr::from_ref(self.buffer.location().0.metal_buffer()) as usize
    }

    #[cfg(target_os = "macos")]
    #[getter]
    fn surface_id(&self) -> u32 {
        self.buffer.location().0.surface().id()
    }

    unsafe fn __getbuffer__(
        owner: Bound<Self>,
        view: *mut ffi::Py_buffer,
        flags: c_int,
    ) -> PyResult<()> {
        let Self { buffer, nbytes } = owner.get();
        // SAFETY: Python passes a view to fill, which then holds `owner` and so the memory.
        match unsafe {
            ffi::PyBuffer_FillInfo(
                view,
                owner.as_ptr(),
                buffer.address() as *mut _,
                *nbytes as isize,
                0,
                flags,
            )
        } {
            0 => Ok(()),
            _ => Err(PyErr::fetch(owner.py())),
        }
    }
}

#[pyclass(frozen, module = "russet._native")]
pub struct Registration {
    _registration: russet_rdma::Registration,
    _owner: Py<PyAny>,
}

#[pymethods]
impl Registration {
    #[new]
    fn new(owner: Py<PyAny>, address: usize, nbytes: usize) -> PyResult<Self> {
        // SAFETY: the package passes the memory of `owner`, which we hold for longer.
        let registration = unsafe { russet_rdma::Registration::new(address as *mut u8, nbytes) };
        Ok(Self {
            _registration: registration.map_err(exception)?,
            _owner: owner,
        })
    }
}
