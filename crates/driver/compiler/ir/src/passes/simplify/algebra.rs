//! Algebraic identities. Arguments are already simplified, and a constant argument of a commutative
//! operation is second. Rules that can change a float's bits are skipped for exact instructions.

use super::Simplifier;
use crate::Alu::{self, *};
use crate::{Inst, Op, Shader, Type, Value, Values};

const ONE: u32 = 1f32.to_bits();
const TWO: u32 = 2f32.to_bits();
const MINUS_ONE: u32 = (-1f32).to_bits();
const MINUS_ZERO: u32 = (-0f32).to_bits();
const ALL: u32 = u32::MAX;

impl Simplifier<'_> {
    /// The bits of a constant; zero does for an undefined value.
    pub(super) fn known(&self, value: Value) -> Option<u32> {
        match self.shader[value].op {
            Op::Const(bits) => Some(bits),
            Op::Undefined => Some(0),
            _ => None,
        }
    }

    /// Whether a rewrite may assume that floats are finite, and ignore the sign of zero.
    fn is_loose(&self) -> bool {
        !self.exact && !self.shader.info.preserves_special_floats
    }

    /// The operation that gives `value` and its arguments, the last repeated to make three.
    fn source(&self, value: Value) -> Option<(Alu, [Value; 3])> {
        let Inst {
            op: Op::Alu(alu),
            args,
            ..
        } = &self.shader[value]
        else {
            return None;
        };
        Some((*alu, [0, 1, 2].map(|i| args[i.min(args.len() - 1)])))
    }

    /// `value` as an operation on something and a constant.
    fn source_with_constant(&self, value: Value) -> Option<(Alu, Value, u32)> {
        let Inst {
            op: Op::Alu(alu),
            args,
            ..
        } = &self.shader[value]
        else {
            return None;
        };
        let &[a, b] = &args[..] else { return None };
        Some((*alu, a, self.known(b)?))
    }

    fn make(&mut self, alu: Alu, args: &[Value]) -> Value {
        let (op, ty, args) = (Op::Alu(alu), alu.result_type(), Values::from_slice(args));
        let value = self.shader.add(Inst {
            op,
            ty,
            exact: self.exact,
            args,
        });
        self.instruction(value).unwrap_or(value)
    }

    fn make_with_constant(&mut self, alu: Alu, a: Value, bits: u32) -> Value {
        let constant = self.shader.constant(bits);
        self.make(alu, &[a, constant])
    }

    fn literal(&mut self, alu: Alu, bits: u32) -> Value {
        match alu.result_type() {
            Type::Bool => Shader::boolean(bits != 0),
            _ => self.shader.constant(bits),
        }
    }

    /// Puts an arithmetic instruction in canonical form, or gives a simpler value for it.
    pub(super) fn arithmetic(&mut self, value: Value) -> Option<Value> {
        let (alu, [mut a, mut b, c]) = self.source(value)?;
        let count = self.shader[value].args.len();
        if alu == Select {
            return self.select(a, b, c);
        }
        if let Some(bits) = alu.fold(&[a, b, c][..count], |arg| self.known(arg)) {
            return Some(self.literal(alu, bits));
        }
        let rank = |arg: Value| (self.known(arg).is_some(), arg);
        if alu.is_commutative() && rank(a) > rank(b) {
            self.shader[value].args.swap(0, 1);
            (a, b) = (b, a);
        }
        match (count, self.known(b)) {
            (1, _) => self.unary(alu, a),
            (2, Some(bits)) => (self.with_constant(alu, a, b, bits))
                .or_else(|| self.merge_constants(alu, a, bits))
                .or_else(|| self.through_select(alu, a, bits)),
            (2, None) => self.binary(alu, a, b),
            (_, factor) => self.fused(a, b, c, factor),
        }
    }

    fn unary(&mut self, alu: Alu, a: Value) -> Option<Value> {
        let (inner, [x, y, _]) = self.source(a)?;
        Some(match (alu, inner) {
            (FNeg, FNeg) | (Not, Not) | (BoolNot, BoolNot) => x,
            (FAbs, FNeg) => self.make(FAbs, &[x]),
            (FAbs, FAbs | FSat) | (FSat, FSat) => a,
            (
                FFloor | FCeil | FTrunc | FRoundEven,
                FFloor | FCeil | FTrunc | FRoundEven | SignedToFloat | UnsignedToFloat,
            ) => a,
            (FloatToSigned, FTrunc) => self.make(alu, &[x]),
            (FloatToHalf, HalfToFloat) if self.is_loose() => {
                self.make_with_constant(And, x, 0xffff)
            }
            (FRcp, FSqrt) if self.is_loose() => self.make(FRsqrt, &[x]),
            (FExp2, FMul) if self.is_loose() => match (self.source(x)?, self.known(y)?) {
                ((FLog2, [base, ..]), TWO) => self.make(FMul, &[base, base]),
                _ => return None,
            },
            (FExp2, FLog2) if self.is_loose() => x,
            (BoolNot, _) => self.make(opposite(inner)?, &[x, y]),
            _ => return self.through_select(alu, a, 0),
        })
    }

    fn with_constant(&mut self, alu: Alu, a: Value, b: Value, bits: u32) -> Option<Value> {
        Some(match (alu, bits) {
            (IAdd | Or | Xor | Shl | IShr | UShr | UMax | BoolOr | BoolXor, 0) => a,
            (IMul | UDiv | BoolAnd, 1) | (And | UMin, ALL) => a,
            (IMul | IMulHigh | UMulHigh | And | UMin | BoolAnd, 0)
            | (Or | UMax, ALL)
            | (BoolOr, 1) => b,
            (ULt, 0) => Shader::FALSE,
            (UGe, 0) => Shader::TRUE,
            (BoolXor, 1) => self.make(BoolNot, &[a]),
            (Xor, ALL) => self.make(Not, &[a]),
            (ISub, _) => self.make_with_constant(IAdd, a, bits.wrapping_neg()),
            (IMul, _) if bits.is_power_of_two() => self.make_with_constant(Shl, a, bits.ilog2()),
            (UDiv, _) if bits.is_power_of_two() => self.make_with_constant(UShr, a, bits.ilog2()),
            (Shl | IShr | UShr, 32..) => self.make_with_constant(alu, a, bits % 32),
            _ if self.exact => return None,
            (FAdd, MINUS_ZERO) | (FMul, ONE) => a,
            (FAdd, 0) if self.is_loose() => a,
            (FMul, 0) if self.is_loose() => b,
            (FMul, MINUS_ONE) => self.make(FNeg, &[a]),
            _ => return None,
        })
    }

    /// `(x inner first) alu second`, for constants `first` and `second`.
    fn merge_constants(&mut self, alu: Alu, a: Value, second: u32) -> Option<Value> {
        let (inner, x, first) = self.source_with_constant(a)?;
        let (alu, bits) = match (alu, inner) {
            (IAdd | IMul | And | Or | Xor | IMin | IMax | UMin | UMax, _) if alu == inner => {
                (alu, alu.evaluate([first, second, 0]))
            }
            (Shl, Shl) | (UShr, UShr) | (IShr, IShr) if first + second < 32 => {
                (alu, first + second)
            }
            (Shl, IMul) => (IMul, first << second),
            (IMul, Shl) => (IMul, second << first),
            (Shl, UShr | IShr) if first == second => (And, ALL << first),
            (UShr, Shl) if first == second => (And, ALL >> first),
            (And, UShr) if ALL >> first & !second == 0 => return Some(a),
            (And, Shl) if ALL << first & !second == 0 => return Some(a),
            (Shl, And) if ALL >> second & !first == 0 => (Shl, second),
            (UMin, And) if first <= second => return Some(a),
            (IEq | INe, IAdd) => (alu, second.wrapping_sub(first)),
            (FMin, FMax) if (first, second) == (0, ONE) => return Some(self.make(FSat, &[x])),

            _ => return None,
        };
        Some(self.make_with_constant(alu, x, bits))
    }

    /// Applies an operation with a constant to both sides of a choice between constants.
    fn through_select(&mut self, alu: Alu, a: Value, bits: u32) -> Option<Value> {
        let (Select, [condition, if_true, if_false]) = self.source(a)? else {
            return None;
        };
        let results =
            [self.known(if_true)?, self.known(if_false)?].map(|side| alu.evaluate([side, bits, 0]));
        let [if_true, if_false] = results.map(|result| self.literal(alu, result));
        Some(match (alu.result_type(), results) {
            _ if if_true == if_false => if_true,
            (Type::Bool, [1, _]) => condition,
            (Type::Bool, _) => self.make(BoolNot, &[condition]),
            _ => self.make(Select, &[condition, if_true, if_false]),
        })
    }

    fn binary(&mut self, alu: Alu, a: Value, b: Value) -> Option<Value> {
        if a == b {
            return match alu {
                And | Or | IMin | IMax | UMin | UMax | FMin | FMax | BoolAnd | BoolOr => Some(a),
                ISub | Xor | INe | ILt | ULt | FLt | BoolXor => Some(self.literal(alu, 0)),
                IEq | IGe | UGe => Some(Shader::TRUE),
                _ => None,
            };
        }
        match (alu, self.source(a), self.source(b)) {
            (BoolAnd | BoolOr, ..) if self.are_opposite(a, b) => {
                Some(Shader::boolean(alu == BoolOr))
            }
            (FMul, Some((FNeg, [x, ..])), Some((FNeg, [y, ..]))) => Some(self.make(FMul, &[x, y])),
            (ISub, Some((IAdd, [x, y, _])), _) if b == x || b == y => {
                Some(if b == x { y } else { x })
            }
            (ISub, ..) => {
                // The remainder of a division by a power of two.
                let (And, x, mask) = self.source_with_constant(b)? else {
                    return None;
                };
                (x == a).then(|| self.make_with_constant(And, a, !mask))
            }
            (Shl | IShr | UShr, ..) => {
                let (And, count, 31) = self.source_with_constant(b)? else {
                    return None;
                };
                Some(self.make(alu, &[a, count]))
            }
            _ => None,
        }
    }

    fn are_opposite(&self, a: Value, b: Value) -> bool {
        match (self.source(a), self.source(b)) {
            (Some((BoolNot, [x, ..])), _) if x == b => true,
            (_, Some((BoolNot, [x, ..]))) => x == a,
            (Some((first, x)), Some((second, y))) => x == y && opposite(first) == Some(second),
            _ => false,
        }
    }

    fn fused(&mut self, a: Value, b: Value, c: Value, factor: Option<u32>) -> Option<Value> {
        match (factor, self.known(c)) {
            (Some(ONE), _) => Some(self.make(FAdd, &[a, c])),
            _ if !self.is_loose() => None,
            (Some(0), _) => Some(c),
            (_, Some(0)) => Some(self.make(FMul, &[a, b])),
            _ => None,
        }
    }

    fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Option<Value> {
        if let Some(truth) = self.known(condition) {
            return Some(if truth != 0 { if_true } else { if_false });
        }
        let undefined = Shader::undefined(Type::Word);
        if if_true == if_false || if_false == undefined {
            return Some(if_true);
        }
        if if_true == undefined {
            return Some(if_false);
        }
        let args = match [condition, if_true, if_false].map(|arg| self.source(arg)) {
            [Some((BoolNot, [inner, ..])), ..] => [inner, if_false, if_true],
            [_, Some((Select, [inner, x, _])), _] if inner == condition => [condition, x, if_false],
            [.., Some((Select, [inner, _, y]))] if inner == condition => [condition, if_true, y],
            _ => return None,
        };
        Some(self.make(Select, &args))
    }
}

/// The comparison that holds exactly when this one does not. NaNs deny float orderings one.
fn opposite(comparison: Alu) -> Option<Alu> {
    let pairs = [(FEq, FNe), (IEq, INe), (ILt, IGe), (ULt, UGe)];
    pairs
        .into_iter()
        .flat_map(|(a, b)| [(a, b), (b, a)])
        .find(|pair| pair.0 == comparison)
        .map(|pair| pair.1)
}
