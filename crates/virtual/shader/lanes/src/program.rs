//! A lifted program.
//!
//! Invariant: an operation reads only earlier values of its own block, and every slot, block and
//! effect that is named exists. Only [`crate::Builder`] and [`Program::expand`] make one.

use std::ops::Range;

use russet_memory::GpuVa;

use crate::{Effect, Op, Slot, Unary, Value};

/// The most words that a vertex can output.
pub const OUTPUT_WORDS: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Stage {
    Compute,
    Vertex,
    /// Background and end-of-tile programs too.
    Fragment,
    /// Runs on one lane before a shader, to fill its uniforms.
    Preamble,
}

/// What the hardware tells a thread about itself. All are integers; `u8` fields pick x, y or z.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SystemValue {
    ThreadInGrid(u8),
    ThreadInGroup(u8),
    GroupInGrid(u8),
    GroupSize(u8),
    /// The size of the grid, in workgroups.
    GroupCount(u8),
    /// The size of the grid, in threads.
    GridSize(u8),
    ThreadIndexInGroup,
    SimdIndexInGroup,
    /// The fetched index, base vertex included.
    VertexId,
    InstanceId,
    /// The pixel within the framebuffer.
    Pixel(u8),
    /// The pixel within its tile.
    PixelInTile(u8),
    Layer,
    /// 1 for a primitive that faces away, else 0.
    BackFacing,
    /// The samples that the primitive covers; 0 in a helper lane.
    CoverageMask,
    /// The sample positions, four bits each of x and y, as in the render command.
    SamplePositions,
    /// The samples in a pixel: 1, 2 or 4.
    SampleCount,
    CoreId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct BlockId(pub u32);

impl BlockId {
    pub const ENTRY: Self = Self(0);

    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Debug)]
pub struct EffectSite {
    pub effect: Effect<Value>,
    /// The effect runs in the lanes that hold a thread and whose top bit is set here.
    pub mask: Value,
    pub at: GpuVa,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Stop,
    Jump(BlockId),
    /// Goes to `any` if the top bit of `condition` is set in a lane that holds a thread.
    Branch {
        condition: Value,
        any: BlockId,
        none: BlockId,
    },
    /// Waits for the rest of the workgroup.
    Barrier(BlockId),
}

impl Exit {
    pub fn successors(self) -> impl Iterator<Item = BlockId> {
        match self {
            Self::Stop => [None, None],
            Self::Jump(next) | Self::Barrier(next) => [Some(next), None],
            Self::Branch { any, none, .. } => [Some(any), Some(none)],
        }
        .into_iter()
        .flatten()
    }
}

#[derive(Clone, Debug)]
pub struct Block {
    pub ops: Vec<Op>,
    pub effects: Vec<EffectSite>,
    /// Slots that change, all at once, when the block ends.
    pub sets: Vec<(Slot, Value)>,
    pub exit: Exit,
    /// How many machine instructions the block stands for.
    pub instructions: u32,
    /// How many of them [`crate::Builder::interface_instruction`] named.
    pub interface_instructions: u32,
    /// The last machine instruction.
    pub at: GpuVa,
}

#[derive(Clone, Debug)]
pub struct Program {
    pub(crate) blocks: Vec<Block>,
    pub(crate) slot_count: usize,
    pub(crate) inputs: Vec<(SystemValue, Slot)>,
    pub(crate) initial: Vec<(Slot, u32)>,
    pub(crate) code: Vec<Range<GpuVa>>,
    pub(crate) private_bytes: usize,
}

impl Program {
    #[inline]
    pub fn blocks(&self) -> &[Block] {
        &self.blocks
    }

    #[inline]
    pub fn slot_count(&self) -> usize {
        self.slot_count
    }

    /// The slots that the host fills before each run.
    #[inline]
    pub fn inputs(&self) -> &[(SystemValue, Slot)] {
        &self.inputs
    }

    /// The slots that may be read before they are written, and what they start as.
    #[inline]
    pub fn initial(&self) -> &[(Slot, u32)] {
        &self.initial
    }

    /// The size of each lane's frame, if the code itself states one.
    #[inline]
    pub fn private_bytes(&self) -> usize {
        self.private_bytes
    }

    /// The machine code that the program was lifted from.
    pub fn code(&self) -> &[Range<GpuVa>] {
        &self.code
    }

    pub fn effects(&self) -> impl Iterator<Item = &Effect<Value>> {
        self.blocks
            .iter()
            .flat_map(|block| &block.effects)
            .map(|site| &site.effect)
    }

    /// Has one operation done wherever another was asked for.
    pub fn replace(&mut self, asked: Unary, done: Unary) {
        for op in self.blocks.iter_mut().flat_map(|block| &mut block.ops) {
            match op {
                Op::Unary(unary, _) if *unary == asked => *unary = done,
                _ => {}
            }
        }
    }

    pub fn has_barrier(&self) -> bool {
        self.blocks
            .iter()
            .any(|block| matches!(block.exit, Exit::Barrier(_)))
    }

    /// How many coefficient registers the program reads by a constant index.
    pub fn coefficient_count(&self) -> usize {
        let count = |op: &Op| match *op {
            Op::Coefficient { index, .. } | Op::Interpolate { index, .. } => usize::from(index) + 1,
            _ => 0,
        };
        self.blocks
            .iter()
            .flat_map(|block| &block.ops)
            .map(count)
            .max()
            .unwrap_or(0)
    }
}
