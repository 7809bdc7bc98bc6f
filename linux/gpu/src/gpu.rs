// SPDX-License-Identifier: GPL-2.0 OR MIT
//! What the ioctls, the interrupts and the timer share. It outlasts the device if a file is open.

use kernel::bindings;
use kernel::device::Device;
use kernel::prelude::*;
use kernel::sync::aref::ARef;
use kernel::sync::{Arc, Mutex, new_mutex};
use kernel::time::{Delta, Instant, Monotonic, msecs_to_jiffies};
use kernel::types::Opaque;
use russet_ioctl::{Driver, Errno, Host};
use russet_kernel::Platform;
use russet_uapi::Chip;
use russet_uapi::asahi::ParamsGlobal;

use crate::board::Board;
use crate::front::Front;
use crate::{crash, drm, glue, module_parameters};

/// How long a lost interrupt can hold up a fence, and how seldom failures are logged.
const TICK_MS: u32 = 1000;

pub(crate) struct Linux;

impl Host for Linux {
    type Bus = Board;
    type Buffer = drm::Buffer;
    type Fence = drm::Fence;
    type Wait = drm::Wait;
}

#[pin_data]
pub(crate) struct Gpu {
    pub(crate) device: ARef<Device>,
    pub(crate) params: ParamsGlobal,
    /// `None` once the device has gone.
    #[pin]
    state: Mutex<Option<KBox<State>>>,
    #[pin]
    tick: Opaque<bindings::delayed_work>,
}

// SAFETY: the work item has its own locking, and the rest is constant or under the mutex.
unsafe impl Send for Gpu {}
// SAFETY: as for `Send`.
unsafe impl Sync for Gpu {}

pub(crate) struct State {
    pub(crate) driver: Driver<Linux>,
    pub(crate) front: Arc<dyn Front>,
    last_watchdog: Instant<Monotonic>,
    last_complaint: Option<Instant<Monotonic>>,
    crash_is_saved: bool,
}

impl Gpu {
    #[inline(never)]
    pub(crate) fn new(device: &Device, chip: Chip, state: KBox<State>) -> Result<Arc<Self>> {
        let gpu = pin_init!(Self {
            device: device.into(),
            params: chip.params(),
            state <- new_mutex!(Some(state)),
            // SAFETY: the work item is pinned, and `stop` ends it.
            tick <- Opaque::ffi_init(|work| unsafe { glue::russet_init_delayed_work(work, Some(tick)) }),
        });
        Arc::pin_init(gpu, GFP_KERNEL)
    }

    pub(crate) fn with_state<T>(
        &self,
        work: impl FnOnce(&mut State) -> russet_ioctl::Result<T>,
    ) -> russet_ioctl::Result<T> {
        let mut guard = self.state.lock();
        let state = guard.as_deref_mut().ok_or(Errno::NODEV)?;
        let result = work(state);
        state.report(&self.device);
        result
    }

    /// Answers the firmware, signals fences and starts jobs.
    pub(crate) fn service(&self) {
        _ = self.with_state(|state| {
            let patience = Delta::from_millis(module_parameters::watchdog_ms.value().into());
            if state.last_watchdog.elapsed() < patience {
                state.driver.service();
            } else {
                state.driver.watchdog();
                state.last_watchdog = Instant::now();
            }
            Ok(())
        });
    }

    /// Has [`Self::service`] run soon, and regularly from then on. It does not sleep.
    pub(crate) fn wake(&self) {
        let (cpu, work) = (
            bindings::wq_misc_consts_WORK_CPU_UNBOUND as c_int,
            self.tick.get(),
        );
        // SAFETY: the work item is initialised. Once it is disabled, this does nothing.
        unsafe { bindings::mod_delayed_work_on(cpu, bindings::system_dfl_wq, work, 0) };
    }

    /// Stops the firmware, fails the open fences and frees all but clients' own buffers.
    pub(crate) fn stop(&self) {
        // SAFETY: the work item is initialised, and we do not hold the lock that it takes.
        unsafe { bindings::disable_delayed_work_sync(self.tick.get()) };
        if let Some(state) = self.state.lock().take() {
            state.front.halt();
        }
    }
}

unsafe extern "C" fn tick(work: *mut bindings::work_struct) {
    // A `delayed_work` starts with its `work_struct`.
    let work = work.cast::<bindings::delayed_work>();
    // SAFETY: the item is a `Gpu`'s, which waits for it before it goes.
    let gpu = unsafe { &*kernel::container_of!(work.cast::<Opaque<_>>(), Gpu, tick) };
    gpu.service();
    let (cpu, delay) = (
        bindings::wq_misc_consts_WORK_CPU_UNBOUND as c_int,
        msecs_to_jiffies(TICK_MS),
    );
    // SAFETY: as in `wake`. An earlier wake stands.
    unsafe { bindings::queue_delayed_work_on(cpu, bindings::system_dfl_wq, work, delay) };
}

impl State {
    pub(crate) fn boot(
        device: &Device,
        front: Arc<dyn Front>,
        platform: &Platform,
    ) -> russet_kernel::Result<KBox<Self>> {
        let mut state = Self::new(device, front, platform)?;
        state.driver.start()?;
        Ok(state)
    }

    /// Its frame holds copies of the core, and has to be off the stack before the start.
    #[inline(never)]
    fn new(
        device: &Device,
        front: Arc<dyn Front>,
        platform: &Platform,
    ) -> russet_kernel::Result<KBox<Self>> {
        let place = KBox::new_uninit(GFP_KERNEL).map_err(|_| russet_kernel::Error::NoMemory)?;
        let core = russet_kernel::Device::new(Board::new(device, front.clone()), *platform)?;
        Ok(place.write(Self {
            driver: Driver::new(core),
            front,
            last_watchdog: Instant::now(),
            last_complaint: None,
            crash_is_saved: false,
        }))
    }

    fn report(&mut self, device: &Device) {
        if let Some(log) = self.driver.crash_log().filter(|_| !self.crash_is_saved) {
            self.crash_is_saved = true;
            crash::save(device, log);
        }
        let Some(error) = self.driver.take_failure() else {
            return;
        };
        let is_recent = |at: Instant<_>| at.elapsed() < Delta::from_millis(TICK_MS.into());
        if matches!(error, russet_kernel::Error::TimedOut(_)) {
            dev_err!(device, "{}\n", format_args!("{error}"));
        } else if !self.last_complaint.is_some_and(is_recent) {
            self.last_complaint = Some(Instant::now());
            dev_info!(device, "a command failed: {}\n", format_args!("{error}"));
        }
    }
}
