//! Reads and writes operands. Registers and exports are the state words below 512.

use russet_isa::{File, Flags, Operand, Size};
use russet_lanes::{Binary, Effect, Element, Half, Register, Unary, Value, Word};

use crate::{Core, Long};

const FIRST_EXPORT_WORD: u16 = 256;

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

/// The state word that holds a register or an export.
pub fn word_of(operand: Operand) -> Word {
    let first = if operand.file == File::Export {
        FIRST_EXPORT_WORD
    } else {
        0
    };
    Word::State(first + operand.word() as u16)
}

/// The half of its word that an operand starts in.
pub fn half_of(operand: Operand) -> Half {
    if operand.number.is_multiple_of(2) {
        Half::Low
    } else {
        Half::High
    }
}

impl Core {
    /// The low word of an operand, extended with zeros. Valid in active lanes.
    pub fn bits(&mut self, operand: Operand) -> Value {
        let whole = match operand.file {
            File::Register | File::Export => self.b.read(word_of(operand)),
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

    /// The low word of an operand, extended as its flag says.
    pub fn integer(&mut self, operand: Operand) -> Value {
        if operand.has(Flags::SIGN_EXTEND) {
            self.signed(operand)
        } else {
            self.bits(operand)
        }
    }

    /// An operand as 64 bits, low word first, extended as its flag says.
    pub fn long(&mut self, operand: Operand) -> Long {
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
        let bits = self.bits(operand);
        let value = match (operand.file, operand.size) {
            (File::Float, _) => self.b.float(operand.float_value()),
            (_, Size::Half) if operand.has(Flags::BFLOAT) => {
                self.b.binary_constant(Binary::Shl, bits, 16)
            }
            (_, Size::Half) => self.b.unary(Unary::F16ToF32, bits),
            _ => bits,
        };
        let value = if operand.has(Flags::ABS) {
            self.b.unary(Unary::FAbs, value)
        } else {
            value
        };
        if operand.has(Flags::NEGATE) {
            self.b.unary(Unary::FNeg, value)
        } else {
            value
        }
    }

    /// Writes as many low bits as a register has, in the active lanes.
    pub fn write(&mut self, register: Operand, value: Value) {
        if register.file == File::Export && self.exports_are_uniforms {
            let element = if register.size == Size::Half {
                Element::Half
            } else {
                Element::Word
            };
            let half_index = self.b.constant(register.number);
            self.b.effect(Effect::StoreUniform {
                half_index,
                element,
                data: value,
            });
        } else if register.size == Size::Half {
            self.b
                .write_half(word_of(register), half_of(register), value);
        } else {
            self.b.write(word_of(register), value);
        }
        let name = Register {
            file: if register.file == File::Export {
                'e'
            } else {
                'r'
            },
            number: register.word() as u16,
        };
        self.b.trace_write(name, word_of(register));
    }

    pub fn write_long(&mut self, register: Operand, [low, high]: Long) {
        self.write(register, low);
        if register.size == Size::Double {
            self.write(
                element(
                    Operand {
                        size: Size::Word,
                        ..register
                    },
                    1,
                ),
                high,
            );
        }
    }

    /// Rounds a 32-bit float to the register's size and writes it.
    pub fn write_float(&mut self, register: Operand, value: Value) {
        let value = match register.size {
            Size::Half if register.has(Flags::BFLOAT) => self.b.map(
                |[bits, ..]| half::bf16::from_f32(f32::from_bits(bits)).to_bits().into(),
                &[value],
            ),
            Size::Half => self.b.unary(Unary::F32ToF16, value),
            _ => value,
        };
        self.write(register, value);
    }
}
