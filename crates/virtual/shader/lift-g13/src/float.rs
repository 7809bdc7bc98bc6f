//! Float arithmetic and conversions. Halves are computed as 32-bit floats and then rounded.

use russet_isa::g13::{Conversion, Field, Instruction, Op, Round};
use russet_lanes::{Binary, Cause, Unary, Value};

use crate::lifter::{Lifter, Outcome, named};

/// For each lane of a quad, the lanes whose difference is its derivative.
const ALONG_X: [[u8; 4]; 2] = [[1, 1, 3, 3], [0, 0, 2, 2]];
const ALONG_Y: [[u8; 4]; 2] = [[2, 3, 2, 3], [0, 1, 0, 1]];

impl Lifter<'_> {
    pub fn float_arithmetic(&mut self, i: &Instruction) {
        let [a, b, c] = [1, 2, 3].map(|index| self.float(i.operand(index)));
        let result = match i.op() {
            Op::Fadd | Op::Hadd => self.b.binary(Binary::FAdd, a, b),
            Op::Fmul | Op::Hmul => self.b.binary(Binary::FMul, a, b),
            Op::Floor => self.b.unary(Unary::FFloor, a),
            Op::Ceil => self.b.unary(Unary::FCeil, a),
            Op::Trunc => self.b.unary(Unary::FTrunc, a),
            Op::RoundEven => self.b.unary(Unary::FRoundEven, a),
            Op::Reciprocal => self.b.reciprocal(a),
            Op::ReciprocalSqrt => self.b.reciprocal_sqrt(a),
            Op::SqrtFactor => self.sqrt_factor(a),
            Op::Log2 => self.b.log2(a),
            Op::Exp2 => self.b.exp2(a),
            Op::SineFold => self.sine_fold(a),
            Op::SineFactor => self.b.sine_factor(a),
            Op::DerivativeX => self.derivative(a, ALONG_X),
            Op::DerivativeY => self.derivative(a, ALONG_Y),
            _ => self.b.fma(a, b, c),
        };
        let result = if i.flag(Field::Saturate) {
            self.b.unary(Unary::FSaturate, result)
        } else {
            result
        };
        self.write_float(i.operand(0), result);
    }

    /// Zero and infinity are their own roots, so their factor is one.
    fn sqrt_factor(&mut self, x: Value) -> Value {
        let root = self.b.unary(Unary::FSqrt, x);
        let factor = self.b.binary(Binary::FDiv, root, x);
        let [is_zero, is_infinite] =
            [0.0, f32::INFINITY].map(|end| self.b.binary_constant(Binary::FEq, x, end.to_bits()));
        let (is_own_root, one) = (
            self.b.binary(Binary::Or, is_zero, is_infinite),
            self.b.float(1.0),
        );
        self.b.select(is_own_root, one, factor)
    }

    fn sine_fold(&mut self, quadrants: Value) -> Value {
        let [one, two, three, four] = [1.0, 2.0, 3.0, 4.0].map(|value| self.b.float(value));
        let falling = self.b.binary(Binary::FSub, two, quadrants);
        let rising_again = self.b.binary(Binary::FSub, quadrants, four);
        let [is_first, is_middle] =
            [one, three].map(|end| self.b.binary(Binary::FLt, quadrants, end));
        let later = self.b.select(is_middle, falling, rising_again);
        self.b.select(is_first, quadrants, later)
    }

    fn derivative(&mut self, value: Value, lanes: [[u8; 4]; 2]) -> Value {
        let [to, from] = lanes.map(|lanes| self.b.quad_swizzle(value, lanes));
        self.b.binary(Binary::FSub, to, from)
    }

    pub fn convert(&mut self, i: &Instruction) -> Outcome {
        use Conversion::*;
        let (conversion, round) = (
            named(i, Field::Conversion)?,
            named::<Round>(i, Field::Round)?,
        );
        let (result, source) = (i.operand(0), i.operand(1));
        let (width, is_signed) = match conversion {
            U8ToFloat => (8, false),
            S8ToFloat => (8, true),
            FloatToU16 | U16ToFloat => (16, false),
            FloatToS16 | S16ToFloat => (16, true),
            FloatToU32 | U32ToFloat => (32, false),
            FloatToS32 | S32ToFloat => (32, true),
        };
        let max = u32::MAX >> (32 - width);
        if matches!(
            conversion,
            FloatToU16 | FloatToS16 | FloatToU32 | FloatToS32
        ) {
            let value = self.float(source);
            let value = if round == Round::NearestEven {
                self.b.unary(Unary::FRoundEven, value)
            } else {
                value
            };
            let whole = self.b.unary(
                if is_signed {
                    Unary::F32ToI32
                } else {
                    Unary::F32ToU32
                },
                value,
            );
            let whole = match (width, is_signed) {
                (32, _) => whole,
                (_, true) => self.clamp_signed(whole, i16::MIN.into(), i16::MAX.into()),
                (_, false) => self.b.binary_constant(Binary::MinU, whole, max),
            };
            self.write(result, whole);
            return Ok(());
        }
        if round == Round::TowardZero {
            return Err(Cause::rule(
                "rounds an integer toward zero, which the model does not do",
            ));
        }
        let bits = self.bits(source);
        let (whole, op) = match is_signed {
            true => (self.sign_extend(bits, width), Unary::I32ToF32),
            false => (
                self.b.binary_constant(Binary::And, bits, max),
                Unary::U32ToF32,
            ),
        };
        let value = self.b.unary(op, whole);
        self.write_float(result, value);
        Ok(())
    }
}
