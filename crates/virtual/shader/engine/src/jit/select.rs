//! Chooses the instructions for each step.
//!
//! The target may share a register with an operand, so a sequence writes it only after it has read
//! them all.

use iced_x86::{Instruction, MemoryOperand};
use russet_lanes::semantics::{CANONICAL_NAN, SIGN_BIT};
use russet_lanes::{Binary, Op, Unary, Value};

use super::abi;
use super::assembler::{Assembler, Reg, Source};
use super::encodings::{self as x86, Predicate, Rounding, Vector};
use super::registers::{Registers, SCRATCH};
use super::resources::{gather, look_up};
use crate::plan::{Step, Work};

const TWO_TO_31: u32 = 2_147_483_648f32.to_bits();
const TWO_TO_32: u32 = 4_294_967_296f32.to_bits();

pub fn emit_step(registers: &mut Registers, step: &Step) {
    let target = match step.work {
        Work::Copy(value) => {
            let source = registers.source(value);
            with_target(registers, step, |asm, target| asm.copy(target, source))
        }
        Work::Compute(op) => compute(registers, step, op),
    };
    registers.define(step, target);
}

fn with_target(
    registers: &mut Registers,
    step: &Step,
    emit: impl FnOnce(&mut Assembler, Reg),
) -> Reg {
    let target = registers.target(step);
    emit(registers.assembler, target);
    target
}

fn compute(registers: &mut Registers, step: &Step, op: Op) -> Reg {
    let [t0, t1] = SCRATCH;
    match op {
        Op::Uniform(word) => {
            let target = registers.target(step);
            registers.broadcast_uniform(target, word);
            target
        }
        Op::LaneIndex => with_target(registers, step, |asm, target| {
            asm.copy(target, asm.lane_numbers())
        }),
        Op::Unary(op, a) => {
            let a = registers.load(a);
            with_target(registers, step, |asm, target| unary(asm, op, target, a))
        }
        Op::Binary(op, a, b) => binary_step(registers, step, op, a, b),
        Op::Fma(a, b, c) => {
            let (a, b) = if registers.is_loaded(a) {
                (a, b)
            } else {
                (b, a)
            };
            let (a, b, c) = (registers.load(a), registers.source(b), registers.source(c));
            with_target(registers, step, |asm, target| fma(asm, target, a, b, c))
        }
        Op::Select(mask, if_set, if_clear) => {
            let (mask, if_clear, if_set) = (
                registers.load(mask),
                registers.load(if_clear),
                registers.source(if_set),
            );
            with_target(registers, step, |asm, target| {
                asm.blend(target, mask, if_set, if_clear)
            })
        }
        Op::QuadSwizzle(a, lanes) => {
            let a = registers.source(a);
            with_target(registers, step, |asm, target| {
                permute(asm, target, a, lanes)
            })
        }
        Op::Coefficient { index, part } => with_target(registers, step, |asm, target| {
            load_coefficients(asm, t0, index);
            permute(asm, target, t0.into(), [part; 4]);
        }),
        Op::Interpolate { index, x, y } => {
            let (x, y) = (registers.load(x), registers.load(y));
            // Built in the target unless that would destroy a coordinate.
            with_target(registers, step, |asm, target| {
                load_coefficients(asm, t0, index);
                permute(asm, t1, t0.into(), [1; 4]);
                if target == x || target == y {
                    permute(asm, t0, t0.into(), [2; 4]);
                    asm.binary(x86::FMA_SCALE, t1, y, t0);
                    load_coefficients(asm, t0, index);
                    permute(asm, t0, t0.into(), [0; 4]);
                    asm.binary(x86::FMA_ADD_TO, t1, t0, x);
                    return asm.copy(target, t1);
                }
                permute(asm, target, t0.into(), [2; 4]);
                permute(asm, t0, t0.into(), [0; 4]);
                asm.binary(x86::FMA_ADD_TO, target, t1, y);
                asm.binary(x86::FMA_ADD_TO, target, t0, x);
            })
        }
        Op::LookUp { first, index } => {
            let index = registers.load(index);
            with_target(registers, step, |asm, target| {
                look_up(asm, target, first, index)
            })
        }
        Op::Gather {
            window,
            index,
            mask,
        } => {
            let index = registers.load(index);
            let mask =
                (registers.constant_of(mask) != Some(u32::MAX)).then(|| registers.load(mask));
            with_target(registers, step, |asm, target| {
                gather(asm, target, window, index, mask)
            })
        }
        Op::Constant(_) | Op::Parameter(_) | Op::Get(_) | Op::Effect(_) | Op::Result { .. } => {
            unreachable!("these have places, not steps")
        }
    }
}

