//! Moves, arithmetic, conversions and work across lanes.

use russet_ir::{Alu, Axis, Packing, SUBGROUP_SIZE, Scan, Unpacking};
use russet_isa::apple9::{
    self, Condition, Field, Instruction, IntegerType, Norm, Op as IsaOp, Packed, Reduction,
    Shuffle, truth,
};
use russet_isa::{Flags, Operand as IsaOperand};

use super::operands::{flagged, float, hinted, in_turn, kept, low_half, plain, released};
use super::{Carry, Completion, Emitted, Emitter, Hazards};
use crate::mir::{
    File, Function, Inst, LOW_REGISTERS, NEGATIVE_ZERO, Number, Op, Operand, Part, QUAD_LANES,
    Relation, Route, SIGN_BIT, Test,
};

const ZERO: IsaOperand = IsaOperand::immediate(0);

fn reduction(alu: Alu) -> Option<Reduction> {
    Some(match alu {
        Alu::And => Reduction::And,
        Alu::Or => Reduction::Or,
        Alu::Xor => Reduction::Xor,
        Alu::IAdd => Reduction::Iadd,
        Alu::IMin => Reduction::Imin,
        Alu::IMax => Reduction::Imax,
        Alu::UMin => Reduction::Umin,
        Alu::UMax => Reduction::Umax,
        Alu::FMin => Reduction::Fmin,
        Alu::FMax => Reduction::Fmax,
        Alu::FAdd => Reduction::Fadd,
        Alu::FMul => Reduction::Fmul,
        _ => return None,
    })
}

/// Whether one instruction is known to do this reduction or scan.
pub fn is_native_reduction(alu: Alu, scan: Scan) -> bool {
    match scan {
        Scan::Reduce(lanes) => {
            reduction(alu).is_some() && (lanes == QUAD_LANES || u32::from(lanes) == SUBGROUP_SIZE)
        }
        Scan::Exclusive => matches!(alu, Alu::IAdd | Alu::FAdd | Alu::FMul),
        Scan::Inclusive => false,
    }
}

pub fn condition(test: Test) -> Condition {
    use {Number::*, Relation::*};
    match (test.number, test.relation) {
        (Float, Equal) => Condition::FloatEqual,
        (Float, Less) => Condition::FloatLess,
        (Float, Greater) => Condition::FloatGreater,
        (_, GreaterOrEqual) => Condition::FloatGreaterEqual,
        (_, Equal) => Condition::Equal,
        (Signed, Less) => Condition::SignedLess,
        (Signed, Greater) => Condition::SignedGreater,
        (Unsigned, Less) => Condition::UnsignedLess,
        (Unsigned, Greater) => Condition::UnsignedGreater,
    }
}

/// The two operands that a test compares.
pub fn compared(
    test: Test,
    sources: &[Operand],
    hint: fn(Operand) -> IsaOperand,
) -> [IsaOperand; 2] {
    [sources[0], sources[1]].map(|source| match test.number {
        Number::Float => float(source, hint),
        _ => hint(source),
    })
}

fn function_op(function: Function) -> IsaOp {
    match function {
        Function::Reciprocal => IsaOp::Rcp,
        Function::ReciprocalRoot => IsaOp::Rsqrt,
        Function::RootFactor => IsaOp::SqrtFactor,
        Function::SineFactor => IsaOp::SinFactor,
        Function::Exp2 => IsaOp::Exp2,
        Function::Log2 => IsaOp::Log2,
        Function::RoundEven => IsaOp::Rint,
        Function::Floor => IsaOp::Floor,
        Function::Ceiling => IsaOp::Ceil,
        Function::Truncate => IsaOp::Trunc,
    }
}

/// An immediate goes first and a uniform second; the short forms negate only the second.
fn float_binary(op: IsaOp, dest: Operand, mut a: Operand, mut b: Operand) -> Instruction {
    if op == IsaOp::Fmul && !b.is_immediate() {
        b.negate ^= std::mem::take(&mut a.negate);
    }
    let converts = b == NEGATIVE_ZERO && (a.part, dest.part) != (Part::Whole, Part::Whole);
    if (b.is_immediate() && !converts) || (a.negate && !b.negate && !b.is_immediate()) {
        (a, b) = (b, a);
    }
    Instruction::new(op, &[kept(dest), float(a, hinted), float(b, hinted)])
}

