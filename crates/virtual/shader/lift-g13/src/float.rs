//! Float arithmetic and conversions. Halves are computed as 32-bit floats and then rounded.

use russet_isa::g13::{Conversion, Field, Instruction, Op, Round};
use russet_lanes::{Binary, Unary, Value};
use russet_lift::{ALONG_X, ALONG_Y};

use crate::lifter::{Lifter, Outcome, named};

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
            Op::SqrtFactor => {
                let reciprocal_root = self.b.reciprocal_sqrt(a);
                self.sqrt_factor(a, reciprocal_root)
            }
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

    fn sine_fold(&mut self, quadrants: Value) -> Value {
        let [one, two, three, four] = [1.0, 2.0, 3.0, 4.0].map(|value| self.b.float(value));
        let falling = self.b.binary(Binary::FSub, two, quadrants);
        let rising_again = self.b.binary(Binary::FSub, quadrants, four);
        let [is_first, is_middle] =
            [one, three].map(|end| self.b.binary(Binary::FLt, quadrants, end));
        let later = self.b.select(is_middle, falling, rising_again);
        self.b.select(is_first, quadrants, later)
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
        let truncates = round == Round::TowardZero;
        if matches!(
            conversion,
            FloatToU16 | FloatToS16 | FloatToU32 | FloatToS32
        ) {
            let value = self.float(source);
            let whole = self.float_to_integer(value, width, is_signed, truncates);
            self.write(result, whole);
        } else {
            let bits = self.bits(source);
            let value = self.integer_to_float(bits, width, is_signed, truncates);
            self.write_float(result, value);
        }
        Ok(())
    }
}