fn permute(asm: &mut Assembler, target: Reg, source: Source, lanes: [u8; 4]) {
    asm.unary_with(
        x86::PERMUTE,
        target,
        source,
        lanes
            .iter()
            .rev()
            .fold(0, |control, &lane| control << 2 | u32::from(lane)),
    );
}

/// Puts A, B, C and the padding of a register in the four lanes of each quad.
fn load_coefficients(asm: &mut Assembler, target: Reg, index: u16) {
    let of_quad = |quad: usize| {
        MemoryOperand::with_base_displ(
            abi::QUAD_POINTERS[quad],
            i64::from(index) * size_of::<[f32; 4]>() as i64,
        )
    };
    asm.unary(x86::FILL_QUADS, target, of_quad(0));
    for quad in 1..asm.slice_lanes() / 4 {
        asm.emit(Instruction::with4(
            x86::INSERT_QUAD.code(asm.isa),
            asm.full(target),
            asm.full(target),
            of_quad(quad),
            quad as u32,
        ));
    }
}

fn fma(asm: &mut Assembler, target: Reg, a: Reg, b: Source, c: Source) {
    match (b, c) {
        (_, Source::Reg(c)) if c == target => asm.binary(x86::FMA_ADD_TO, target, a, b),
        (Source::Reg(b), _) if b == target => asm.binary(x86::FMA_SCALE, target, a, c),
        (Source::Reg(b), _) if a == target => asm.binary(x86::FMA_SCALE, target, b, c),
        _ if a == target => {
            asm.copy(SCRATCH[0], b);
            asm.binary(x86::FMA_SCALE, target, SCRATCH[0], c);
        }
        _ => {
            asm.copy(target, c);
            asm.binary(x86::FMA_ADD_TO, target, a, b);
        }
    }
}

fn compare_floats(
    asm: &mut Assembler,
    predicate: Predicate,
    target: Reg,
    a: Reg,
    b: impl Into<Source>,
) {
    asm.compare(x86::F_COMPARE, Some(predicate), target, a, b);
}

