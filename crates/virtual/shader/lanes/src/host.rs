//! The rest of the GPU, as a running program sees it.

use russet_memory::GpuVa;

use crate::{
    BlockStore, Cause, DescriptorKind, ImageStore, LANES, LaneMask, Lanes, Register, TextureRead,
    TileAccess, Trap, active_lanes,
};

/// An operand at run time. Lanes outside the effect's mask hold arbitrary bits, except that the
/// other lanes of an active quad hold what they computed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operand<'a> {
    /// Known to be the same in every lane.
    Scalar(u32),
    Lanes(&'a Lanes),
}

impl Operand<'_> {
    #[inline(always)]
    pub fn lane(self, lane: usize) -> u32 {
        match self {
            Self::Scalar(word) => word,
            Self::Lanes(lanes) => lanes.0[lane % LANES],
        }
    }

    #[inline(always)]
    pub fn to_lanes(self) -> Lanes {
        match self {
            Self::Scalar(word) => Lanes::splat(word),
            Self::Lanes(lanes) => *lanes,
        }
    }

    /// The word in the lowest lane of `mask`.
    #[inline(always)]
    pub fn first(self, mask: LaneMask) -> u32 {
        self.lane(active_lanes(mask).next().unwrap_or(0))
    }

    /// The word that all lanes of `mask` hold, if they agree.
    #[inline(always)]
    pub fn common(self, mask: LaneMask) -> Option<u32> {
        let first = self.first(mask);
        let Self::Lanes(lanes) = self else {
            return Some(first);
        };
        let mut differs = 0;
        for lane in 0..LANES {
            differs |= u32::from(lanes.0[lane] != first).wrapping_neg() & 1 << lane;
        }
        (differs & mask == 0).then_some(first)
    }
}

/// Serves the effects of [`crate::Effect`] that lie outside the shader core. No mask is empty.
pub trait Host {
    fn warn(&mut self, warning: Trap);

    /// Only a program from [`crate::Builder::traced`] calls this and the next.
    fn trace_step(&mut self, _mask: LaneMask, _at: GpuVa) {}

    fn trace_write(&mut self, _mask: LaneMask, _register: Register, _value: Operand) {}

    /// The lanes that may write memory: all but a fragment shader's helpers.
    fn storing_lanes(&self) -> LaneMask {
        LaneMask::MAX
    }

    fn texture(
        &mut self,
        _mask: LaneMask,
        _read: &TextureRead<Operand>,
        _texels: &mut [Lanes; 4],
    ) -> Result<(), Cause> {
        Err(Cause::WrongStage("textures"))
    }

    fn bind_descriptor(
        &mut self,
        _kind: DescriptorKind,
        _index: u8,
        _address: GpuVa,
    ) -> Result<(), Cause> {
        Err(Cause::WrongStage("stores to texture and sampler registers"))
    }

    fn image_store(&mut self, _mask: LaneMask, _store: &ImageStore<Operand>) -> Result<(), Cause> {
        Err(Cause::WrongStage("images"))
    }

    fn block_store(&mut self, _mask: LaneMask, _store: &BlockStore<Operand>) -> Result<(), Cause> {
        Err(Cause::WrongStage("tile memory"))
    }

    /// Fills `word` in the lanes of `mask`, and should in the rest of their quads.
    fn tile_load(
        &mut self,
        _mask: LaneMask,
        _access: &TileAccess<Operand>,
        _word: &mut Lanes,
    ) -> Result<(), Cause> {
        Err(Cause::WrongStage("tile memory"))
    }

    fn tile_store(
        &mut self,
        _mask: LaneMask,
        _access: &TileAccess<Operand>,
        _data: Operand,
        _bits: u32,
    ) -> Result<(), Cause> {
        Err(Cause::WrongStage("tile memory"))
    }

    fn coverage(&mut self, _mask: LaneMask, _target: Operand, _live: Operand) -> Result<(), Cause> {
        Err(Cause::WrongStage("coverage"))
    }

    fn depth_stencil(
        &mut self,
        _mask: LaneMask,
        _samples: Operand,
        _depth: Option<Operand>,
        _stencil: Option<Operand>,
    ) -> Result<(), Cause> {
        Err(Cause::WrongStage("depth and stencil"))
    }
}
