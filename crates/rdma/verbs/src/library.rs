//! Loads a verbs library. It is never unloaded, since providers keep threads and handlers.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::path::Path;
use std::sync::Arc;

use crate::abi::{Context, Cq, DeviceAttr, Gid, Mr, Pd, PortAttr, Qp, QpAttr, QpInitAttr};
use crate::{Device, Error};

type RegisterDmaBuf = unsafe extern "C" fn(*mut Pd, u64, usize, u64, c_int, c_int) -> *mut Mr;

macro_rules! library {
    ($($name:ident: fn($($argument:ty),*) $(-> $result:ty)?;)*) => {
        pub struct Library {
            $(pub(crate) $name: unsafe extern "C" fn($($argument),*) $(-> $result)?,)*
            pub(crate) ibv_reg_dmabuf_mr: Option<RegisterDmaBuf>,
        }

        impl Library {
            /// # Safety
            /// The library must implement the verbs interface.
            unsafe fn resolve(library: &libloading::Library) -> Result<Self, libloading::Error> {
                // SAFETY: each type is that of the function in `verbs.h`.
                unsafe {
                    Ok(Self {
                        $($name: *library.get(stringify!($name))?,)*
                        ibv_reg_dmabuf_mr: library.get("ibv_reg_dmabuf_mr").ok().map(|symbol| *symbol),
                    })
                }
            }
        }
    };
}

library! {
    ibv_get_device_list: fn(*mut c_int) -> *mut *mut c_void;
    ibv_free_device_list: fn(*mut *mut c_void);
    ibv_get_device_name: fn(*mut c_void) -> *const c_char;
    ibv_open_device: fn(*mut c_void) -> *mut Context;
    ibv_close_device: fn(*mut Context) -> c_int;
    ibv_query_device: fn(*mut Context, *mut DeviceAttr) -> c_int;
    ibv_query_port: fn(*mut Context, u8, *mut PortAttr) -> c_int;
    ibv_query_gid: fn(*mut Context, u8, c_int, *mut Gid) -> c_int;
    ibv_alloc_pd: fn(*mut Context) -> *mut Pd;
    ibv_reg_mr: fn(*mut Pd, *mut c_void, usize, c_int) -> *mut Mr;
    ibv_dereg_mr: fn(*mut Mr) -> c_int;
    ibv_create_cq: fn(*mut Context, c_int, *mut c_void, *mut c_void, c_int) -> *mut Cq;
    ibv_destroy_cq: fn(*mut Cq) -> c_int;
    ibv_create_qp: fn(*mut Pd, *mut QpInitAttr) -> *mut Qp;
    ibv_modify_qp: fn(*mut Qp, *mut QpAttr, c_int) -> c_int;
    ibv_query_qp: fn(*mut Qp, *mut QpAttr, c_int, *mut QpInitAttr) -> c_int;
    ibv_destroy_qp: fn(*mut Qp) -> c_int;
}

impl Library {
    /// The platform's own library. Apple's exists only in the dyld cache, not as a file.
    pub const SYSTEM: &str = if cfg!(target_os = "macos") {
        "/usr/lib/librdma.dylib"
    } else {
        "libibverbs.so.1"
    };

    /// Loads a library, which is trusted as much as the program itself.
    pub fn load(path: &Path) -> Result<Arc<Self>, Error> {
        let failed = |error: libloading::Error| Error::Load {
            path: path.display().to_string(),
            cause: std::error::Error::source(&error).map_or(error.to_string(), ToString::to_string),
        };
        // SAFETY: verbs libraries have no preconditions for being loaded.
        let library = unsafe { libloading::Library::new(path) }.map_err(failed)?;
        // SAFETY: a library with all of these names is a verbs library.
        let resolved = unsafe { Self::resolve(&library) }.map_err(failed)?;
        std::mem::forget(library);
        Ok(Arc::new(resolved))
    }

    /// Whether `ibv_reg_dmabuf_mr` is exported, which does not mean that it works.
    pub fn exports_dma_buf(&self) -> bool {
        self.ibv_reg_dmabuf_mr.is_some()
    }

    /// The names of the devices: at least one.
    pub fn device_names(&self) -> Result<Vec<String>, Error> {
        self.with_devices(|devices| Ok(devices.into_iter().map(|(name, _)| name).collect()))
    }

    pub fn open(self: &Arc<Self>, name: &str) -> Result<Device, Error> {
        self.with_devices(
            |devices| match devices.iter().find(|device| device.0 == name) {
                // SAFETY: the entry is valid while the list is.
                Some(&(_, entry)) => unsafe { Device::open(self.clone(), name, entry) },
                None => Err(Error::UnknownDevice {
                    name: name.into(),
                    present: devices.into_iter().map(|(name, _)| name).collect(),
                }),
            },
        )
    }

    fn with_devices<T>(
        &self,
        visit: impl FnOnce(Vec<(String, *mut c_void)>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let mut count = 0;
        // SAFETY: `count` is writable.
        let list = unsafe { (self.ibv_get_device_list)(&mut count) };
        if list.is_null() {
            return Err(Error::NoDevice);
        }
        let named = |index| {
            // SAFETY: the list has `count` entries, each with a terminated name.
            unsafe {
                let entry = *list.offset(index);
                (
                    CStr::from_ptr((self.ibv_get_device_name)(entry))
                        .to_string_lossy()
                        .into_owned(),
                    entry,
                )
            }
        };
        let result = match count {
            ..=0 => Err(Error::NoDevice),
            _ => visit((0..count as isize).map(named).collect()),
        };
        // SAFETY: nothing refers to the list any more; open devices outlive it by contract.
        unsafe { (self.ibv_free_device_list)(list) };
        result
    }
}