fn unary(asm: &mut Assembler, op: Unary, target: Reg, a: Reg) {
    let [t0, t1] = SCRATCH;
    let to_halves = |asm: &mut Assembler| {
        asm.emit(Instruction::with3(
            x86::TO_HALVES.code(asm.isa),
            asm.half(t0),
            asm.full(a),
            Rounding::NearestEven as u32,
        ));
    };
    let from_half_register = |asm: &mut Assembler, op: Vector| {
        asm.emit(Instruction::with2(
            op.code(asm.isa),
            asm.full(target),
            asm.half(t0),
        ))
    };
    match op {
        Unary::FNeg => asm.binary_constant(x86::XOR, target, a, SIGN_BIT),
        Unary::FAbs => asm.binary_constant(x86::AND, target, a, !SIGN_BIT),
        Unary::FSqrt => asm.unary(x86::F_SQRT, target, a),
        Unary::FFloor => asm.unary_with(x86::F_ROUND, target, a, Rounding::Down as u32),
        Unary::FCeil => asm.unary_with(x86::F_ROUND, target, a, Rounding::Up as u32),
        Unary::FTrunc => asm.unary_with(x86::F_ROUND, target, a, Rounding::TowardZero as u32),
        Unary::FRoundEven => asm.unary_with(x86::F_ROUND, target, a, Rounding::NearestEven as u32),
        Unary::FSaturate => {
            // The maximum gives its second operand for a NaN or two zeros.
            asm.binary_constant(x86::F_MAX, target, a, 0);
            asm.binary_constant(x86::F_MIN, target, target, 1f32.to_bits());
        }
        Unary::F16ToF32 => {
            asm.narrow(t0, a, t1);
            from_half_register(asm, x86::FROM_HALVES);
        }
        Unary::F32ToF16 => {
            to_halves(asm);
            from_half_register(asm, x86::WIDEN);
        }
        Unary::RoundToF16 => {
            to_halves(asm);
            from_half_register(asm, x86::FROM_HALVES);
        }
        Unary::I32ToF32 => asm.unary(x86::FROM_INT, target, a),
        Unary::U32ToF32 => {
            // Both halves convert exactly, so only their sum rounds.
            asm.unary_with(x86::SHR_U_BY, t0, a, 16);
            asm.unary(x86::FROM_INT, t0, t0);
            asm.binary_constant(x86::AND, target, a, u16::MAX.into());
            asm.unary(x86::FROM_INT, target, target);
            asm.binary_constant(x86::FMA_ADD_TO, target, t0, 65536f32.to_bits());
        }
        Unary::F32ToI32 => {
            // Out of range, the conversion gives the least integer.
            let limit = asm.constant(TWO_TO_31);
            compare_floats(asm, Predicate::GreaterOrEqual, t0, a, limit);
            compare_floats(asm, Predicate::Equal, t1, a, a);
            asm.unary(x86::TO_INT, target, a);
            asm.binary(x86::XOR, target, target, t0);
            asm.binary(x86::AND, target, target, t1);
        }
        Unary::F32ToU32 => {
            // From 2^31 on, the signed conversion gives just the top bit; the excess supplies the rest.
            asm.binary_constant(x86::F_MAX, t0, a, 0);
            asm.unary(x86::TO_INT, target, t0);
            asm.binary_constant(x86::F_SUB, t1, t0, TWO_TO_31);
            asm.binary_constant(x86::F_MAX, t1, t1, 0);
            asm.unary(x86::TO_INT, t1, t1);
            asm.binary(x86::OR, target, target, t1);
            let limit = asm.constant(TWO_TO_32);
            compare_floats(asm, Predicate::GreaterOrEqual, t0, t0, limit);
            asm.binary(x86::OR, target, target, t0);
        }
        Unary::SpreadByte => {
            asm.unary_with(x86::SHL_BY, t0, a, 4);
            asm.binary(x86::OR, t0, t0, a);
            asm.binary_constant(x86::AND, t0, t0, 0x0f0f);
            asm.copy(t1, asm.spread_nibbles());
            asm.binary(x86::LOOK_UP_BYTES, target, t1, t0);
        }
        Unary::CanonicalNan => {
            asm.compare_for_blend(x86::F_COMPARE, Some(Predicate::Unordered), t0, a, a);
            let nan = asm.constant(CANONICAL_NAN);
            asm.blend_wanted(target, t0, nan, a);
        }
    }
}

