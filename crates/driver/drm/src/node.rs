//! Finds and opens render nodes, and makes the ioctl call.

use std::ffi::CString;
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, OwnedFd};

use russet_uapi::asahi::{self, ParamsGlobal};
use russet_uapi::{Chip, Request, drm};
use zerocopy::{FromBytes, IntoBytes};

use crate::{Error, Result};

/// Makes a call, again if a signal interrupts it.
///
/// # Safety
/// Every address inside `argument` must be valid for what `request` does with it.
pub(crate) unsafe fn ioctl<T: FromBytes + IntoBytes>(
    fd: BorrowedFd<'_>,
    call: &'static str,
    request: Request,
    mut argument: T,
) -> Result<T> {
    assert_eq!(request.size_bytes(), size_of::<T>());
    loop {
        // SAFETY: `argument` has the request's size and takes any bytes; the caller vouches for
        // the addresses in it.
        if unsafe { libc::ioctl(fd.as_raw_fd(), request.0 as _, &raw mut argument) } >= 0 {
            return Ok(argument);
        }
        let error = Error::last(call);
        if !matches!(error.errno(), Some(libc::EINTR | libc::EAGAIN)) {
            return Err(error);
        }
    }
}

/// The address of `data`, as the kernel's structures hold it.
pub(crate) fn user_address<T: ?Sized>(data: *const T) -> u64 {
    data.cast::<u8>().expose_provenance() as u64
}

/// An open render node of an Apple GPU.
#[derive(Debug)]
pub struct RenderNode {
    fd: OwnedFd,
    index: u32,
    chip: Chip,
    params: ParamsGlobal,
}

impl RenderNode {
    /// Tries every `/dev/dri/renderD*` that exists.
    pub fn probe() -> impl Iterator<Item = Result<Self>> {
        Self::probe_for(Chip::is_apple9)
    }

    /// Like [`Self::probe`], for chips other than those that this driver programs.
    pub fn probe_for(wanted: impl Fn(Chip) -> bool) -> impl Iterator<Item = Result<Self>> {
        drm::RENDER_MINORS
            .map(move |index| Self::open_for(index, &wanted))
            .filter(|node| !matches!(node, Err(error) if error.errno() == Some(libc::ENOENT)))
    }

    /// Opens `/dev/dri/renderD<index>`, which must be an M4 or an A18 Pro.
    pub fn open(index: u32) -> Result<Self> {
        Self::open_for(index, Chip::is_apple9)
    }

    fn open_for(index: u32, wanted: impl Fn(Chip) -> bool) -> Result<Self> {
        let path = CString::new(format!("/dev/dri/renderD{index}")).unwrap_or_default();
        // SAFETY: `path` is a C string.
        let fd = unsafe { libc::open(path.as_ptr(), libc::O_RDWR | libc::O_CLOEXEC) };
        if fd < 0 {
            return Err(Error::last("opening the render node"));
        }
        // SAFETY: the descriptor is new and nobody else owns it.
        let fd = unsafe { OwnedFd::from_raw_fd(fd) };

        let name = driver_name(fd.as_fd())?;
        if name != asahi::DRIVER_NAME {
            return Err(Error::ForeignDriver(name));
        }
        let params = global_params(fd.as_fd())?;
        let chip =
            Chip::identify(&params)
                .filter(|chip| wanted(*chip))
                .ok_or(Error::UnsupportedGpu {
                    generation: params.gpu_generation,
                    variant: char::from_u32(params.gpu_variant).unwrap_or('?'),
                })?;
        Ok(Self {
            fd,
            index,
            chip,
            params,
        })
    }

    /// The number in the node's name.
    pub fn index(&self) -> u32 {
        self.index
    }

    /// The chip.
    pub fn chip(&self) -> Chip {
        self.chip
    }

    /// What the kernel reports.
    pub fn params(&self) -> &ParamsGlobal {
        &self.params
    }

    /// The node's major and minor device numbers.
    pub fn device_numbers(&self) -> Result<(u32, u32)> {
        let mut status = MaybeUninit::uninit();
        // SAFETY: `status` has room for the answer.
        if unsafe { libc::fstat(self.fd.as_raw_fd(), status.as_mut_ptr()) } < 0 {
            return Err(Error::last("reading the render node's status"));
        }
        // SAFETY: `fstat` succeeded, so it filled `status`.
        let device = unsafe { status.assume_init() }.st_rdev;
        Ok((libc::major(device), libc::minor(device)))
    }

    /// The GPU's clock.
    pub fn gpu_time_ns(&self) -> Result<u64> {
        let time = self.call(
            "reading the GPU's clock",
            asahi::GET_TIME,
            asahi::GetTime::default(),
        )?;
        Ok(time.gpu_timestamp)
    }

    /// Makes a call whose argument holds no address of ours.
    pub(crate) fn call<T: FromBytes + IntoBytes>(
        &self,
        call: &'static str,
        request: Request,
        argument: T,
    ) -> Result<T> {
        // SAFETY: this crate passes only address-free structures here.
        unsafe { ioctl(self.fd.as_fd(), call, request, argument) }
    }
}

impl AsFd for RenderNode {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.fd.as_fd()
    }
}

fn driver_name(fd: BorrowedFd<'_>) -> Result<String> {
    let mut name = [0u8; 32];
    let query = drm::Version {
        name_len: name.len() as u64,
        name: user_address(&raw mut name),
        ..Default::default()
    };
    // SAFETY: `name` has the stated length, and the other lengths are zero.
    let version = unsafe { ioctl(fd, "reading the driver's name", drm::VERSION, query) }?;
    Ok(String::from_utf8_lossy(&name[..name.len().min(version.name_len as usize)]).into_owned())
}

fn global_params(fd: BorrowedFd<'_>) -> Result<ParamsGlobal> {
    let mut params = ParamsGlobal::default();
    let query = asahi::GetParams {
        pointer: user_address(&raw mut params),
        size: size_of_val(&params) as u64,
        ..Default::default()
    };
    // SAFETY: `params` has the stated size and takes any bytes.
    unsafe { ioctl(fd, "reading the GPU's parameters", asahi::GET_PARAMS, query) }?;
    Ok(params)
}
