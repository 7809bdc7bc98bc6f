//! Float arithmetic and conversions. Halves are computed as 32-bit floats and then rounded.

use russet_isa::apple9::{Field, Instruction, IntegerType, Op};
use russet_isa::{Flags, Size};
use russet_lanes::{Binary, Unary, Value};
use russet_lift::{ALONG_X, ALONG_Y, element};

use super::{Lifter, Outcome, named, unknown_value};

impl Lifter {
    pub(super) fn float_arithmetic(&mut self, i: &Instruction) {
        let [a, b] = [1, 2].map(|index| self.float(i.operand(index)));
        let result = match i.op() {
            Op::Fadd | Op::Hadd => self.b.binary(Binary::FAdd, a, b),
            // The model's planes always hold the value over W, so the coefficient has no say.
            Op::Fmul | Op::Hmul | Op::FmulCoefficient => self.b.binary(Binary::FMul, a, b),
            Op::Floor => self.b.unary(Unary::FFloor, a),
            Op::Ceil => self.b.unary(Unary::FCeil, a),
            Op::Trunc => self.b.unary(Unary::FTrunc, a),
            Op::Rint => self.b.unary(Unary::FRoundEven, a),
            Op::Rcp => self.b.reciprocal(a),
            Op::Rsqrt => self.nearest_reciprocal_sqrt(a),
            Op::SqrtFactor => {
                let reciprocal_root = self.nearest_reciprocal_sqrt(a);
                self.sqrt_factor(a, reciprocal_root)
            }
            Op::SinFactor => self.sine_factor(a),
            Op::Log2 => self.b.log2(a),
            Op::Exp2 => self.b.exp2(a),
            Op::Dfdx => self.derivative(a, ALONG_X),
            Op::Dfdy => self.derivative(a, ALONG_Y),
            _ => {
                let c = self.float(i.operand(3));
                self.b.fma(a, b, c)
            }
        };
        let result = if i.flag(Field::Saturate) {
            self.b.unary(Unary::FSaturate, result)
        } else {
            result
        };
        self.write_float(i.operand(0), result);
    }

    /// One Newton step, with an exact residual, removes the double rounding that the hardware lacks.
    fn nearest_reciprocal_sqrt(&mut self, x: Value) -> Value {
        let b = &mut self.b;
        let estimate = b.reciprocal_sqrt(x);
        let (negated, one) = (b.unary(Unary::FNeg, estimate), b.float(1.0));
        let root = b.binary(Binary::FMul, x, estimate);
        let excess = b.fma(x, negated, root);
        let residual = b.fma(root, negated, one);
        let residual = b.fma(excess, estimate, residual);
        // Just under a half: a result that seems to lie on a tie lies above it.
        let step = b.binary_constant(Binary::FMul, residual, 0.5f32.next_down().to_bits());
        let refined = b.fma(step, estimate, estimate);
        // Zero and infinity leave a NaN, and their estimates are exact.
        let is_number = b.binary(Binary::FEq, residual, residual);
        b.select(is_number, refined, estimate)
    }

    fn sine_factor(&mut self, x: Value) -> Value {
        let b = &mut self.b;
        let (factor, magnitude, nan) =
            (b.sine_factor(x), b.unary(Unary::FAbs, x), b.float(f32::NAN));
        let is_in_range = b.binary_constant(Binary::FLe, magnitude, 1f32.to_bits());
        b.select(is_in_range, factor, nan)
    }

    pub(super) fn int_to_float(&mut self, i: &Instruction) {
        let source = i.operand(1);
        let width = match source.size {
            Size::Half if i.flag(Field::Byte) => 8,
            Size::Half => 16,
            _ => 32,
        };
        let bits = self.bits(source);
        let value = self.integer_to_float(
            bits,
            width,
            source.has(Flags::SIGN_EXTEND),
            i.flag(Field::Truncate),
        );
        self.write_float(i.operand(0), value);
    }

    pub(super) fn float_to_int(&mut self, i: &Instruction) -> Outcome {
        let (width, is_signed) = match named(i, Field::To)? {
            IntegerType::U8 => (8, false),
            IntegerType::S8 => (8, true),
            IntegerType::U16 => (16, false),
            IntegerType::S16 => (16, true),
            IntegerType::U32 => (32, false),
            IntegerType::S32 => (32, true),
        };
        let value = self.float(i.operand(1));
        let whole = self.float_to_integer(value, width, is_signed, i.flag(Field::Truncate));
        let whole = self.extract(whole, 0, width);
        self.write(i.operand(0), whole);
        Ok(())
    }

    /// Faces are numbered +X, -X, +Y, -Y, +Z, -Z. X wins a tie, then Y.
    pub(super) fn cube(&mut self, i: &Instruction) -> Outcome {
        let direction @ [x, y, z] = [1, 2, 3].map(|index| self.float(i.operand(index)));
        let b = &mut self.b;
        let sizes @ [size_x, size_y, size_z] = direction.map(|value| b.unary(Unary::FAbs, value));
        let [x_over_y, x_over_z, y_over_z] = [(size_y, size_x), (size_z, size_x), (size_z, size_y)]
            .map(|(less, more)| b.binary(Binary::FLe, less, more));
        let is_x = b.binary(Binary::And, x_over_y, x_over_z);
        let by_axis = |b: &mut russet_lanes::Builder, [for_x, for_y, for_z]: [Value; 3]| {
            let other = b.select(y_over_z, for_y, for_z);
            b.select(is_x, for_x, other)
        };
        let [minus_x, minus_y, minus_z] = direction.map(|value| b.unary(Unary::FNeg, value));
        let coordinate = match i.get(Field::Mode) {
            0 => {
                let (size, major) = (by_axis(b, sizes), by_axis(b, direction));
                let first_faces = [0, 2, 4].map(|face| b.constant(face));
                let (first_face, is_negative) = (
                    by_axis(b, first_faces),
                    b.binary_constant(Binary::ShrU, major, 31),
                );
                let face = b.binary(Binary::Or, first_face, is_negative);
                self.write(i.operand(0), size);
                self.write(element(i.operand(0), 1).low(), face);
                return Ok(());
            }
            1 => [b.select(x, z, minus_z), x, b.select(z, minus_x, x)],
            2 => [minus_y, b.select(y, minus_z, z), minus_y],
            _ => return Err(unknown_value(i, Field::Mode)),
        };
        let coordinate = by_axis(b, coordinate);
        let halved = b.binary_constant(Binary::FMul, coordinate, 0.5f32.to_bits());
        self.write(i.operand(0), halved);
        Ok(())
    }
}