fn binary_step(registers: &mut Registers, step: &Step, op: Binary, a: Value, b: Value) -> Reg {
    let shift_by = match op {
        Binary::Shl => Some(x86::SHL_BY),
        Binary::ShrU => Some(x86::SHR_U_BY),
        Binary::ShrS => Some(x86::SHR_S_BY),
        _ => None,
    };
    if let (Some(shift), Some(count)) = (shift_by, registers.constant_of(b)) {
        let a = registers.load(a);
        return with_target(registers, step, |asm, target| {
            asm.unary_with(shift, target, a, count.min(u32::BITS))
        });
    }
    // x86 has these three the other way round, and only its second operand may be memory.
    let reversed = matches!(op, Binary::AndNot | Binary::LtS | Binary::PackHalves);
    let (first, second) =
        if reversed || (op.is_commutative() && !registers.is_loaded(a) && registers.is_loaded(b)) {
            (b, a)
        } else {
            (a, b)
        };
    let (first, second) = (registers.load(first), registers.source(second));
    with_target(registers, step, |asm, target| {
        binary(asm, op, target, first, second)
    })
}

fn binary(asm: &mut Assembler, op: Binary, target: Reg, first: Reg, second: Source) {
    let [t0, t1] = SCRATCH;
    let single = match op {
        Binary::Add => x86::ADD,
        Binary::Sub => x86::SUB,
        Binary::Mul => x86::MUL,
        Binary::And => x86::AND,
        Binary::Or => x86::OR,
        Binary::Xor => x86::XOR,
        Binary::AndNot => x86::NOT_AND,
        Binary::Shl => x86::SHL,
        Binary::ShrU => x86::SHR_U,
        Binary::ShrS => x86::SHR_S,
        Binary::MinS => x86::MIN_S,
        Binary::MaxS => x86::MAX_S,
        Binary::MinU => x86::MIN_U,
        Binary::MaxU => x86::MAX_U,
        Binary::FAdd => x86::F_ADD,
        Binary::FSub => x86::F_SUB,
        Binary::FMul => x86::F_MUL,
        Binary::FDiv => x86::F_DIV,
        Binary::FAtLeast => x86::F_MAX,
        Binary::FAtMost => x86::F_MIN,
        Binary::Eq => return asm.compare(x86::EQUAL, None, target, first, second),
        Binary::LtS => return asm.compare(x86::GREATER, None, target, first, second),
        Binary::FEq => return compare_floats(asm, Predicate::Equal, target, first, second),
        Binary::FLt => return compare_floats(asm, Predicate::Less, target, first, second),
        Binary::FLe => return compare_floats(asm, Predicate::LessOrEqual, target, first, second),
        Binary::MulHighU => return multiply_high(asm, x86::MUL_EVEN_U, target, first, second),
        Binary::MulHighS => return multiply_high(asm, x86::MUL_EVEN_S, target, first, second),
        Binary::LtU => {
            asm.binary(x86::MAX_U, t0, first, second);
            asm.compare(x86::EQUAL, None, t0, t0, first);
            return asm.binary_constant(x86::XOR, target, t0, u32::MAX);
        }
        Binary::PackHalves => {
            let low_half = asm.constant(u16::MAX.into());
            asm.unary_with(x86::SHL_BY, t0, first, 16);
            asm.copy(t1, low_half);
            asm.binary(x86::AND, t1, t1, second);
            return asm.binary(x86::OR, target, t0, t1);
        }
    };
    asm.binary(single, target, first, second);
}

/// x86 multiplies even lanes into 64 bits, so the odd lanes are shifted down for a second pass.
fn multiply_high(asm: &mut Assembler, multiply_even: Vector, target: Reg, a: Reg, b: Source) {
    let [odd, even] = SCRATCH;
    asm.copy(even, b);
    asm.unary_with(x86::SHR_PAIRS, even, even, u32::BITS);
    asm.unary_with(x86::SHR_PAIRS, odd, a, u32::BITS);
    asm.binary(multiply_even, odd, odd, even);
    asm.binary(multiply_even, even, a, b);
    asm.unary_with(x86::SHR_PAIRS, even, even, u32::BITS);
    asm.unary_with(x86::SHR_PAIRS, odd, odd, u32::BITS);
    asm.unary_with(x86::SHL_PAIRS, odd, odd, u32::BITS);
    asm.binary(x86::OR, target, even, odd);
}
