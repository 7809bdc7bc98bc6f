//! Operations across the lanes of a group or of a quad.

use russet_isa::g13::{Field, Instruction, Op, Pattern, Reduction};
use russet_isa::{File, Named, Size};
use russet_lanes::{Binary, LANES, LaneMask, Lanes, Value, active_lanes, semantics};

use crate::lifter::{Lifter, Outcome, named};

const QUAD: usize = 4;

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

fn window_width(in_quad: bool) -> u32 {
    (if in_quad { QUAD } else { LANES }) as u32
}

impl Lifter<'_> {
    pub fn ballot(&mut self, i: &Instruction) -> Outcome {
        let (holds, width) = (
            self.compare(i, 1)?,
            self.b.constant(window_width(i.flag(Field::Quad))),
        );
        let votes = self.b.across_lanes(ballot, &[holds, width]);
        self.write(i.operand(0), votes);
        Ok(())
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

    pub fn reduce(&mut self, i: &Instruction) -> Outcome {
        use Reduction::*;
        let (reduction, result, source) = (named(i, Field::Reduction)?, i.operand(0), i.operand(1));
        let is_float = matches!(reduction, FloatAdd | FloatMultiply | FloatMin | FloatMax);
        let is_signed = matches!(reduction, SignedMin | SignedMax);
        let value = match (is_float, is_signed) {
            (true, _) => self.float(source),
            (_, true) => self.signed(source),
            _ => self.bits(source),
        };
        let mut reduced =
            self.reduce_value(value, reduction, i.flag(Field::Quad), i.op() == Op::Prefix);
        if is_signed && result.size == Size::Half {
            reduced = self.clamp_signed(reduced, i16::MIN.into(), i16::MAX.into());
        }
        if is_float {
            self.write_float(result, reduced)
        } else {
            self.write(result, reduced)
        }
        Ok(())
    }

    pub fn shuffle(&mut self, i: &Instruction) -> Outcome {
        let (pattern, selector) = (named(i, Field::Pattern)?, i.operand(2));
        let (value, width) = (
            self.bits_in_all_lanes(i.operand(1)),
            window_width(i.flag(Field::Quad)),
        );
        let is_fixed_in_quad =
            i.flag(Field::Quad) && selector.file == File::Immediate && selector.number < width;
        let fixed = selector.number as u8;
        let shuffled = match pattern {
            Pattern::Index if is_fixed_in_quad => self.b.quad_swizzle(value, [fixed; QUAD]),
            Pattern::Xor if is_fixed_in_quad => self
                .b
                .quad_swizzle(value, [0, 1, 2, 3].map(|lane| lane ^ fixed)),
            _ => {
                let selector = self.bits(selector);
                let source = self.source_lane(pattern, selector, width, i.flag(Field::Rotate));
                self.b.across_lanes(gather, &[value, source])
            }
        };
        self.write(i.operand(0), shuffled);
        Ok(())
    }

    /// A lane that would read outside its window reads itself, unless the shuffle rotates.
    fn source_lane(
        &mut self,
        pattern: Pattern,
        selector: Value,
        width: u32,
        rotates: bool,
    ) -> Value {
        let lane = self.b.lane_index();
        let place = self.b.binary_constant(Binary::And, lane, width - 1);
        let wanted = match pattern {
            Pattern::Index => selector,
            Pattern::Xor => self.b.binary(Binary::Xor, place, selector),
            Pattern::Up => self.b.binary(Binary::Sub, place, selector),
            Pattern::Down => self.b.binary(Binary::Add, place, selector),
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
