//! A shader core: the state with which one thread runs SIMD groups.

use std::rc::Rc;

use russet_engine::{Context, Executable, Group, Outcome};
use russet_lanes::{Host, LaneMask, Lanes, Stage, SystemValue};
use russet_texture::TextureUnit;
use rustc_hash::FxHashMap;

use super::{DescriptorTables, Launch, TextureHost, Variant};
use crate::fault::{Fault, Unit};
use crate::inspect::run_watched;
use crate::job::Job;
use crate::pool::{Lent, lock};

/// The command's time limit is checked this often.
const INSTRUCTIONS_PER_CHECK: u64 = 1 << 20;

/// Lives for one dispatch, wave or render: its texture unit must not outlive writes to metadata.
pub struct Core<'a> {
    job: &'a Job<'a>,
    pub group: Lent<'a, Group>,
    pub textures: TextureUnit<'a>,
    pub instructions: InstructionCount,
    /// By the address of a launch that outlives the core.
    variants: FxHashMap<*const Launch, Option<Rc<Variant<'a>>>>,
}

pub struct InstructionCount {
    total: u64,
    of_draws: u64,
    interface: u64,
    next_check: u64,
}

impl<'a> Core<'a> {
    pub fn new(job: &'a Job<'a>) -> Self {
        Self {
            job,
            group: job.gpu.groups.lend(),
            textures: TextureUnit::new(job.memory, job.generation(), job.texture_options()),
            instructions: InstructionCount {
                total: 0,
                of_draws: 0,
                interface: 0,
                next_check: INSTRUCTIONS_PER_CHECK,
            },
            variants: FxHashMap::default(),
        }
    }

    /// The faster form of the launch's shader, if it has one yet. Call it once for each group.
    #[inline]
    pub fn variant(&mut self, run: &Run<'a>) -> Option<Rc<Variant<'a>>> {
        let variants = run.launch.shader.variants();
        if !variants.are_due() || self.job.log.is_some() {
            return None;
        }
        let choose = || variants.choose(run, &mut self.textures).map(Rc::new);
        self.variants
            .entry(run.launch)
            .or_insert_with(choose)
            .clone()
    }

    /// Runs the launch's shader on one lane, and gives the descriptors that it leaves bound.
    pub fn run_preamble(&mut self, launch: &Launch) -> Result<DescriptorTables, Fault> {
        let run = Run::new(self.job, Unit::Shader(Stage::Preamble), launch);
        let mut descriptors = launch.tables.clone();
        run.start(&mut self.group, 1, |_, lanes| *lanes = Lanes::ZERO);
        let mut host = TextureHost::new(run, &mut self.textures);
        host.rebound = Some(&mut descriptors);
        run.finish(
            &mut self.group,
            &mut run.context(),
            &mut host,
            &mut self.instructions,
        )?;
        Ok(descriptors)
    }

    /// Runs a group that has neither tile nor threadgroup memory.
    #[inline]
    pub fn run_group(
        &mut self,
        run: Run,
        threads: LaneMask,
        input: impl FnMut(SystemValue, &mut Lanes),
    ) -> Result<(), Fault> {
        run.start(&mut self.group, threads, input);
        let mut host = TextureHost::new(run, &mut self.textures);
        run.finish(
            &mut self.group,
            &mut run.context(),
            &mut host,
            &mut self.instructions,
        )
    }
}

impl Drop for Core<'_> {
    fn drop(&mut self) {
        let statistics = &mut lock(&self.job.gpu.report).statistics;
        statistics.instructions += self.instructions.total;
        statistics.draw_instructions += self.instructions.of_draws;
        statistics.interface_instructions += self.instructions.interface;
    }
}

/// A launch in the role in which it runs.
#[derive(Clone, Copy)]
pub struct Run<'a> {
    pub job: &'a Job<'a>,
    pub unit: Unit,
    pub launch: &'a Launch,
    pub variant: Option<&'a Variant<'a>>,
}

impl<'a> Run<'a> {
    #[inline(always)]
    pub fn new(job: &'a Job<'a>, unit: Unit, launch: &'a Launch) -> Self {
        Self {
            job,
            unit,
            launch,
            variant: None,
        }
    }

    #[inline(always)]
    fn executable(&self) -> &'a Executable {
        self.variant.map_or_else(
            || self.launch.shader.executable(),
            |variant| &variant.executable,
        )
    }

    #[inline(always)]
    pub fn context(&self) -> Context<'a> {
        let config = &self.job.gpu.config;
        let mut context = Context::new(self.job.memory, &self.launch.uniforms);
        if let Some(variant) = self.variant {
            context.resources = &variant.resources;
        }
        context.lenient = config.lenient;
        context.time_limit = context.time_limit.min(config.time_limit);
        context
    }

    /// Readies a group, asking `input` for each system value that the program reads.
    #[inline(always)]
    pub fn start(
        &self,
        group: &mut Group,
        threads: LaneMask,
        mut input: impl FnMut(SystemValue, &mut Lanes),
    ) {
        let shader = &self.launch.shader;
        group.start(self.executable(), threads, self.launch.private_bytes);
        for &(value, slot) in shader.program().inputs() {
            input(value, group.input_mut(slot));
        }
    }

    /// Runs up to the next barrier or the end.
    #[inline(always)]
    pub fn resume(
        &self,
        group: &mut Group,
        context: &mut Context,
        host: &mut dyn Host,
        count: &mut InstructionCount,
    ) -> Result<Outcome, Fault> {
        let shader = &self.launch.shader;
        let watched = |log: &mut _| run_watched(log, *self, group, context, host);
        let (outcome, instructions) = match self.job.inspect(watched) {
            Some(watched) => watched,
            None => (
                self.executable().run(group, context, host),
                group.take_instructions(),
            ),
        };
        count.total += instructions;
        let interface = group.take_interface_instructions();
        if matches!(self.unit, Unit::Shader(Stage::Vertex | Stage::Fragment)) {
            count.of_draws += instructions;
            count.interface += interface;
        }
        let outcome = outcome.map_err(|trap| self.job.describe(self.unit, shader.locate(trap)))?;
        if count.total >= count.next_check {
            count.next_check = count.total + INSTRUCTIONS_PER_CHECK;
            self.job.check_time(self.unit, shader.entry())?;
        }
        Ok(outcome)
    }

    /// Runs a group that has no others to wait for.
    #[inline(always)]
    pub fn finish(
        &self,
        group: &mut Group,
        context: &mut Context,
        host: &mut dyn Host,
        count: &mut InstructionCount,
    ) -> Result<(), Fault> {
        while self.resume(group, context, host, count)? == Outcome::AtBarrier {}
        Ok(())
    }
}
