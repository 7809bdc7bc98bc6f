//! Reads and writes operands. Each 32-bit register is the state word of the same number.

use russet_isa::{File, Flags, Operand, Size};
use russet_lanes::{Binary, Half, Unary, Value, Word};

use crate::lifter::Lifter;

/// The samples of a fragment that the shader has not killed.
pub const COVERAGE: Word = Word::State(u16::MAX);

/// Element `index` of the tuple that starts at `first`.
pub fn element(first: Operand, index: usize) -> Operand {
    Operand {
        number: first.number + index as u32 * first.size.halves(),
        ..first
    }
}

/// Each component that a mask selects, with the register that holds it.
pub fn components(first: Operand, mask: i64) -> impl Iterator<Item = (usize, Operand)> {
    let selected = (0..4).filter(move |component| mask >> component & 1 != 0);
    selected
        .enumerate()
        .map(move |(index, component)| (component, element(first, index)))
}

fn word_of(operand: Operand) -> Word {
    Word::State(operand.word() as u16)
}

fn half_of(operand: Operand) -> Half {
    if operand.number.is_multiple_of(2) {
        Half::Low
    } else {
        Half::High
    }
}

impl Lifter<'_> {
    /// The low word of an operand, extended with zeros. Valid in active lanes.
    pub fn bits(&mut self, operand: Operand) -> Value {
        let whole = match operand.file {
            File::Register => self.b.read(word_of(operand)),
            File::Uniform => self.b.uniform(operand.word() as u8),
            _ => return self.b.constant(operand.number),
        };
        if operand.size == Size::Half {
            self.b.half(whole, half_of(operand))
        } else {
            whole
        }
    }

    /// As [`Self::bits`], valid in every lane.
    pub fn bits_in_all_lanes(&mut self, operand: Operand) -> Value {
        if operand.file == File::Register {
            self.b.read_all(word_of(operand));
        }
        self.bits(operand)
    }

    pub fn signed(&mut self, operand: Operand) -> Value {
        let bits = self.bits(operand);
        if operand.size == Size::Half {
            self.sign_extend(bits, 16)
        } else {
            bits
        }
    }

    pub fn sign_extend(&mut self, value: Value, width: u32) -> Value {
        let raised = self.b.binary_constant(Binary::Shl, value, 32 - width);
        self.b.binary_constant(Binary::ShrS, raised, 32 - width)
    }

    /// An operand as 64 bits, low word first, extended as its flag says.
    pub fn long(&mut self, operand: Operand) -> [Value; 2] {
        if operand.size == Size::Double {
            let low = Operand {
                size: Size::Word,
                ..operand
            };
            [self.bits(low), self.bits(element(low, 1))]
        } else if operand.has(Flags::SIGN_EXTEND) {
            let low = self.signed(operand);
            [low, self.b.binary_constant(Binary::ShrS, low, 31)]
        } else {
            [self.bits(operand), self.b.constant(0)]
        }
    }

    /// A float of either size as 32 bits, with its modifiers applied.
    pub fn float(&mut self, operand: Operand) -> Value {
        let mut value = if operand.file == File::Float {
            self.b.float(operand.float_value())
        } else {
            self.bits(operand)
        };
        for (applies, op) in [
            (operand.size == Size::Half, Unary::F16ToF32),
            (operand.has(Flags::ABS), Unary::FAbs),
            (operand.has(Flags::NEGATE), Unary::FNeg),
        ] {
            if applies {
                value = self.b.unary(op, value);
            }
        }
        value
    }

    /// Writes as many low bits as a register has, in the active lanes.
    pub fn write(&mut self, register: Operand, value: Value) {
        match register.size {
            Size::Half => self
                .b
                .write_half(word_of(register), half_of(register), value),
            Size::Word | Size::Double => self.b.write(word_of(register), value),
        }
    }

    pub fn write_long(&mut self, register: Operand, [low, high]: [Value; 2]) {
        self.write(register, low);
        if register.size == Size::Double {
            self.write(Operand::register(register.word() + 1), high);
        }
    }

    /// Rounds a 32-bit float to the register's size and writes it.
    pub fn write_float(&mut self, register: Operand, value: Value) {
        let value = if register.size == Size::Half {
            self.b.unary(Unary::F32ToF16, value)
        } else {
            value
        };
        self.write(register, value);
    }
}
