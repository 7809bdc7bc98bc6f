//! Operations across the lanes of a group or of a quad.

use russet_isa::{File, Named, Operand, Size};
use russet_lanes::{Binary, LANES, LaneMask, Lanes, Value, active_lanes, semantics};

use crate::Core;

const QUAD: usize = 4;

russet_isa::named! {
    /// What combines the lanes of a reduction or a scan.
    pub enum Reduction {
        And "and",
        Or "or",
        Xor "xor",
        Add "add",
        SignedMin "signed_min",
        SignedMax "signed_max",
        UnsignedMin "unsigned_min",
        UnsignedMax "unsigned_max",
        FloatAdd "float_add",
        FloatMultiply "float_multiply",
        FloatMin "float_min",
        FloatMax "float_max",
    }
}

/// How a shuffle finds the lane to read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shuffle {
    Index,
    Xor,
    Up,
    Down,
}

/// The lanes of `mask` in the same run of `width` as `lane`.
fn window(mask: LaneMask, lane: usize, width: u32) -> LaneMask {
    mask & (LaneMask::MAX >> (LANES as u32 - width)) << (lane as u32 & !(width - 1))
}

/// Arguments: whether the lane votes, and the window's width.
fn ballot(mask: LaneMask, arguments: &[Lanes], results: &mut [Lanes]) {
    let votes = active_lanes(mask)
        .filter(|&lane| arguments[0].0[lane] != 0)
        .fold(0, |votes, lane| votes | 1 << lane);
    for lane in active_lanes(mask) {
        let width = arguments[1].0[lane];
        results[0].0[lane] = window(votes, lane, width) >> (lane as u32 & !(width - 1));
    }
}

/// Arguments: the value, and the lane to read.
fn gather(mask: LaneMask, arguments: &[Lanes], results: &mut [Lanes]) {
    for lane in active_lanes(mask) {
        results[0].0[lane] = arguments[0].0[arguments[1].0[lane] as usize % LANES];
    }
}

/// Arguments: the value, the [`Reduction`], the window's width, and whether only lower lanes count.
fn reduce(mask: LaneMask, arguments: &[Lanes], results: &mut [Lanes]) {
    for lane in active_lanes(mask) {
        let Some(reduction) = Reduction::from_code(arguments[1].0[lane].into()) else {
            continue;
        };
        let counted = if arguments[3].0[lane] != 0 {
            mask & ((1 << lane) - 1)
        } else {
            mask
        };
        let values = active_lanes(window(counted, lane, arguments[2].0[lane]))
            .map(|other| arguments[0].0[other]);
        results[0].0[lane] = values
            .reduce(|a, b| combine(reduction, a, b))
            .unwrap_or(identity(reduction));
    }
}

fn combine(reduction: Reduction, a: u32, b: u32) -> u32 {
    let op = match reduction {
        Reduction::FloatMin => return f32::from_bits(a).min(f32::from_bits(b)).to_bits(),
        Reduction::FloatMax => return f32::from_bits(a).max(f32::from_bits(b)).to_bits(),
        Reduction::And => Binary::And,
        Reduction::Or => Binary::Or,
        Reduction::Xor => Binary::Xor,
        Reduction::Add => Binary::Add,
        Reduction::FloatAdd => Binary::FAdd,
        Reduction::FloatMultiply => Binary::FMul,
        Reduction::SignedMin => Binary::MinS,
        Reduction::SignedMax => Binary::MaxS,
        Reduction::UnsignedMin => Binary::MinU,
        Reduction::UnsignedMax => Binary::MaxU,
    };
    semantics::binary(op, a, b)
}

fn identity(reduction: Reduction) -> u32 {
    match reduction {
        Reduction::Or
        | Reduction::Xor
        | Reduction::Add
        | Reduction::FloatAdd
        | Reduction::UnsignedMax => 0,
        Reduction::And | Reduction::UnsignedMin => u32::MAX,
        Reduction::FloatMultiply => 1f32.to_bits(),
        Reduction::FloatMin => f32::INFINITY.to_bits(),
        Reduction::FloatMax => f32::NEG_INFINITY.to_bits(),
        Reduction::SignedMin => i32::MAX.cast_unsigned(),
        Reduction::SignedMax => i32::MIN.cast_unsigned(),
    }
}

