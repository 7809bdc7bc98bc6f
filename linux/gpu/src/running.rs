// SPDX-License-Identifier: GPL-2.0 OR MIT
//! A GPU from its probe to its removal, for either front end.

use core::marker::PhantomData;

use kernel::bindings;
use kernel::device::Device;
use kernel::error::to_result;
use kernel::prelude::*;
use kernel::sync::Arc;
use russet_kernel::Platform;

use crate::drm;
use crate::front::Front;
use crate::gpu::{Gpu, State};

/// `'a` is the time for which the front end's registers are mapped.
pub(crate) struct Running<'a> {
    gpu: Arc<Gpu>,
    node: Option<drm::Node>,
    interrupts: KVec<u32>,
    front: PhantomData<&'a ()>,
}

impl<'a> Running<'a> {
    /// Boots the firmware and registers the render node.
    ///
    /// # Safety
    /// The result must be dropped within `'a`, and not leaked.
    pub(crate) unsafe fn start(
        device: &Device,
        front: Arc<dyn Front + 'a>,
        platform: &Platform,
        interrupts: &[u32],
    ) -> Result<Self> {
        // SAFETY: only the `Gpu`'s state keeps the front end, and our drop takes that away.
        let front: Arc<dyn Front> = unsafe { core::mem::transmute(front) };
        let chip = platform.chip.uapi();
        let state = State::boot(device, front, platform).map_err(|error| {
            dev_err!(
                device,
                "cannot start the firmware: {}\n",
                format_args!("{error}")
            );
            Error::from_errno(-error.errno())
        })?;
        let mut running = Self {
            gpu: Gpu::new(device, chip, state)?,
            node: None,
            interrupts: KVec::new(),
            front: PhantomData,
        };
        for &interrupt in interrupts {
            running.listen(interrupt)?;
        }
        running.gpu.wake();
        running.node = Some(drm::Node::register(running.gpu.clone())?);
        let firmware = platform.chip.firmware_build();
        dev_info!(device, "{}, firmware {}\n", chip.name(), firmware);
        Ok(running)
    }

    fn listen(&mut self, interrupt: u32) -> Result {
        self.interrupts.reserve(1, GFP_KERNEL)?;
        // A Mac's line stays high until the mailbox is empty.
        let (flags, name) = (
            bindings::IRQF_ONESHOT as c_ulong,
            c"russet_gpu".as_char_ptr(),
        );
        // SAFETY: the handler is freed before the `Gpu` that it gets.
        to_result(unsafe {
            bindings::request_threaded_irq(
                interrupt,
                None,
                Some(handle),
                flags,
                name,
                self.cookie(),
            )
        })?;
        Ok(self.interrupts.push_within_capacity(interrupt)?)
    }

    fn cookie(&self) -> *mut c_void {
        Arc::as_ptr(&self.gpu).cast_mut().cast()
    }
}

impl Drop for Running<'_> {
    fn drop(&mut self) {
        for &interrupt in &self.interrupts {
            // SAFETY: `listen` requested it with this cookie.
            unsafe { bindings::free_irq(interrupt, self.cookie()) };
        }
        // First, so that whoever waits for a fence inside an ioctl comes out.
        self.gpu.stop();
        self.node = None;
    }
}

unsafe extern "C" fn handle(_: c_int, cookie: *mut c_void) -> bindings::irqreturn_t {
    // SAFETY: `listen` gave a `Gpu` that outlasts the handler.
    unsafe { &*cookie.cast::<Gpu>() }.service();
    bindings::irqreturn::IRQ_HANDLED
}
