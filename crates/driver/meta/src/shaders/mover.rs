//! The kernels that move or fill a box of units, one unit a thread.

use std::mem::offset_of;

use russet_ir::{Access, Builder, Builtin, Shader, Stage, Value, Values, Wide, Width};
use russet_pipeline::abi::PipelineLayout;
use russet_pipeline::{ComputeProgram, Error, Robustness, compile_compute};
use zerocopy::{Immutable, IntoBytes};

use super::argument;

/// The most bytes that one load or store moves.
const ACCESS_BYTES: u32 = 16;

/// How one side of a move orders its units.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Order {
    Rows,
    MortonTiles,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Source {
    Memory(Order),
    /// [`MoveArguments::pattern`], for units of up to 16 bytes.
    Pattern,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct MoveKey {
    /// A power of two. Addresses are aligned to it, or to a word if it is larger.
    pub unit_bytes: u32,
    pub source: Source,
    pub destination: Order,
    /// Whether the box is one row high, which decides the workgroup's shape.
    pub flat: bool,
}

/// Where the box lies on one side. A layer is smaller than 4 GiB.
#[derive(Clone, Copy, Debug, Default, IntoBytes, Immutable)]
#[repr(C)]
pub(crate) struct Placement {
    /// Of the box's first layer.
    pub address: u64,
    pub layer_stride_bytes: u64,
    pub origin: [u32; 2],
    /// The size of a row of tiles.
    pub row_bytes: u32,
    pub tile_width_log2: u32,
    pub tile_height_log2: u32,
    pub padding: u32,
}

impl Placement {
    pub fn order(&self) -> Order {
        if self.tile_width_log2 == 0 {
            Order::Rows
        } else {
            Order::MortonTiles
        }
    }
}

#[derive(Clone, Copy, Debug, Default, IntoBytes, Immutable)]
#[repr(C)]
pub(crate) struct MoveArguments {
    pub source: Placement,
    pub destination: Placement,
    pub pattern: [u32; 4],
    pub extent: [u32; 2],
}

impl MoveKey {
    pub fn workgroup_size(&self) -> [u32; 3] {
        if self.flat { [256, 1, 1] } else { [16, 16, 1] }
    }

    pub fn compile(&self) -> Result<ComputeProgram, Error> {
        let mut shader = Shader::new(Stage::Compute);
        shader.info.workgroup_size = self.workgroup_size();
        self.build(&shader.builder());
        compile_compute(shader, &PipelineLayout::default(), Robustness::Trusted)
    }

    fn build(&self, b: &Builder) {
        let thread = [0, 1].map(|axis| b.builtin(Builtin::GlobalInvocationId(axis)));
        let extent = b.push_constants(offset_of!(MoveArguments, extent) as u32, 2);
        let access = match self.unit_bytes {
            1 => Access::one(Width::Bits8),
            2 => Access::one(Width::Bits16),
            bytes => Access::words((bytes.min(ACCESS_BYTES) / 4) as u8),
        };
        b.if_then(
            b.and(b.ult(thread[0], extent[0]), b.ult(thread[1], extent[1])),
            || {
                let (to, to_offset) = self.address(
                    b,
                    offset_of!(MoveArguments, destination),
                    self.destination,
                    thread,
                );
                let Source::Memory(order) = self.source else {
                    let pattern =
                        b.push_constants(offset_of!(MoveArguments, pattern) as u32, access.count);
                    return b.store_global_as(access, to, to_offset, &pattern);
                };
                let (from, from_offset) =
                    self.address(b, offset_of!(MoveArguments, source), order, thread);
                for part in (0..self.unit_bytes).step_by(ACCESS_BYTES as usize) {
                    let data: Values = b.load_global(access, from, b.iadd(from_offset, part));
                    b.store_global_as(access, to, b.iadd(to_offset, part), &data);
                }
            },
        );
    }

    /// The start of this thread's layer, and the offset of its unit, by the [`Placement`] at `side`.
    fn address(&self, b: &Builder, side: usize, order: Order, thread: [Value; 2]) -> (Wide, Value) {
        let field = |offset_bytes: usize| argument(b, side + offset_bytes);
        let wide = |offset_bytes: usize| b.wide(field(offset_bytes), field(offset_bytes + 4));
        let layer = b.builtin(Builtin::WorkgroupId(2));
        let stride = wide(offset_of!(Placement, layer_stride_bytes));
        let skipped = b.widening_mul(layer, stride.low);
        let skipped = b.wide(skipped.low, b.imad(layer, stride.high, skipped.high));
        let base = b.wide_add(wide(offset_of!(Placement, address)), skipped);

        let [x, y] = [0, 1].map(|axis| {
            b.iadd(
                thread[axis],
                field(offset_of!(Placement, origin) + 4 * axis),
            )
        });
        let (row, index_in_row) = match order {
            Order::Rows => (y, x),
            Order::MortonTiles => {
                let width_log2 = field(offset_of!(Placement, tile_width_log2));
                let height_log2 = field(offset_of!(Placement, tile_height_log2));
                let low_bits = |value, count| b.iand(value, b.isub(b.ishl(1, count), 1));
                let within = [low_bits(x, width_log2), low_bits(y, height_log2)];
                let tile_start = b.ishl(b.isub(x, within[0]), height_log2);
                (
                    b.ushr(y, height_log2),
                    b.iadd(tile_start, interleave(b, within)),
                )
            }
        };
        let in_row_bytes = b.ishl(index_in_row, self.unit_bytes.ilog2());
        (
            base,
            b.imad(row, field(offset_of!(Placement, row_bytes)), in_row_bytes),
        )
    }
}

/// The Morton index of two coordinates below 256, spread in the two halves of one word.
fn interleave(b: &Builder, [x, y]: [Value; 2]) -> Value {
    let steps = [(4, 0x0f0f_0f0f), (2, 0x3333_3333), (1, 0x5555_5555)];
    let both = steps.into_iter().fold(
        b.ior(x, b.ishl(y, 16)),
        |both, (shift, mask): (u32, u32)| b.iand(b.ior(both, b.ishl(both, shift)), mask),
    );
    b.iand(b.ior(both, b.ushr(both, 15)), 0xffff)
}
