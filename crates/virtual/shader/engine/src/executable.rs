//! A program made ready for one engine.

use russet_lanes::{Host, Program, Trap};

#[cfg(target_arch = "x86_64")]
use crate::jit::Jit;
use crate::plan::Plan;
use crate::{Context, Group, HostIsa, reference, simd};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Engine {
    /// One lane and one operation at a time.
    Reference,
    /// The portable interpreter.
    Simd,
    /// Machine code for x86-64 with AVX2. On other hosts this is the SIMD interpreter.
    #[default]
    Jit,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Stopped,
    /// Run the group again once the rest of its workgroup has come this far.
    AtBarrier,
}

enum Form {
    Reference,
    Simd(Plan),
    #[cfg(target_arch = "x86_64")]
    Jit(Plan, Jit),
}

pub struct Executable {
    program: Program,
    form: Form,
    frame_size: usize,
}

impl Executable {
    /// With no `isa`, the JIT uses [`HostIsa::preferred`].
    pub fn new(program: Program, engine: Engine, isa: Option<HostIsa>) -> Self {
        if engine == Engine::Reference {
            return Self {
                frame_size: program.slot_count(),
                program,
                form: Form::Reference,
            };
        }
        let plan = Plan::new(&program, HostIsa::simd_level(isa));
        let frame_size = plan.frame_size;
        let form = match isa
            .or_else(HostIsa::preferred)
            .filter(|_| engine == Engine::Jit)
        {
            #[cfg(target_arch = "x86_64")]
            Some(isa) => match Jit::new(&program, &plan, isa) {
                Some(jit) => Form::Jit(plan, jit),
                None => Form::Simd(plan),
            },
            _ => Form::Simd(plan),
        };
        Self {
            program,
            form,
            frame_size,
        }
    }

    #[inline]
    pub fn program(&self) -> &Program {
        &self.program
    }

    /// The engine that really runs the program.
    pub fn engine(&self) -> Engine {
        match self.form {
            Form::Reference => Engine::Reference,
            Form::Simd(_) => Engine::Simd,
            #[cfg(target_arch = "x86_64")]
            Form::Jit(..) => Engine::Jit,
        }
    }

    #[inline]
    pub(crate) fn frame_size(&self) -> usize {
        self.frame_size
    }

    /// Runs a group that was started with this executable, up to the next barrier or the end.
    pub fn run(
        &self,
        group: &mut Group,
        context: &mut Context,
        host: &mut dyn Host,
    ) -> Result<Outcome, Trap> {
        let Some(block) = group.resume.take() else {
            return Ok(Outcome::Stopped);
        };
        group.resume = match &self.form {
            Form::Reference => reference::run(&self.program, block, group, context, host)?,
            Form::Simd(plan) => simd::run(plan, block, group, context, host)?,
            #[cfg(target_arch = "x86_64")]
            Form::Jit(plan, jit) => jit.run(plan, block, group, context, host)?,
        };
        Ok(if group.resume.is_some() {
            Outcome::AtBarrier
        } else {
            Outcome::Stopped
        })
    }
}
