//! What the GPU has done. The counts live in a file that every process of a run maps, so they add
//! up across processes and outlast one that is killed.

use std::fs::File;
use std::io;
use std::path::Path;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};

use rustix::mm::{MapFlags, ProtFlags};

use crate::settings;

macro_rules! counters {
    ($($(#[$doc:meta])* $name:ident,)*) => {
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        pub struct Totals {
            $($(#[$doc])* pub $name: u64,)*
        }

        #[derive(Default)]
        #[repr(C)]
        pub struct Counters {
            $($name: AtomicU64,)*
        }

        impl Totals {
            pub fn named(&self) -> impl Iterator<Item = (&'static str, u64)> {
                [$((stringify!($name), self.$name)),*].into_iter()
            }
        }

        impl Counters {
            pub fn totals(&self) -> Totals {
                Totals { $($name: self.$name.load(Ordering::Relaxed),)* }
            }

            pub(crate) fn add(&self, more: Totals) {
                $(self.$name.fetch_add(more.$name, Ordering::Relaxed);)*
            }
        }
    };
}

counters! {
    submissions,
    renders,
    dispatches,
    partial_renders,
    /// Counted once for each SIMD group that executes them.
    instructions,
    faults,
    warnings,
    /// Processes that could not add their submissions to the capture.
    capture_failures,
    /// The instructions of draws' vertex and fragment shaders.
    draw_instructions,
    /// Those among them that interpolate, export, pack, access the tile or wait.
    interface_instructions,
}

impl Counters {
    /// Makes the file, with every count zero.
    pub fn create(path: &Path) -> io::Result<&'static Self> {
        std::fs::write(path, [0; size_of::<Self>()])?;
        Self::open(path)
    }

    fn open(path: &Path) -> io::Result<&'static Self> {
        let file = File::options().read(true).write(true).open(path)?;
        if file.metadata()?.len() != size_of::<Self>() as u64 {
            return Err(io::ErrorKind::InvalidData.into());
        }
        let protection = ProtFlags::READ | ProtFlags::WRITE;
        // SAFETY: the kernel chooses the address, so nothing is overwritten.
        let base = unsafe {
            rustix::mm::mmap(
                std::ptr::null_mut(),
                size_of::<Self>(),
                protection,
                MapFlags::SHARED,
                &file,
                0,
            )?
        };
        // SAFETY: the mapping is aligned, large enough and never unmapped, and holds only atomics.
        Ok(unsafe { &*base.cast() })
    }

    /// The run's counters, or this process's own if it has no file or may not open it.
    pub(crate) fn current() -> &'static Self {
        static CURRENT: OnceLock<&'static Counters> = OnceLock::new();
        let shared = || Self::open(settings::current().ok()?.counters.as_deref()?).ok();
        CURRENT.get_or_init(|| shared().unwrap_or_else(|| Box::leak(Box::default())))
    }
}

/// What the GPU has done so far.
pub fn totals() -> Totals {
    Counters::current().totals()
}
