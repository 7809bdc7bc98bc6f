//! One command while it runs: what front ends and units need of the GPU.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use russet_engine::{Engine, Executable};
use russet_lanes::{Builder, Stage, Trap, Unary};
use russet_layout::Generation;
use russet_memory::{AddressSpace, GpuVa};

use crate::compute::{self, Grid};
use crate::fault::{Fault, Unit};
use crate::gpu::Gpu;
use crate::inspect::Log;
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
    /// Present if the command is inspected.
    pub log: Option<Box<Mutex<Log>>>,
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
            log: None,
            started: Instant::now(),
        }
    }

    /// Calls `hook` if the command is inspected.
    #[inline(always)]
    pub fn inspect<T>(&self, hook: impl FnOnce(&mut Log) -> T) -> Option<T> {
        #[cold]
        #[inline(never)]
        fn call<T>(log: &Mutex<Log>, hook: impl FnOnce(&mut Log) -> T) -> T {
            hook(&mut lock(log))
        }
        self.log.as_ref().map(|log| call(log, hook))
    }

    pub fn generation(&self) -> Generation {
        if self.gpu.config.chip.is_apple9() {
            Generation::Apple9
        } else {
            Generation::G13
        }
    }

    /// The fragment shader at `entry`, in a form that reports each instruction and each write.
    pub fn traced_shader(&self, entry: GpuVa) -> Shader {
        let front_end = &self.gpu.front_end;
        let program = front_end.lift(Builder::traced(), self.memory, entry, Stage::Fragment);
        let executable = Executable::new(program, Engine::Reference, None);
        Shader::uncached(self.memory, entry, executable)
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
            let mut program = front_end.lift(Builder::new(), self.memory, entry, stage);
            if config.floor_rounds_up {
                program.replace(Unary::FFloor, Unary::FCeil);
            }
            Executable::new(program, config.engine.unwrap_or_default(), config.host_isa)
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
        self.inspect(|log| {
            let ([x, y, z], [width, height, depth]) = (grid.threads, grid.group);
            log.work().summary =
                format!("{x}x{y}x{z} threads in groups of {width}x{height}x{depth}");
            log.note_shader(self, Unit::Shader(Stage::Compute), launch);
        });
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
        let (instruction, _) = self.gpu.front_end.disassemble(self.memory, trap.at);
        Fault::in_shader(unit, trap, instruction)
    }

    pub fn warn_of(&self, unit: Unit, trap: Trap) {
        if lock(&self.gpu.report).is_news(unit, trap.at.0) {
            self.warn(self.describe(unit, trap));
        }
    }
}
