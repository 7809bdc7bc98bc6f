//! Instruction tables: the one description from which decoder, encoder and text are derived.
//!
//! A table is plain text, read once on first use. `#` starts a comment.
//!
//! ```text
//! map slot_number 0 1 2 4 8 16 32           # the value of each code; `-` for none
//!
//! codec source half number:6 wide release uniform     # an operand's pieces, with widths
//!   case r32 zero,number uniform=0 wide=1 release     # kind, its number, conditions, flags
//!   case r16 half,number uniform=0 wide=0 release
//!   case imm half,number,release uniform=1 wide?0     # `?` is a usual value, not a condition
//!
//! group float                               # lines to share between forms
//!   operand source number=9:14 wide=8 release=19      # where the pieces are; others are zero
//!   field wait=45:47/slot_number offset=24:39/signed
//!
//! form fadd:0 fmul:1 / 6 driver             # operations / bytes, evidence, optional label
//!   opcode 16                               # holds the code after each operation's colon
//!   fixed 0:2=1 17:18=2                     # identifies the form
//!   usual 21=1                              # defaults of fields and of bits not understood
//!   field slot==1                           # a value that the form implies
//!   use float
//! ```
//!
//! - A bit list is comma-separated, lowest bit first: `4:7,22:23,zero,one`. Negative positions
//!   count from the form's end. Bits past the end read as zero, so one group can serve a short
//!   and a long form.
//! - Case kinds: `r`, `u`, `e` or `f` with `16`, `32` or `64` (numbered in halves), `imm`, `simm`
//!   (signed), `float`, `p`, `ts`, `ss`, `cf` and `none`. A case names part of a piece as
//!   `piece.2` or `piece.0:5`.
//! - Flags are `keep`, `release`, `abs`, `neg`, `sx`, `bfloat` and `wide`; `neg@modifier` reads
//!   one from a piece of another name, and `keep@one` says that the case always has it.
//! - Operands and fields may share bits. The encoder checks that they agree.
//! - The first form, and the first case, that fits wins in both directions.
//! - Every run of bits that nothing explains is a field named for its first bit, `unknown_18`.

mod codec;
mod parse;

use crate::bits::{Pattern, Scatter, Word, low_mask, sign_extend};
use crate::instruction::Untyped;
use crate::{Arch, DecodeError, EncodeError, Evidence, FormName, Named, Style};
use codec::Codec;

/// The widest field of unknown meaning; longer runs are split.
const UNKNOWN_FIELD_BITS: u32 = 16;

/// How a field's bits give its value.
#[derive(Clone, Debug)]
enum Reading {
    Unsigned,
    Signed,
    Mapped(Vec<Option<i64>>),
    Implied(i64),
}

#[derive(Clone, Debug)]
struct FieldLayout {
    field: u8,
    bits: Scatter,
    reading: Reading,
}

impl FieldLayout {
    fn get(&self, word: &Word) -> Option<i64> {
        let code = self.bits.get(word);
        match &self.reading {
            Reading::Unsigned => Some(code as i64),
            Reading::Signed => Some(sign_extend(code, self.bits.width)),
            Reading::Mapped(values) => *values.get(code as usize)?,
            Reading::Implied(value) => Some(*value),
        }
    }

    fn code(&self, value: i64) -> Option<u64> {
        match &self.reading {
            Reading::Unsigned => Some(value as u64),
            Reading::Signed => {
                let code = value as u64 & low_mask(self.bits.width);
                (sign_extend(code, self.bits.width) == value).then_some(code)
            }
            Reading::Mapped(values) => values
                .iter()
                .position(|&entry| entry == Some(value))
                .map(|code| code as u64),
            Reading::Implied(implied) => (*implied == value).then_some(0),
        }
    }
}

#[derive(Clone, Debug)]
struct OperandLayout {
    codec: usize,
    bits: Scatter,
}

/// One encoding of one operation.
#[derive(Clone, Debug)]
pub(crate) struct Form {
    op: u16,
    pub length_bytes: u8,
    pub evidence: Evidence,
    /// Tells the form from the operation's others, after a dot in assembly text.
    pub label: &'static str,
    /// Fixed bits are settled; the others hold their usual values.
    template: Pattern,
    operands: Vec<OperandLayout>,
    fields: Vec<FieldLayout>,
}

