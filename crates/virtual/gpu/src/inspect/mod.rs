//! Tells an [`Inspector`] what each command held and did.
//!
//! Everything comes from the walk that runs the command, so there is no second decoder to drift.
//! An inspected GPU runs on one thread. Without an inspector, each hook is one untaken branch, and
//! none lies in a loop over lanes, pixels or instructions.

mod failure;
mod listing;
mod log;
mod record;
mod target;
mod watch;

use std::fmt;
use std::sync::Arc;

use russet_memory::{AddressSpace, GpuVa};

pub use failure::{Failure, Suspect};
pub use listing::{Line, Listing};
pub(crate) use log::Log;
pub use record::{Field, Record};
pub use target::{Picture, Target};
pub(crate) use watch::run_watched;

use crate::fault::Unit;

pub trait Inspector: Send + Sync {
    /// Called as each command ends, also in a fault, with the memory as the command left it.
    fn inspected(&self, inspection: Inspection, memory: &AddressSpace);

    /// The pixel to follow through every render, in all layers.
    fn pixel(&self) -> Option<[u32; 2]> {
        None
    }
}

impl<F: Fn(Inspection, &AddressSpace) + Send + Sync> Inspector for F {
    fn inspected(&self, inspection: Inspection, memory: &AddressSpace) {
        self(inspection, memory)
    }
}

impl fmt::Debug for dyn Inspector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Inspector")
    }
}

/// One command, as far as it ran.
#[derive(Clone, Debug)]
pub struct Inspection {
    pub command: Record,
    /// None for a compute command.
    pub size_px: Option<[u32; 2]>,
    /// In the order of the walk.
    pub blocks: Vec<Block>,
    /// What belongs to no draw: the pass's registers, and its background and end-of-tile programs.
    pub pass: Work,
    /// What the pass stored.
    pub targets: Vec<Target>,
    /// How many primitives covered each pixel of the first layer.
    pub overdraw: Option<Target>,
    pub partial_renders: u64,
    pub failure: Option<Failure>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BlockKind {
    /// It could not be decoded.
    Unknown,
    /// Barriers too.
    State,
    /// Returns too.
    Link,
    Draw,
    Dispatch,
    End,
}

/// One block of a control stream.
#[derive(Clone, Debug)]
pub struct Block {
    pub at: GpuVa,
    pub size_bytes: u64,
    pub kind: BlockKind,
    /// Its own words, then the state that they point at.
    pub records: Vec<Record>,
    /// Present for a draw or a dispatch.
    pub work: Option<Box<Work>>,
}

#[derive(Clone, Debug, Default)]
pub struct Work {
    /// Its size and kind in words, with indirect counts resolved.
    pub summary: String,
    /// Launches, the state in effect, and the descriptors that its shaders used.
    pub records: Vec<Record>,
    pub programs: Vec<Program>,
    pub profile: Profile,
    /// Its primitives that cover the followed pixel, in order.
    pub touches: Vec<Touch>,
    /// The runs of its fragment shader at that pixel, in order.
    pub traces: Vec<Trace>,
}

#[derive(Clone, Debug)]
pub struct Program {
    pub unit: Unit,
    pub listing: Arc<Listing>,
    /// As it starts, without the zeros at the end.
    pub uniforms: Vec<u32>,
}

/// A fragment is one primitive's share of one pixel.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Profile {
    /// Counted once for each SIMD group that executes them.
    pub instructions: u64,
    /// Counted for each lane, helpers included.
    pub texture_reads: u64,
    /// Runs of the vertex shader.
    pub vertices: u64,
    pub primitives: u64,
    /// Those that culling and clipping leave.
    pub stored_primitives: u64,
    pub vertex_buffer_bytes: u64,
    pub fragments: u64,
    /// Those that cover a pixel's first sample after an earlier primitive of the pass has.
    pub overdrawn_fragments: u64,
    pub shaded_fragments: u64,
}

/// A primitive at the followed pixel.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Touch {
    pub primitive: u32,
    pub layer: u32,
    pub faces_back: bool,
    /// At the pixel's centre.
    pub depth: f32,
    /// Bit n stands for sample n.
    pub covered_samples: u8,
    /// Those that pass the tests which run before the shader.
    pub passed_samples: u8,
}

/// One run of a fragment shader in the lane of the followed pixel.
#[derive(Clone, Debug)]
pub struct Trace {
    pub listing: Arc<Listing>,
    /// The instructions during which the lane was active.
    pub steps: Vec<Step>,
    /// Steps past the limit, which are only counted.
    pub omitted_steps: u64,
    /// A sample was neither discarded nor failed a test that the shader triggered.
    pub survives: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Step {
    pub at: GpuVa,
    pub writes: Vec<(Place, u32)>,
}

/// A word that an instruction writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Register(russet_lanes::Register),
    Tile(u8),
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Register(register) => register.fmt(f),
            Self::Tile(word) => write!(f, "tile[{word}]"),
        }
    }
}
