//! Instructions as an operation, typed operands and named fields. Nothing here allocates.

use std::fmt;
use std::marker::PhantomData;

use crate::bits::Word;
use crate::table::{Form, Table};
use crate::{DecodeError, EncodeError, Named, Operand, Style};

/// No instruction of any set is longer.
pub const MAX_LENGTH_BYTES: usize = 24;
pub(crate) const MAX_OPERANDS: usize = 8;
pub(crate) const MAX_FIELDS: usize = 14;

crate::named! {
    /// How well a form is known, weakest first.
    #[derive(PartialOrd, Ord)]
    pub enum Evidence {
        /// Follows from the layout of its neighbours; no source shows it.
        Inferred "inferred",
        /// In an independent disassembler, made for a neighbouring chip.
        Documented "documented",
        /// Seen in the output of Apple's compiler.
        Captured "captured",
        /// Emitted by a driver that is tested on the hardware.
        Driver "driver",
        /// Run on the hardware, with published results.
        Hardware "hardware",
    }
}

/// One encoding of one operation. It displays as assembly text names it, such as `fadd.8`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct FormName {
    pub evidence: Evidence,
    pub mnemonic: &'static str,
    pub label: &'static str,
}

impl fmt::Display for FormName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.mnemonic, self.label)
    }
}

/// An instruction set: its operations, its fields and the table that places them.
pub trait Arch: Copy + 'static {
    type Op: Named;
    type Field: Named;

    /// The table, built once with [`Table::build`].
    fn table() -> &'static Table;
    /// How a field is written in assembly text.
    fn style(field: Self::Field) -> Style;
}

/// An instruction with its operation and fields as plain codes.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Untyped {
    pub op: u16,
    pub overfull: bool,
    operand_count: u8,
    field_count: u8,
    operands: [Operand; MAX_OPERANDS],
    field_codes: [u8; MAX_FIELDS],
    field_values: [i64; MAX_FIELDS],
}

impl Untyped {
    pub fn new(op: u16) -> Self {
        Self {
            op,
            ..Self::default()
        }
    }

    pub fn operands(&self) -> &[Operand] {
        &self.operands[..self.operand_count as usize]
    }

    pub fn push(&mut self, operand: Operand) {
        match self.operands.get_mut(self.operand_count as usize) {
            Some(free) => {
                *free = operand;
                self.operand_count += 1;
            }
            None => self.overfull = true,
        }
    }

    pub fn fields(&self) -> impl Iterator<Item = (u8, i64)> + '_ {
        self.field_codes[..self.field_count as usize]
            .iter()
            .copied()
            .zip(self.field_values.iter().copied())
    }

    fn position(&self, field: u8) -> Option<usize> {
        self.field_codes[..self.field_count as usize]
            .iter()
            .position(|&code| code == field)
    }

    pub fn get(&self, field: u8) -> Option<i64> {
        self.position(field).map(|index| self.field_values[index])
    }

    pub fn set(&mut self, field: u8, value: i64) {
        let index = self.position(field).unwrap_or(self.field_count as usize);
        if index == MAX_FIELDS {
            self.overfull = true;
            return;
        }
        (self.field_codes[index], self.field_values[index]) = (field, value);
        self.field_count = self.field_count.max(index as u8 + 1);
    }

    pub fn without_fields(&self) -> Self {
        Self {
            field_count: 0,
            ..*self
        }
    }
}

/// An operation with its operands (destination first) and fields.
///
/// A field that is not set takes the form's usual value. A field set to zero also fits the forms
/// that lack it.
#[derive(Clone, Copy)]
pub struct Instruction<A> {
    pub(crate) untyped: Untyped,
    arch: PhantomData<A>,
}

impl<A: Arch> Instruction<A> {
    pub fn new(op: A::Op, operands: &[Operand]) -> Self {
        let mut untyped = Untyped::new(op.into() as u16);
        for &operand in operands {
            untyped.push(operand);
        }
        Self {
            untyped,
            arch: PhantomData,
        }
    }

