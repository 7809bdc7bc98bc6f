//! All that the two chips do in different ways.

use russet_firmware_abi::channel::Engine;
use russet_firmware_abi::pool::Pool;
use russet_firmware_abi::uat::Reserved;
use russet_firmware_abi::{compute, render};
use russet_uapi::asahi::{CmdCompute, CmdRender};

use crate::a18pro::A18Pro;
use crate::device::queue::{HardwareQueue, Witness};
use crate::device::writer::{Stage, Writer};
use crate::initdata::Initdata;
use crate::m4::M4;
use crate::memory::{FirmwareMemory, Holder, Object};
use crate::{Bus, Chip, Platform, Result};

pub fn of(chip: Chip) -> &'static dyn Backend {
    match chip {
        Chip::M4 => &M4,
        Chip::A18Pro => &A18Pro,
    }
}

/// What a hardware queue's record names besides its own cursors and ring.
#[derive(Clone, Copy)]
pub struct Links {
    pub holder: Holder,
    pub engine: Engine,
    pub job_list: u64,
    pub scheduler: u64,
}

pub trait Backend: Sync {
    /// Takes stopped firmware to where it reads its control ring.
    fn start(
        &self,
        bus: &dyn Bus,
        memory: &mut FirmwareMemory,
        platform: &Platform,
    ) -> Result<Initdata>;

    /// The firmware has stopped, and its top table is empty again.
    fn forget_tables(&self, _: &dyn Bus, _: &Reserved) {}

    /// Adds what the chip wants in and around a new pool.
    fn complete_pool(
        &self,
        _: &dyn Bus,
        _: &Initdata,
        _context: u32,
        pool: Pool,
        _counter: Object,
    ) -> Pool {
        pool
    }

    /// The doorbell for a pool's registration has been rung.
    fn pool_registered(&self, _: &dyn Bus, _: &mut Initdata) -> Result<()> {
        Ok(())
    }

    fn priority(&self, engine: Engine) -> u8;

    fn channel(&self, engine: Engine) -> usize {
        engine.channel(self.priority(engine))
    }

    /// Gives a queue that has its number, cursors and ring whatever else it needs.
    fn open_queue(
        &self,
        bus: &dyn Bus,
        memory: &mut FirmwareMemory,
        queue: &mut HardwareQueue,
        links: Links,
    ) -> Result<()>;

    fn put_auxiliary_framebuffer(&self, bus: &dyn Bus, at: Object) -> Result<()>;

    fn check_compute(&self, _: &CmdCompute, _usc_base: u64) -> Result<()> {
        Ok(())
    }

    /// Writes and publishes a command, to run after the queue's latest.
    fn compute(
        &self,
        writer: &mut Writer,
        stage: Stage,
        command: &CmdCompute,
        resources: &compute::Resources,
    ) -> Witness;

    /// The same for the tiling and fragment stages of a render.
    fn render(
        &self,
        writer: &mut Writer,
        stages: [Stage; 2],
        command: &CmdRender,
        resources: &render::Resources,
    ) -> Witness;
}
