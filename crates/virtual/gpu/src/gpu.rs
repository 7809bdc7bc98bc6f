//! The GPU as its kernel sees it: it runs commands, and keeps compiled shaders and threads between them.

use std::sync::{Mutex, PoisonError};

use fearless_simd::Level;
use russet_engine::{Group, HostIsa};
use russet_lanes::{Stage, Uniforms};
use russet_memory::{AddressSpace, GpuVa};
use russet_uapi::asahi::{CmdCompute, CmdRender};

use crate::apple9::Apple9;
use crate::compute::{Grid, Workgroup};
use crate::config::Config;
use crate::fault::Fault;
use crate::front_end::FrontEnd;
use crate::g13::G13;
use crate::inspect::Log;
use crate::job::Job;
use crate::pool::{Pool, Spares, lock};
use crate::render;
use crate::report::{Report, Statistics};
use crate::shader::{Launch, SamplerHeap, ShaderCache};

/// Compute code to run with no stream and no launch program.
#[derive(Clone, Debug)]
pub struct Kernel<'a> {
    pub code: GpuVa,
    /// The first uniform registers; the rest are zero.
    pub uniforms: &'a [u32],
    pub grid: Grid,
    pub threadgroup_bytes: usize,
    /// For each thread.
    pub private_bytes: usize,
}

/// Any number of threads may run commands at once.
pub struct Gpu {
    pub(crate) config: Config,
    pub(crate) front_end: Box<dyn FrontEnd>,
    pub(crate) simd_level: Level,
    pub(crate) pool: Pool,
    pub(crate) shaders: ShaderCache,
    pub(crate) groups: Spares<Group>,
    pub(crate) workgroups: Spares<Workgroup>,
    pub(crate) render_scratch: render::Scratch,
    pub(crate) report: Mutex<Report>,
}

impl Gpu {
    pub fn new(config: Config) -> Self {
        Self {
            front_end: if config.chip.is_apple9() {
                Box::new(Apple9::default())
            } else {
                Box::new(G13)
            },
            simd_level: HostIsa::simd_level(config.host_isa),
            pool: Pool::new(config.inspector.as_ref().map_or(config.threads, |_| 1)),
            shaders: ShaderCache::default(),
            groups: Spares::default(),
            workgroups: Spares::default(),
            render_scratch: render::Scratch::default(),
            report: Mutex::default(),
            config,
        }
    }

    pub fn config(&self) -> &Config {
        &self.config
    }

    /// Runs a stream of dispatches to its end. `usc_base` is the queue's. Timestamps are left to the caller.
    pub fn compute(
        &self,
        memory: &AddressSpace,
        usc_base: GpuVa,
        command: &CmdCompute,
    ) -> Result<(), Fault> {
        let samplers = SamplerHeap {
            address: GpuVa(command.sampler_heap),
            count: command.sampler_count,
        };
        self.run(Job::new(self, memory, usc_base, samplers), command, |job| {
            self.front_end
                .run_dispatches(job, GpuVa(command.cdm_ctrl_stream_base))
        })
    }

    /// Runs a render pass to its end. `usc_base` is the queue's. Timestamps are left to the caller.
    pub fn render(
        &self,
        memory: &AddressSpace,
        usc_base: GpuVa,
        command: &CmdRender,
    ) -> Result<(), Fault> {
        self.render_in(memory, usc_base, command, None)
    }

    /// Like [`Self::render`], with a vertex buffer that grows only as its kernel allows.
    pub fn render_in(
        &self,
        memory: &AddressSpace,
        usc_base: GpuVa,
        command: &CmdRender,
        vertex_memory: Option<render::VertexMemory>,
    ) -> Result<(), Fault> {
        lock(&self.report).statistics.renders += 1;
        let samplers = SamplerHeap {
            address: GpuVa(command.sampler_heap),
            count: command.sampler_count.into(),
        };
        self.run(Job::new(self, memory, usc_base, samplers), command, |job| {
            render::run(job, command, vertex_memory)
        })
    }

    pub fn execute(&self, memory: &AddressSpace, kernel: &Kernel) -> Result<(), Fault> {
        self.run(
            Job::new(self, memory, GpuVa(0), SamplerHeap::default()),
            kernel,
            |job| {
                let launch = Launch {
                    threadgroup_bytes: kernel.threadgroup_bytes,
                    private_bytes: kernel.private_bytes,
                    ..Launch::new(
                        job.shader(kernel.code, Stage::Compute),
                        Box::new(Uniforms::new(kernel.uniforms)),
                    )
                };
                job.dispatch(kernel.code, &launch, kernel.grid)
            },
        )
    }

    /// What has been done since the last call.
    pub fn take_statistics(&self) -> Statistics {
        std::mem::take(&mut lock(&self.report).statistics)
    }

    /// The warnings that are new since the last call.
    pub fn take_warnings(&self) -> Vec<Fault> {
        std::mem::take(&mut lock(&self.report).warnings)
    }

    fn run(
        &self,
        mut job: Job,
        command: &dyn std::fmt::Debug,
        work: impl FnOnce(&Job) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        if self.config.engine.is_none() {
            return Ok(());
        }
        let inspector = self.config.inspector.as_ref();
        job.log = inspector.map(|inspector| Box::new(Log::new(command, inspector.pixel()).into()));
        let result = work(&job).inspect_err(|_| lock(&self.report).statistics.faults += 1);
        if let (Some(inspector), Some(log)) = (inspector, job.log) {
            let log = log.into_inner().unwrap_or_else(PoisonError::into_inner);
            inspector.inspected(log.finish(job.memory, result.as_ref().err()), job.memory);
        }
        result
    }
}
