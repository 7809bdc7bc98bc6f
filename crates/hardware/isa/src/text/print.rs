//! The disassembler.

use std::fmt::{self, Write};

use super::UNKNOWN_PREFIX;
use crate::bits::Word;
use crate::instruction::Untyped;
use crate::names::name_of;
use crate::table::{Form, Table};
use crate::{Arch, DecodeError, Evidence, Instruction, Style};

/// Where a listing's comments start.
const COMMENT_COLUMN: usize = 64;

/// Bytes that are no instruction.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("at offset {offset:#x}: {cause}")]
pub struct DisassemblyError {
    pub offset: usize,
    pub cause: DecodeError,
    /// The listing of the instructions before it.
    pub listing: String,
}

/// Lists `code`, one instruction a line, each with its offset and bytes in a comment.
pub fn disassemble<A: Arch>(code: &[u8]) -> Result<String, DisassemblyError> {
    let mut listing = String::new();
    let mut offset = 0;
    while offset < code.len() {
        let decoded = match Instruction::<A>::decode(&code[offset..]) {
            Ok(decoded) => decoded,
            Err(cause) => {
                return Err(DisassemblyError {
                    offset,
                    cause,
                    listing,
                });
            }
        };
        // Writing to a string cannot fail.
        let _ = write!(
            listing,
            "{:COMMENT_COLUMN$} ; {offset:04x}: ",
            decoded.to_string()
        );
        for byte in &code[offset..offset + decoded.length_bytes()] {
            let _ = write!(listing, "{byte:02x}");
        }
        listing.push('\n');
        offset += decoded.length_bytes();
    }
    Ok(listing)
}

/// Writes the mnemonic, the operands and every field that `instruction` sets.
pub(crate) fn write_instruction(
    f: &mut fmt::Formatter<'_>,
    table: &Table,
    instruction: &Untyped,
    label: &str,
) -> fmt::Result {
    f.write_str(table.op_names[instruction.op as usize].0)?;
    if !label.is_empty() {
        write!(f, ".{label}")?;
    }
    for (index, operand) in instruction.operands().iter().enumerate() {
        write!(f, "{} {operand}", if index == 0 { "" } else { "," })?;
    }
    for (field, value) in instruction.fields() {
        write!(f, " {}=", table.field_names[field as usize].0)?;
        match table.field_styles[field as usize] {
            Style::Hex if value >= 0 => write!(f, "{value:#x}")?,
            Style::Names(names) if name_of(names, value).is_some() => {
                f.write_str(name_of(names, value).unwrap_or_default())?
            }
            Style::Set if value > 0 => {
                let members = (0..i64::BITS).filter(|bit| value >> bit & 1 != 0);
                for (index, bit) in members.enumerate() {
                    write!(f, "{}{}", if index == 0 { "" } else { "+" }, bit + 1)?;
                }
            }
            _ => write!(f, "{value}")?,
        }
    }
    Ok(())
}

/// Writes as little as will assemble to `word` again.
pub(crate) fn write_exact(
    f: &mut fmt::Formatter<'_>,
    table: &Table,
    form: &Form,
    instruction: &Untyped,
    word: &Word,
) -> fmt::Result {
    let mut shown = instruction.without_fields();
    for (field, value) in instruction.fields() {
        let is_always_shown = matches!(
            table.field_styles[field as usize],
            Style::Names(_) | Style::Relative
        );
        if is_always_shown || table.default_value(form, instruction, field) != Some(value) {
            shown.set(field, value);
        }
    }
    let is_first_choice = table
        .encode(&shown, Evidence::Inferred)
        .is_ok_and(|(first, _)| std::ptr::eq(first, form));
    write_instruction(
        f,
        table,
        &shown,
        if is_first_choice { "" } else { form.label },
    )?;
    let unusual = table.unusual_fields(form, &shown, word);
    unusual
        .iter()
        .try_for_each(|(first_bit, value)| write!(f, " {UNKNOWN_PREFIX}{first_bit}={value:#x}"))
}
