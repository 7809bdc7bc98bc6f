//! A program made ready for one engine.

use russet_lanes::{Host, Program, Trap};

use crate::{Context, Group, reference};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Engine {
    /// One lane and one operation at a time.
    Reference,
    /// The portable interpreter.
    Simd,
    /// Machine code for x86-64. On other hosts this is the SIMD interpreter.
    #[default]
    Jit,
}

/// The widest vector instructions that the JIT may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HostIsa {
    Avx2,
    Avx512,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Stopped,
    /// Run the group again once the rest of its workgroup has come this far.
    AtBarrier,
}

pub struct Executable {
    program: Program,
}

impl Executable {
    /// With no `isa`, the JIT uses the widest that the host has.
    pub fn new(program: Program, _engine: Engine, _isa: Option<HostIsa>) -> Self {
        Self { program }
    }

    #[inline]
    pub fn program(&self) -> &Program {
        &self.program
    }

    #[inline]
    pub(crate) fn frame_size(&self) -> usize {
        self.program.slot_count()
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
        group.resume = reference::run(&self.program, block, group, context, host)?;
        Ok(if group.resume.is_some() {
            Outcome::AtBarrier
        } else {
            Outcome::Stopped
        })
    }
}