/// The product's sign goes on the second factor, and an immediate's sign is a modifier.
fn multiply_add(dest: Operand, sources: &[Operand]) -> Instruction {
    let [mut a, mut b, c] = std::array::from_fn(|position| match sources[position] {
        source if source.is_immediate() => Operand {
            negate: source.index & SIGN_BIT != 0,
            ..Operand::immediate(source.index & !SIGN_BIT)
        },
        source => source,
    });
    b.negate ^= std::mem::take(&mut a.negate);
    // The four-byte form adds to its destination, and has no hints for that source.
    let is_short = |o: &Operand| {
        o.is_register()
            && o.index < LOW_REGISTERS
            && o.part == Part::Whole
            && !o.negate
            && !o.absolute
    };
    let accumulates = c.same_place(&dest) && [a, b, c].iter().all(is_short);
    let addend = float(c, if accumulates { plain } else { hinted });
    Instruction::new(
        IsaOp::Ffma,
        &[kept(dest), hinted(a), float(b, hinted), addend],
    )
}

fn extremum(op: Op, dest: Operand, sources: &[Operand]) -> Instruction {
    let isa_op = match op {
        Op::Min(Number::Float) => IsaOp::Fmin,
        Op::Min(Number::Signed) => IsaOp::Imin,
        Op::Min(Number::Unsigned) => IsaOp::Umin,
        Op::Max(Number::Float) => IsaOp::Fmax,
        Op::Max(Number::Signed) => IsaOp::Imax,
        _ => IsaOp::Umax,
    };
    let second = match isa_op {
        IsaOp::Fmin | IsaOp::Fmax => float(sources[1], hinted),
        _ => hinted(sources[1]),
    };
    Instruction::new(isa_op, &[kept(dest), hinted(sources[0]), second])
}

fn logic(table: u8, dest: Operand, sources: &[Operand]) -> Instruction {
    let second = flagged(hinted(sources[1]), Flags::WIDE, sources[1].is_immediate());
    let dest = flagged(plain(dest), Flags::KEEP, dest.file == File::Export);
    Instruction::new(IsaOp::Logic, &[dest, hinted(sources[0]), second]).with(Field::Truth, table)
}

/// An instruction with a destination and all of `inst`'s sources.
fn direct(
    op: IsaOp,
    dest: IsaOperand,
    inst: &Inst,
    hint: fn(Operand) -> IsaOperand,
) -> Instruction {
    let mut operands = [dest; 5];
    for (operand, &source) in operands[1..].iter_mut().zip(&inst.sources) {
        *operand = hint(source);
    }
    Instruction::new(op, &operands[..=inst.sources.len()])
}

