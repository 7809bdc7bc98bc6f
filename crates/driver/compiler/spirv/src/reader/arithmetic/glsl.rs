//! The GLSL.std.450 extended instructions.

use std::f32::consts::PI;

use russet_ir::{SamplePoint, Values};
use spirv::GlslStd450Op as Glsl;

use super::packing::Fields;
use super::{Rule, elementary};
use crate::error::{Result, malformed, unsupported};
use crate::module::Instruction;
use crate::reader::Reader;
use crate::reader::memory::Place;

impl Reader<'_> {
    pub(in crate::reader) fn glsl(&self, inst: &Instruction) -> Result<Values> {
        use Glsl::*;
        let op = inst.named(3, Glsl::from_u32)?;
        let operands = inst.rest(4);
        let signed = matches!(op, SAbs | SSign | SMin | SMax | SClamp | FindSMsb | Ldexp);
        let values = match (op, rule(op), Fields::of(op)) {
            (_, Some(_), _) if self.is_wide(inst, operands)? => {
                return self.wide_glsl(op, operands, signed);
            }
            (_, Some(rule), _) => self.apply(rule, operands, signed)?,
            (.., Some(fields)) => self.pack_or_unpack(fields, self.operand(inst, 4)?)?,
            (Modf | ModfStruct | Frexp | FrexpStruct, ..) => return self.split(inst, op),
            (InterpolateAtCentroid, ..) => return self.interpolate(inst, SamplePoint::Centroid, 0),
            (InterpolateAtSample, ..) => return self.interpolate(inst, SamplePoint::Sample, 1),
            (InterpolateAtOffset, ..) => return self.interpolate(inst, SamplePoint::Offset, 2),
            _ => match self.geometry(op, operands)? {
                Some(values) => values,
                None => return unsupported("GLSL.std.450 instruction", op),
            },
        };
        self.narrow_result(inst, values)
    }

    /// The functions with two results, of which the second goes through a pointer or in a struct.
    fn split(&self, inst: &Instruction, op: Glsl) -> Result<Values> {
        let operand = self.operand(inst, 4)?;
        let pointer = matches!(op, Glsl::Modf | Glsl::Frexp)
            .then(|| self.pointer(inst.word(5)?))
            .transpose()?;
        let second_type = match &pointer {
            Some(pointer) => &pointer.pointee,
            None => self.result_type(inst)?.part(1)?.0,
        };
        let (mut first, mut second) = (Values::new(), Values::new());
        for x in self.numbers(operand, false)? {
            let parts = if matches!(op, Glsl::Modf | Glsl::ModfStruct) {
                elementary::modf(self.b, x)
            } else {
                elementary::frexp(self.b, x)
            };
            first.push(self.narrow(parts[0], operand.ty.scalar()?));
            second.push(self.narrow(parts[1], second_type.scalar()?));
        }
        match pointer {
            Some(pointer) => self.store(&pointer, &second)?,
            None => first.extend(second),
        }
        Ok(first)
    }

    fn interpolate(
        &self,
        inst: &Instruction,
        point: SamplePoint,
        arguments: usize,
    ) -> Result<Values> {
        let pointer = self.pointer(inst.word(4)?)?;
        self.charge_for(&pointer.pointee)?;
        let args = if arguments == 0 {
            Values::new()
        } else {
            self.numbers(self.operand(inst, 5)?, false)?
        };
        match &pointer.place {
            Place::Input(inputs) if args.len() == arguments => {
                self.load_input(inputs, &pointer, Some((point, &args)))
            }
            _ => malformed("an interpolation is not of an input, or has the wrong position"),
        }
    }
}

fn rule(op: Glsl) -> Option<Rule> {
    use Glsl::*;
    use Rule::*;
    Some(match op {
        Round | RoundEven => Unary(|b, x| b.fround_even(x)),
        Trunc => Unary(|b, x| b.ftrunc(x)),
        Floor => Unary(|b, x| b.ffloor(x)),
        Ceil => Unary(|b, x| b.fceil(x)),
        Fract => Unary(|b, x| b.ffract(x)),
        FAbs => Unary(|b, x| b.fabs(x)),
        SAbs => Unary(|b, x| b.iabs(x)),
        FSign => Unary(elementary::sign),
        SSign => Unary(|b, x| b.imin(b.imax(x, -1), 1)),
        Radians => Unary(|b, x| b.fmul(x, PI / 180.0)),
        Degrees => Unary(|b, x| b.fmul(x, 180.0 / PI)),
        Sin => Unary(|b, x| b.fsin(x)),
        Cos => Unary(|b, x| b.fcos(x)),
        Tan => Unary(|b, x| b.fdiv(b.fsin(x), b.fcos(x))),
        Asin => Unary(|b, x| elementary::atan2(b, x, elementary::other_leg(b, x))),
        Acos => Unary(|b, x| elementary::atan2(b, elementary::other_leg(b, x), x)),
        Atan => Unary(|b, x| elementary::atan2(b, x, 1.0)),
        Atan2 => Binary(elementary::atan2),
        Sinh => Unary(elementary::sinh),
        Cosh => Unary(elementary::cosh),
        Tanh => Unary(elementary::tanh),
        Asinh => Unary(elementary::asinh),
        Acosh => Unary(elementary::acosh),
        Atanh => Unary(elementary::atanh),
        Pow => Binary(|b, x, y| b.fpow(x, y)),
        Exp => Unary(elementary::exp),
        Log => Unary(elementary::log),
        Exp2 => Unary(|b, x| b.fexp2(x)),
        Log2 => Unary(|b, x| b.flog2(x)),
        Sqrt => Unary(|b, x| b.fsqrt(x)),
        InverseSqrt => Unary(|b, x| b.frsqrt(x)),
        Ldexp => Binary(elementary::ldexp),
        FMin | NMin => Binary(|b, x, y| b.fmin(x, y)),
        FMax | NMax => Binary(|b, x, y| b.fmax(x, y)),
        UMin => Binary(|b, x, y| b.umin(x, y)),
        UMax => Binary(|b, x, y| b.umax(x, y)),
        SMin => Binary(|b, x, y| b.imin(x, y)),
        SMax => Binary(|b, x, y| b.imax(x, y)),
        FClamp | NClamp => Ternary(|b, x, low, high| b.fclamp(x, low, high)),
        UClamp => Ternary(|b, x, low, high| b.umin(b.umax(x, low), high)),
        SClamp => Ternary(|b, x, low, high| b.imin(b.imax(x, low), high)),
        // This form gives each end exactly.
        FMix => Ternary(|b, x, y, t| b.ffma(y, t, b.ffma(b.fneg(x), t, x))),
        Fma => Ternary(|b, x, y, z| b.ffma(x, y, z)),
        Step => Binary(|b, edge, x| b.select(b.flt(x, edge), 0.0, 1.0)),
        SmoothStep => Ternary(|b, low, high, x| {
            let t = b.fsat(b.fdiv(b.fsub(x, low), b.fsub(high, low)));
            b.fmul(b.fmul(t, t), b.ffma(t, -2.0, 3.0))
        }),
        FindILsb => Unary(|b, x| b.find_lsb(x)),
        FindUMsb => Unary(|b, x| b.find_msb(x)),
        FindSMsb => Unary(|b, x| b.find_msb(b.ixor(x, b.ishr(x, 31)))),
        _ => return None,
    })
}