/// A run of bits that neither the form, its operands nor its fields explain.
#[derive(Clone, Debug)]
pub(crate) struct UnknownField {
    pub first_bit: u32,
    pub bits: Scatter,
}

/// An instruction set, ready for use.
pub struct Table {
    pub(crate) op_names: &'static [(&'static str, i64)],
    pub(crate) field_names: &'static [(&'static str, i64)],
    pub(crate) field_styles: Vec<Style>,
    codecs: Vec<Codec>,
    forms: Vec<Form>,
    forms_by_op: Vec<Vec<u16>>,
    forms_by_first_byte: Vec<Vec<u16>>,
}

impl Table {
    /// Reads a table from its source files, in order.
    ///
    /// # Panics
    /// If the table is malformed. Tables are part of the program, and every test reads them.
    pub fn build<A: Arch>(sources: &[&'static str]) -> Self {
        let styles = A::Field::ALL.iter().map(|&field| A::style(field)).collect();
        Self::from_sources(A::Op::NAMES, A::Field::NAMES, styles, sources)
    }

    fn from_sources(
        op_names: &'static [(&'static str, i64)],
        field_names: &'static [(&'static str, i64)],
        field_styles: Vec<Style>,
        sources: &[&'static str],
    ) -> Self {
        let (codecs, forms) = parse::parse(op_names, field_names, sources)
            .unwrap_or_else(|cause| panic!("malformed instruction table: {cause}"));
        let mut forms_by_op = vec![Vec::new(); op_names.len()];
        let mut forms_by_first_byte = vec![Vec::new(); 256];
        for (index, form) in forms.iter().enumerate() {
            forms_by_op[form.op as usize].push(index as u16);
            let (bits, fixed) = (
                form.template.bits.0[0] as u8,
                form.template.settled.0[0] as u8,
            );
            for byte in (0..=u8::MAX).filter(|byte| (byte ^ bits) & fixed == 0) {
                forms_by_first_byte[byte as usize].push(index as u16);
            }
        }
        Self {
            op_names,
            field_names,
            field_styles,
            codecs,
            forms,
            forms_by_op,
            forms_by_first_byte,
        }
    }

    /// Every form's bytes with its usual values, and which bits are fixed. For tests and fuzzers.
    pub fn templates(&self) -> impl Iterator<Item = (Vec<u8>, Vec<u8>)> {
        self.forms.iter().map(|form| {
            let cut = |word: Word| word.to_bytes()[..form.length_bytes as usize].to_vec();
            (cut(form.template.bits), cut(form.template.settled))
        })
    }

    pub fn forms(&self) -> impl Iterator<Item = FormName> {
        self.forms.iter().map(|form| self.name_of(form))
    }

    pub(crate) fn name_of(&self, form: &Form) -> FormName {
        FormName {
            evidence: form.evidence,
            mnemonic: self.op_names[form.op as usize].0,
            label: form.label,
        }
    }

    pub(crate) fn forms_of(&self, op: u16) -> impl Iterator<Item = &Form> {
        self.forms_by_op[op as usize]
            .iter()
            .map(|&index| &self.forms[index as usize])
    }

    pub(crate) fn decode(
        &self,
        word: &Word,
        available_bytes: usize,
    ) -> Result<(&Form, Untyped), DecodeError> {
        for &index in &self.forms_by_first_byte[word.0[0] as usize & 0xff] {
            let form = &self.forms[index as usize];
            if form.template.matches(word)
                && let Some(instruction) = self.decode_as(form, word)
            {
                let is_whole = form.length_bytes as usize <= available_bytes;
                return if is_whole {
                    Ok((form, instruction))
                } else {
                    Err(DecodeError::Truncated)
                };
            }
        }
        let start = (word.0[0] as u32).to_le_bytes();
        Err(if available_bytes < start.len() {
            DecodeError::Truncated
        } else {
            DecodeError::Unknown(start)
        })
    }

    fn decode_as(&self, form: &Form, word: &Word) -> Option<Untyped> {
        let mut instruction = Untyped::new(form.op);
        for layout in &form.operands {
            instruction.push(self.codecs[layout.codec].decode(layout.bits.get(word))?);
        }
        for layout in &form.fields {
            instruction.set(layout.field, layout.get(word)?);
        }
        Some(instruction)
    }

    pub(crate) fn encode(
        &self,
        instruction: &Untyped,
        evidence: Evidence,
    ) -> Result<(&Form, Pattern), EncodeError> {
        let mut closest = EncodeError::NoForm {
            op: self.op_names[instruction.op as usize].0,
        };
        for form in self
            .forms_of(instruction.op)
            .filter(|form| form.evidence >= evidence)
        {
            match self.encode_as(form, instruction) {
                Ok(pattern) => return Ok((form, pattern)),
                Err(error) if error.progress() >= closest.progress() => closest = error,
                Err(_) => {}
            }
        }
        Err(closest)
    }

    pub(crate) fn encode_as(
        &self,
        form: &Form,
        instruction: &Untyped,
    ) -> Result<Pattern, EncodeError> {
        let op = self.op_names[form.op as usize].0;
        let operands = instruction.operands();
        if instruction.overfull {
            return Err(EncodeError::Overfull { op });
        }
        if operands.len() != form.operands.len() {
            return Err(EncodeError::OperandCount {
                op,
                expected: form.operands.len(),
                found: operands.len(),
            });
        }
        let mut pattern = form.template;
        for (index, (layout, &operand)) in form.operands.iter().zip(operands).enumerate() {
            if !self.codecs[layout.codec].encode(operand, &layout.bits, &mut pattern) {
                return Err(EncodeError::Operand { op, index, operand });
            }
        }
        for (field, value) in instruction.fields() {
            let fits = match form.fields.iter().find(|layout| layout.field == field) {
                Some(layout) => layout
                    .code(value)
                    .is_some_and(|code| layout.bits.settle(&mut pattern, code, u64::MAX)),
                None => value == 0,
            };
            if !fits {
                return Err(EncodeError::Field {
                    op,
                    field: self.field_names[field as usize].0,
                    value,
                });
            }
        }
        Ok(pattern)
    }

    /// The value that `field` takes in `form` when the instruction sets no field.
    pub(crate) fn default_value(
        &self,
        form: &Form,
        instruction: &Untyped,
        field: u8,
    ) -> Option<i64> {
        let bare = self.encode_as(form, &instruction.without_fields()).ok()?;
        form.fields
            .iter()
            .find(|layout| layout.field == field)?
            .get(&bare.bits)
    }

    /// The unknown fields of an instruction encoded in `form` as `pattern`.
    pub(crate) fn unknown_fields(form: &Form, pattern: &Pattern) -> Vec<UnknownField> {
        let mut explained = pattern.settled;
        form.fields
            .iter()
            .for_each(|layout| layout.bits.mark(&mut explained));
        let mut fields = Vec::<UnknownField>::new();
        for bit in (0..u32::from(form.length_bytes) * 8).filter(|&bit| !explained.bit(bit)) {
            let continues = |last: &UnknownField| {
                last.first_bit + last.bits.width == bit && last.bits.width < UNKNOWN_FIELD_BITS
            };
            if !fields.last().is_some_and(continues) {
                fields.push(UnknownField {
                    first_bit: bit,
                    bits: Scatter::default(),
                });
            }
            if let Some(last) = fields.last_mut() {
                last.bits.place(bit - last.first_bit, bit);
            }
        }
        fields
    }

    /// The first bit and value of each unknown field in which `word` departs from the usual.
    pub(crate) fn unusual_fields(
        &self,
        form: &Form,
        instruction: &Untyped,
        word: &Word,
    ) -> Vec<(u32, u64)> {
        let Ok(usual) = self.encode_as(form, instruction) else {
            return Vec::new();
        };
        let length = form.length_bytes as usize;
        if usual.bits.to_bytes()[..length] == word.to_bytes()[..length] {
            return Vec::new();
        }
        let fields = Self::unknown_fields(form, &usual).into_iter();
        fields
            .filter(|field| field.bits.get(word) != field.bits.get(&usual.bits))
            .map(|field| (field.first_bit, field.bits.get(word)))
            .collect()
    }
}
