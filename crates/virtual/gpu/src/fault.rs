//! The report that ends a command which breaks a rule of the hardware.

use std::fmt;

use russet_lanes::{Cause, Stage, Trap};
use russet_memory::{AccessError, GpuVa};

/// The part of the GPU that met a fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unit {
    /// The registers of the command itself.
    Command,
    ComputeStream,
    VertexStream,
    /// An Apple9 launch program.
    Launch,
    Shader(Stage),
    Background,
    EndOfTile,
    DepthStencil,
    OcclusionQuery,
}

impl fmt::Display for Unit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Command => "command",
            Self::ComputeStream => "compute stream",
            Self::VertexStream => "vertex stream",
            Self::Launch => "launch program",
            Self::Shader(Stage::Compute) => "compute shader",
            Self::Shader(Stage::Vertex) => "vertex shader",
            Self::Shader(Stage::Fragment) => "fragment shader",
            Self::Shader(Stage::Preamble) => "preamble",
            Self::Background => "background program",
            Self::EndOfTile => "end-of-tile program",
            Self::DepthStencil => "depth or stencil buffer",
            Self::OcclusionQuery => "occlusion query",
        })
    }
}

/// What went wrong, where, and in which stage.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct Fault(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    unit: Unit,
    at: GpuVa,
    instruction: Option<String>,
    cause: Cause,
}

impl Fault {
    /// A fault of the stream block, record or instruction at `at`.
    pub(crate) fn new(unit: Unit, at: GpuVa, cause: impl Into<Cause>) -> Self {
        Self(Box::new(Details {
            unit,
            at,
            instruction: None,
            cause: cause.into(),
        }))
    }

    /// A broken rule, in words that follow the name of what broke it.
    pub(crate) fn rule(unit: Unit, at: GpuVa, words: impl Into<String>) -> Self {
        Self::new(unit, at, Cause::rule(words.into()))
    }

    pub(crate) fn in_shader(unit: Unit, trap: Trap, instruction: String) -> Self {
        Self(Box::new(Details {
            unit,
            at: trap.at,
            instruction: Some(instruction),
            cause: trap.cause,
        }))
    }

    pub fn unit(&self) -> Unit {
        self.0.unit
    }

    /// The address of the instruction, stream block or buffer that is at fault.
    pub fn at(&self) -> GpuVa {
        self.0.at
    }

    /// The disassembly of the instruction, if a shader is at fault.
    pub fn instruction(&self) -> Option<&str> {
        self.0.instruction.as_deref()
    }

    pub fn cause(&self) -> &Cause {
        &self.0.cause
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Details {
            unit,
            at,
            instruction,
            cause,
        } = &*self.0;
        match (instruction, unit) {
            (Some(text), _) => write!(f, "{unit}: the instruction at {at} ({text}) {cause}"),
            (None, Unit::Command) => write!(f, "the command {cause}"),
            (None, _) => write!(f, "the {unit} at {at} {cause}"),
        }
    }
}

/// Names the unit and the place behind a failed memory access.
pub(crate) trait Blame<T> {
    fn blame(self, unit: Unit, at: GpuVa) -> Result<T, Fault>;
}

impl<T> Blame<T> for Result<T, AccessError> {
    fn blame(self, unit: Unit, at: GpuVa) -> Result<T, Fault> {
        self.map_err(|error| Fault::new(unit, at, error))
    }
}
