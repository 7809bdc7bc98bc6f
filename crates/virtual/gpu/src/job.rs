//! One command while it runs: what front ends and units need of the GPU.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use russet_engine::Executable;
use russet_lanes::{Stage, Trap};
use russet_memory::{AddressSpace, GpuVa};

use crate::compute::{self, Grid};
use crate::fault::{Fault, Unit};
use crate::gpu::Gpu;
use crate::pool::lock;
use crate::shader::{Core, Launch, SamplerHeap, Shader};

pub struct Job<'a> {
    pub gpu: &'a Gpu,
    pub memory: &'a AddressSpace,
    /// What the stream's 32-bit shader addresses are relative to.
    pub usc_base: GpuVa,
    pub sampler_heap: SamplerHeap,
    /// No other job of this process has the same.
    pub serial: u64,
    started: Instant,
}

impl<'a> Job<'a> {
    pub fn new(
        gpu: &'a Gpu,
        memory: &'a AddressSpace,
        usc_base: GpuVa,
        sampler_heap: SamplerHeap,
    ) -> Self {
        static NEXT_SERIAL: AtomicU64 = AtomicU64::new(1);
        let serial = NEXT_SERIAL.fetch_add(1, Ordering::Relaxed);
        Self {
            gpu,
            memory,
            usc_base,
            sampler_heap,
            serial,
            started: Instant::now(),
        }
    }

    /// The compiled form of the code at `entry`.
    pub fn shader(&self, entry: GpuVa, stage: Stage) -> Shader {
        let Gpu {
            config,
            front_end,
            shaders,
            ..
        } = self.gpu;
        shaders.get(self.memory, self.serial, entry, stage, || {
            Executable::new(
                front_end.lift(self.memory, entry, stage),
                config.engine.unwrap_or_default(),
                config.host_isa,
            )
        })
    }

    /// Runs the code at `entry` on one lane, to fill the launch's uniforms and descriptors.
    pub fn run_preamble(&self, entry: GpuVa, launch: &mut Launch) -> Result<(), Fault> {
        let main = std::mem::replace(&mut launch.shader, self.shader(entry, Stage::Preamble));
        launch.tables = Core::new(self).run_preamble(launch)?;
        launch.shader = main;
        Ok(())
    }

    /// Runs a compute shader over the grid, to its end. `at` is the stream block that asks.
    pub fn dispatch(&self, at: GpuVa, launch: &Launch, grid: Grid) -> Result<(), Fault> {
        lock(&self.gpu.report).statistics.dispatches += 1;
        compute::dispatch(self, at, launch, grid)
    }

    pub fn texture_options(&self) -> russet_texture::Options {
        russet_texture::Options {
            soft_faults: self.gpu.config.lenient,
            ..Default::default()
        }
    }

    pub fn check_time(&self, unit: Unit, at: GpuVa) -> Result<(), Fault> {
        let limit = self.gpu.config.time_limit;
        match self.started.elapsed() > limit {
            true => Err(Fault::rule(
                unit,
                at,
                format!("is still running after {limit:?}, the limit for one command"),
            )),
            false => Ok(()),
        }
    }

    pub fn warn(&self, warning: Fault) {
        lock(&self.gpu.report).warn(warning);
    }

    /// A mistake that silicon would let pass: a fault, or a warning when running leniently.
    pub fn hazard(&self, fault: Fault) -> Result<(), Fault> {
        if !self.gpu.config.lenient {
            return Err(fault);
        }
        self.warn(fault);
        Ok(())
    }

    /// Names the instruction behind a trap.
    pub fn describe(&self, unit: Unit, trap: Trap) -> Fault {
        let instruction = self.gpu.front_end.disassemble(self.memory, trap.at);
        Fault::in_shader(unit, trap, instruction)
    }

    pub fn warn_of(&self, unit: Unit, trap: Trap) {
        if lock(&self.gpu.report).is_news(unit, trap.at.0) {
            self.warn(self.describe(unit, trap));
        }
    }
}
