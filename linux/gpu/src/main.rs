// SPDX-License-Identifier: GPL-2.0 OR MIT
//! A DRM driver for the GPUs of Apple's M4 and A18 Pro, with the Asahi interface.
//!
//! This crate is the part that knows Linux. `russet_kernel` talks to the firmware, and
//! `russet_ioctl` serves the calls.

mod board;
mod crash;
mod drm;
mod front;
mod glue;
mod gpu;
mod memory;
mod running;

use kernel::driver::Registration;
use kernel::prelude::*;

module! {
    type: Module,
    name: "russet_gpu",
    description: "Apple M4 and A18 Pro GPU",
    license: "Dual MIT/GPL",
    params: {
        watchdog_ms: u32 {
            default: 60000,
            description: "The GPU is given up if it has work and finishes none for this long",
        },
    },
}

/// The fields are dropped in this order.
#[pin_data]
struct Module {
    #[pin]
    _pci: Registration<kernel::pci::Adapter<front::pci::Driver>>,
    #[pin]
    _platform: front::PlatformRegistration,
    #[pin]
    _ledger: memory::ledger::Files,
    _unload: Unload,
}

struct Unload;

impl Drop for Unload {
    fn drop(&mut self) {
        memory::ledger::report_leaks();
        // SAFETY: we may sleep. Readers of a fence's callbacks hold the RCU lock, and no fence of
        // ours still names them.
        unsafe { kernel::bindings::synchronize_rcu() };
    }
}

impl kernel::InPlaceModule for Module {
    fn init(module: &'static ThisModule) -> impl PinInit<Self, Error> {
        let name = <Self as kernel::ModuleMetadata>::NAME;
        try_pin_init!(Self {
            _unload: Unload,
            _ledger <- memory::ledger::files(name),
            _pci <- Registration::new(name, module),
            _platform <- front::register_platform(name, module),
        })
    }
}