    /// Sets a field to an integer, a `bool` or a [`Named`] value.
    #[must_use]
    pub fn with(mut self, field: A::Field, value: impl Into<i64>) -> Self {
        self.set(field, value);
        self
    }

    pub fn set(&mut self, field: A::Field, value: impl Into<i64>) {
        self.untyped.set(field.into() as u8, value.into());
    }

    pub fn op(&self) -> A::Op {
        A::Op::ALL[self.untyped.op as usize]
    }

    pub fn operands(&self) -> &[Operand] {
        self.untyped.operands()
    }

    /// Operand `index`, or [`Operand::NONE`] past the last.
    pub fn operand(&self, index: usize) -> Operand {
        self.operands().get(index).copied().unwrap_or_default()
    }

    /// The value of a field; zero if the instruction lacks it.
    pub fn get(&self, field: A::Field) -> i64 {
        self.untyped.get(field.into() as u8).unwrap_or(0)
    }

    /// Whether a field is present and not zero.
    pub fn flag(&self, field: A::Field) -> bool {
        self.get(field) != 0
    }

    /// The value of a field as an enumeration, if it has a name there.
    pub fn named<T: Named>(&self, field: A::Field) -> Option<T> {
        T::from_code(self.get(field))
    }

    /// Encodes in the first form that fits, among those that are at least [`Evidence::Captured`].
    /// Tables list short forms first.
    pub fn encode(&self) -> Result<Encoded, EncodeError> {
        self.encode_with(Evidence::Captured)
    }

    /// Encodes in the first form that fits and has at least this evidence.
    pub fn encode_with(&self, evidence: Evidence) -> Result<Encoded, EncodeError> {
        let (form, pattern) = A::table().encode(&self.untyped, evidence)?;
        Ok(Encoded::new(form, pattern.bits))
    }

    /// Decodes the instruction at the start of `code`.
    pub fn decode(code: &[u8]) -> Result<Decoded<A>, DecodeError> {
        let word = Word::from_bytes(code);
        let (form, untyped) = A::table().decode(&word, code.len())?;
        Ok(Decoded {
            instruction: Self {
                untyped,
                arch: PhantomData,
            },
            form,
            word,
        })
    }
}

impl<A: Arch> fmt::Debug for Instruction<A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        crate::text::write_instruction(f, A::table(), &self.untyped, "")
    }
}

/// The bytes of one instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Encoded {
    bytes: [u8; MAX_LENGTH_BYTES],
    length: u8,
    /// The evidence for the form that was chosen.
    pub evidence: Evidence,
}

impl Encoded {
    pub(crate) fn new(form: &Form, word: Word) -> Self {
        Self {
            bytes: word.to_bytes(),
            length: form.length_bytes,
            evidence: form.evidence,
        }
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes[..self.length as usize]
    }
}

/// An instruction read from bytes. It displays as text that assembles to the same bytes.
#[derive(Clone, Copy)]
pub struct Decoded<A> {
    pub instruction: Instruction<A>,
    form: &'static Form,
    word: Word,
}

impl<A: Arch> Decoded<A> {
    pub fn length_bytes(&self) -> usize {
        self.form.length_bytes as usize
    }

    pub fn evidence(&self) -> Evidence {
        self.form.evidence
    }

    pub fn form(&self) -> FormName {
        A::table().name_of(self.form)
    }

    /// Whether bits of unknown meaning differ from the values that the sources show.
    pub fn has_unusual_bits(&self) -> bool {
        !A::table()
            .unusual_fields(self.form, &self.instruction.untyped, &self.word)
            .is_empty()
    }
}

impl<A> std::ops::Deref for Decoded<A> {
    type Target = Instruction<A>;
    fn deref(&self) -> &Instruction<A> {
        &self.instruction
    }
}

impl<A: Arch> fmt::Display for Decoded<A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        crate::text::write_exact(
            f,
            A::table(),
            self.form,
            &self.instruction.untyped,
            &self.word,
        )
    }
}

impl<A: Arch> fmt::Debug for Decoded<A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
