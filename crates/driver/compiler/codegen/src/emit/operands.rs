//! Operands as the instruction table takes them, with their lifetime hints.

use russet_isa::{Flags, Operand as IsaOperand};

use crate::mir::{File, Operand, Part};

/// How many bits of fraction a float immediate may have.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Precision {
    /// Three.
    Narrow,
    /// Four, from 0.25 up.
    Wide,
}

/// Whether the tested driver would use an immediate for this float.
pub fn is_float_immediate(bits: u32, precision: Precision) -> bool {
    let value = f32::from_bits(bits);
    let has_fourth_bit = precision == Precision::Wide && value.abs() >= 0.25;
    IsaOperand::float(value).is_some_and(|float| has_fourth_bit || float.number & 1 == 0)
}

/// The operand with its modifiers, and no hint.
pub fn plain(operand: Operand) -> IsaOperand {
    let place = match operand.file {
        File::Register => IsaOperand::register(operand.index),
        File::Uniform => IsaOperand::uniform(operand.index),
        File::Immediate => IsaOperand::immediate(operand.index),
        File::Frame => IsaOperand::frame(operand.index),
        File::Export => IsaOperand::export(operand.index),
    };
    let place = match operand.part {
        Part::Whole => place,
        Part::Low | Part::ZeroExtended => place.low(),
        Part::High => place.high(),
    };
    let place = flagged(place, Flags::ABS, operand.absolute);
    flagged(place, Flags::NEGATE, operand.negate)
}

pub fn flagged(operand: IsaOperand, flags: Flags, set: bool) -> IsaOperand {
    if set { operand.with(flags) } else { operand }
}

/// A source that is released at its last use.
pub fn released(operand: Operand) -> IsaOperand {
    flagged(
        plain(operand),
        Flags::RELEASE,
        operand.is_register() && operand.last_use,
    )
}

/// A source that is released at its last use, and kept in the cache until then.
pub fn hinted(operand: Operand) -> IsaOperand {
    flagged(
        released(operand),
        Flags::KEEP,
        operand.is_register() && !operand.last_use,
    )
}

/// A destination that is kept in the cache.
pub fn kept(operand: Operand) -> IsaOperand {
    plain(operand).with(Flags::KEEP)
}

/// The low half of a register, or an immediate.
pub fn low_half(operand: Operand, register: fn(Operand) -> IsaOperand) -> IsaOperand {
    match operand.file {
        File::Immediate => plain(operand),
        _ => register(operand).low(),
    }
}

/// Reads an immediate as a float; selection has checked that it is one.
pub fn float(operand: Operand, register: fn(Operand) -> IsaOperand) -> IsaOperand {
    match operand.file {
        File::Immediate => {
            let float = IsaOperand::float(f32::from_bits(operand.index)).unwrap_or_default();
            flagged(float, Flags::NEGATE, operand.negate)
        }
        _ => register(operand),
    }
}

/// Sources that several instructions read in turn: a register is released by the last of them.
pub fn in_turn(sources: &[Operand]) -> impl Iterator<Item = Operand> {
    sources
        .iter()
        .enumerate()
        .map(|(position, &source)| Operand {
            last_use: source.last_use
                && !sources[position + 1..]
                    .iter()
                    .any(|s| s.same_place(&source)),
            ..source
        })
}