/// The one instruction for an operation that computes `dest` at once, if it is such an operation.
fn single(inst: &Inst, dest: Operand) -> Option<(Instruction, Carry)> {
    use Carry::*;
    let sources = &inst.sources[..];
    let new = Instruction::new;
    let shift = |op| {
        new(
            op,
            &[
                plain(dest),
                ZERO,
                released(sources[0]),
                released(sources[1]),
            ],
        )
    };
    let sign = |operand, signed| flagged(operand, Flags::SIGN_EXTEND, signed);
    let cube = |mode: u8| direct(IsaOp::Cube, plain(dest), inst, hinted).with(Field::Mode, mode);
    Some(match inst.op {
        Op::FAdd => (
            float_binary(IsaOp::Fadd, dest, sources[0], sources[1]),
            Always,
        ),
        Op::FMul => (
            float_binary(IsaOp::Fmul, dest, sources[0], sources[1]),
            Always,
        ),
        Op::FFma => (multiply_add(dest, sources), Always),
        Op::Project { coefficient } => {
            let coefficient = IsaOperand::coefficient(coefficient.into());
            (
                new(
                    IsaOp::FmulCoefficient,
                    &[
                        kept(dest),
                        hinted(sources[0]),
                        hinted(sources[1]),
                        coefficient,
                    ],
                ),
                Never,
            )
        }
        Op::Min(_) | Op::Max(_) => (extremum(inst.op, dest, sources), Always),
        Op::Select(test) => {
            let [a, b] = compared(test, sources, hinted);
            let select = new(
                IsaOp::Select,
                &[plain(dest), a, b, hinted(sources[2]), hinted(sources[3])],
            );
            let is_long = sources.iter().any(|source| source.absolute);
            (
                select.with(Field::Condition, condition(test)),
                if is_long { AtLastUse } else { Always },
            )
        }
        Op::Function(function) => (
            direct(function_op(function), kept(dest), inst, released),
            Always,
        ),
        Op::Derivative(axis) => {
            let op = if axis == Axis::X {
                IsaOp::Dfdx
            } else {
                IsaOp::Dfdy
            };
            let source = flagged(plain(sources[0]), Flags::KEEP, !sources[0].last_use);
            (new(op, &[kept(dest), source]), AtLastUse)
        }
        Op::ToFloat { signed } => (
            new(
                IsaOp::IntToFloat,
                &[kept(dest), sign(released(sources[0]), signed)],
            ),
            AtLastUse,
        ),
        Op::ToInteger { signed } => {
            let to = if signed {
                IntegerType::S32
            } else {
                IntegerType::U32
            };
            (
                direct(IsaOp::FloatToInt, kept(dest), inst, hinted).with(Field::To, to),
                AtLastUse,
            )
        }
        Op::Pack(Packing::Unorm2x16) => (
            direct(IsaOp::PackNorm, plain(dest).low(), inst, plain)
                .with(Field::Norm, Norm::Unorm16),
            Never,
        ),
        Op::Pack(Packing::Rgb10A2) => (
            direct(IsaOp::PackFormat, plain(dest), inst, hinted)
                .with(Field::Packed, Packed::Rgb10a2),
            AtLastUse,
        ),
        Op::Pack(Packing::Rg11B10Float) => {
            let [r, g, b] = std::array::from_fn(|channel| hinted(sources[channel]));
            let pack = new(
                IsaOp::PackFormat,
                &[plain(dest), r, g, b, float(Operand::immediate(0), plain)],
            );
            (pack.with(Field::Packed, Packed::Rg11b10), AtLastUse)
        }
        Op::Unpack { part, signed } => {
            let word = hinted(sources[0]);
            let (source, norms) = match part {
                Unpacking::LowBytes => (word.low(), [Norm::Unorm8, Norm::Snorm8]),
                Unpacking::HighBytes => (word.high(), [Norm::Unorm8, Norm::Snorm8]),
                Unpacking::Halves => (word, [Norm::Unorm16, Norm::Snorm16]),
            };
            (
                new(IsaOp::UnpackNorm, &[plain(dest), source])
                    .with(Field::Norm, norms[usize::from(signed)]),
                AtLastUse,
            )
        }
        Op::CubeFace => (cube(0), Never),
        Op::CubeCoordinate(axis) => (cube(1 + axis as u8), Never),

        Op::IAdd => (direct(IsaOp::Iadd, plain(dest), inst, hinted), Always),
        Op::ISub => (direct(IsaOp::Isub, plain(dest), inst, hinted), Always),
        Op::IMad => (direct(IsaOp::Imad, plain(dest), inst, hinted), Always),
        Op::MultiplyWide { signed } => {
            let [a, b] = [sources[0], sources[1]].map(|factor| sign(hinted(factor), signed));
            (new(IsaOp::Imad, &[plain(dest).pair(), a, b, ZERO]), Always)
        }
        Op::And => (logic(truth::AND, dest, sources), Always),
        Op::Or => (logic(truth::OR, dest, sources), Always),
        Op::Xor => (logic(truth::XOR, dest, sources), Always),
        Op::ShiftLeft => (shift(IsaOp::BitInsert), Always),
        Op::ShiftRight { bits } => (shift(IsaOp::BitExtract).with(Field::Width, bits), Always),
        Op::ShiftRightSigned => (direct(IsaOp::Asr, plain(dest), inst, released), Always),
        Op::BitCount => (
            direct(IsaOp::Popcount, plain(dest), inst, hinted),
            AtLastUse,
        ),
        Op::BitReverse => (
            direct(IsaOp::BitReverse, plain(dest), inst, hinted),
            AtLastUse,
        ),
        Op::FindMsb => (direct(IsaOp::FindMsb, plain(dest), inst, hinted), AtLastUse),

        Op::Ballot => (
            new(IsaOp::SimdBallot, &[kept(dest), released(sources[0]), ZERO])
                .with(Field::Invert, true),
            Never,
        ),
        Op::Shuffle(route) => {
            let op = if route == Route::InQuad {
                IsaOp::QuadShuffle
            } else {
                IsaOp::SimdShuffle
            };
            let pattern = if route == Route::Xor {
                Shuffle::Xor
            } else {
                Shuffle::Index
            };
            let shuffle = new(
                op,
                &[kept(dest), plain(sources[0]), low_half(sources[1], plain)],
            );
            (shuffle.with(Field::Pattern, pattern), Never)
        }
        Op::Reduce(alu, scan) => {
            let op = if scan == Scan::Reduce(QUAD_LANES) {
                IsaOp::QuadReduce
            } else {
                IsaOp::SimdReduce
            };
            let lanes = if scan == Scan::Exclusive {
                apple9::Scan::Exclusive
            } else {
                apple9::Scan::All
            };
            let source = sign(kept(sources[0]), matches!(alu, Alu::IMin | Alu::IMax));
            (
                new(op, &[kept(dest), source])
                    .with(Field::Reduction, reduction(alu)?)
                    .with(Field::Scan, lanes),
                Never,
            )
        }
        _ => return None,
    })
}