/// The lanes in a quad or in the group.
pub fn window_width(in_quad: bool) -> u32 {
    (if in_quad { QUAD } else { LANES }) as u32
}

impl Core {
    /// A bit for each active lane of the quad or the group in which `holds` is not zero.
    pub fn votes(&mut self, holds: Value, in_quad: bool) -> Value {
        let width = self.b.constant(window_width(in_quad));
        self.b.across_lanes(ballot, &[holds, width])
    }

    /// How many lanes of the quad or the group are active: all of them, or those below each lane.
    pub fn count_active(&mut self, in_quad: bool, only_below: bool) -> Value {
        let one = self.b.constant(1);
        self.reduce_value(one, Reduction::Add, in_quad, only_below)
    }

    fn reduce_value(
        &mut self,
        value: Value,
        reduction: Reduction,
        in_quad: bool,
        only_below: bool,
    ) -> Value {
        let [code, width, only_below] =
            [reduction as u32, window_width(in_quad), only_below.into()]
                .map(|word| self.b.constant(word));
        self.b
            .across_lanes(reduce, &[value, code, width, only_below])
    }

    /// Combines the active lanes of the quad or the group: all of them, or those below each lane.
    pub fn reduce_to(
        &mut self,
        result: Operand,
        source: Operand,
        reduction: Reduction,
        in_quad: bool,
        only_below: bool,
    ) {
        use Reduction::*;
        let is_float = matches!(reduction, FloatAdd | FloatMultiply | FloatMin | FloatMax);
        let is_signed = matches!(reduction, SignedMin | SignedMax);
        let value = match (is_float, is_signed) {
            (true, _) => self.float(source),
            (_, true) => self.signed(source),
            _ => self.bits(source),
        };
        let mut reduced = self.reduce_value(value, reduction, in_quad, only_below);
        if is_signed && result.size == Size::Half {
            reduced = self.clamp_signed(reduced, i16::MIN.into(), i16::MAX.into());
        }
        if is_float {
            self.write_float(result, reduced)
        } else {
            self.write(result, reduced)
        }
    }

    /// Reads `value`, which must be valid in all lanes, in the lane that `selector` leads to.
    pub fn shuffled(
        &mut self,
        value: Value,
        selector: Operand,
        pattern: Shuffle,
        in_quad: bool,
        rotates: bool,
    ) -> Value {
        let width = window_width(in_quad);
        let is_fixed_in_quad =
            in_quad && selector.file == File::Immediate && selector.number < width;
        let fixed = selector.number as u8;
        match pattern {
            Shuffle::Index if is_fixed_in_quad => self.b.quad_swizzle(value, [fixed; QUAD]),
            Shuffle::Xor if is_fixed_in_quad => self
                .b
                .quad_swizzle(value, [0, 1, 2, 3].map(|lane| lane ^ fixed)),
            _ => {
                let selector = self.bits(selector);
                let source = self.source_lane(pattern, selector, width, rotates);
                self.b.across_lanes(gather, &[value, source])
            }
        }
    }

    /// A lane that would read outside its window reads itself, unless the shuffle rotates.
    fn source_lane(
        &mut self,
        pattern: Shuffle,
        selector: Value,
        width: u32,
        rotates: bool,
    ) -> Value {
        let lane = self.b.lane_index();
        let place = self.b.binary_constant(Binary::And, lane, width - 1);
        let wanted = match pattern {
            Shuffle::Index => selector,
            Shuffle::Xor => self.b.binary(Binary::Xor, place, selector),
            Shuffle::Up => self.b.binary(Binary::Sub, place, selector),
            Shuffle::Down => self.b.binary(Binary::Add, place, selector),
        };
        let wanted = if rotates {
            self.b.binary_constant(Binary::And, wanted, width - 1)
        } else {
            wanted
        };
        let is_inside = self.b.binary_constant(Binary::LtU, wanted, width);
        let (first, wanted) = (
            self.b.binary(Binary::Sub, lane, place),
            self.b.select(is_inside, wanted, place),
        );
        self.b.binary(Binary::Add, first, wanted)
    }
}