impl Emitter<'_> {
    /// Emits anything but control flow.
    pub(super) fn arithmetic(&mut self, inst: &Inst) -> Emitted {
        match (inst.op, inst.dest) {
            (Op::Copy, Some(dest)) => self.copy(dest, inst.sources[0]),
            (Op::PackHalves, Some(dest)) => self.pack_halves(dest, &inst.sources),
            (Op::Pack(Packing::Unorm4x8), Some(dest)) => {
                for (half, pair) in [plain(dest).low(), plain(dest).high()]
                    .into_iter()
                    .zip(inst.sources.chunks(2))
                {
                    let pack =
                        Instruction::new(IsaOp::PackNorm, &[half, plain(pair[0]), plain(pair[1])]);
                    self.issue(
                        pack.with(Field::Norm, Norm::Unorm8),
                        Hazards::of(inst, Carry::Never),
                    )?;
                }
                Ok(())
            }
            (_, dest) => match dest.and_then(|dest| single(inst, dest)) {
                Some((mut instruction, carry)) => {
                    if inst.saturate {
                        instruction.set(Field::Saturate, true);
                    }
                    self.issue(instruction, Hazards::of(inst, carry))
                }
                None => self.memory(inst),
            },
        }
    }

    fn copy(&mut self, dest: Operand, source: Operand) -> Emitted {
        let hazards = |carry| Hazards::new(Some(dest), &[source], carry);
        let copy = |source| Instruction::new(IsaOp::Mov, &[plain(dest), source]);
        match (dest.file, source.file) {
            (File::Uniform, _) => {
                let add = Instruction::new(
                    IsaOp::Iadd,
                    &[plain(dest), hinted(source), ZERO.with(Flags::WIDE)],
                );
                self.issue(add, hazards(Carry::Always))
            }
            (File::Export, File::Register) => self.issue(
                logic(truth::OR, dest, &[source, source]),
                hazards(Carry::Always),
            ),
            (File::Frame, _) => {
                self.statistics.spills += 1;
                let save = copy(plain(source).with(Flags::RELEASE));
                self.issue_late(save, hazards(Carry::Always).completing(Completion::Saving))
            }
            (_, File::Frame) => {
                self.statistics.fills += 1;
                self.issue_late(
                    copy(plain(source)),
                    hazards(Carry::Always).completing(Completion::Late),
                )
            }
            (_, File::Immediate) => self.issue(copy(plain(source)), hazards(Carry::Never)),
            _ => {
                self.statistics.copies += u32::from(source.is_register());
                self.issue(copy(hinted(source)), hazards(Carry::Always))
            }
        }
    }

    fn pack_halves(&mut self, dest: Operand, sources: &[Operand]) -> Emitted {
        let halves = [plain(dest).low(), plain(dest).high()];
        for (half, source) in halves.into_iter().zip(in_turn(sources)) {
            let narrow = Instruction::new(
                IsaOp::Fadd,
                &[half, hinted(source), float(NEGATIVE_ZERO, plain)],
            );
            self.issue(
                narrow,
                Hazards::new(Some(dest), &[source], Carry::AtLastUse),
            )?;
        }
        Ok(())
    }

    /// Clears the high half of a result of 16 bits. That need not wait for the low half.
    pub(super) fn finish_result(&mut self, inst: &Inst) -> Emitted {
        let word = match (inst.op, inst.dest) {
            (Op::CubeFace, Some(dest)) => dest.word(1),
            (_, Some(dest)) if dest.part == Part::ZeroExtended => dest.word(0),
            _ => return Ok(()),
        };
        self.clear_high_half(word)
    }

    pub(super) fn clear_high_half(&mut self, register: Operand) -> Emitted {
        self.put(Instruction::new(IsaOp::Zero, &[plain(register).high()]))
    }
}
