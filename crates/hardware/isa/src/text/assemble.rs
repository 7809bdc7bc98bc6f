//! The assembler. Case, blank lines, line endings and a byte-order mark make no difference.

use std::collections::HashMap;

use super::{UNKNOWN_PREFIX, operand, parse_integer};
use crate::instruction::Untyped;
use crate::names::code_of;
use crate::table::{Form, Table};
use crate::{Arch, Encoded, Evidence, Style};

/// Longer lines are refused, which also keeps messages short.
const MAX_LINE_BYTES: usize = 1000;

/// Text that does not assemble.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {cause}")]
pub struct AssemblyError {
    /// Counted from one.
    pub line: usize,
    pub cause: String,
}

struct Statement<'a> {
    instruction: Untyped,
    form: Option<&'a Form>,
    unknown: Vec<(u32, u64)>,
    /// A field that holds the distance to a label.
    reference: Option<(u8, String)>,
}

/// Assembles `source`. Comments start with `;`, `#` or `//`; `name:` defines a label.
pub fn assemble<A: Arch>(source: &str) -> Result<Vec<u8>, AssemblyError> {
    assemble_with(A::table(), source)
}

fn assemble_with(table: &Table, source: &str) -> Result<Vec<u8>, AssemblyError> {
    let mut code = Vec::new();
    let mut labels = HashMap::new();
    let mut references = Vec::new();
    for (line, text) in super::lines(source) {
        let fail = |cause| AssemblyError { line, cause };
        let text = clean(text).map_err(fail)?;
        let mut text = text.as_str();
        if let Some((label, rest)) = text.split_once(':') {
            let label = label.trim();
            if !is_label(label) {
                return Err(fail(format!(
                    "`{label}` is no label: use a letter, then letters, digits or `_`"
                )));
            }
            if labels.insert(label.to_owned(), code.len()).is_some() {
                return Err(fail(format!("label `{label}` is defined twice")));
            }
            text = rest;
        }
        let Some(mut statement) = parse_statement(table, text).map_err(fail)? else {
            continue;
        };
        let offset = code.len();
        code.extend_from_slice(statement.encode(table).map_err(fail)?.bytes());
        if let Some(reference) = statement.reference.take() {
            references.push((line, offset, reference, statement));
        }
    }
    for (line, offset, (field, label), mut statement) in references {
        let fail = |cause| AssemblyError { line, cause };
        let target = labels
            .get(&label)
            .ok_or_else(|| fail(format!("no label `{label}`")))?;
        statement
            .instruction
            .set(field, *target as i64 - offset as i64);
        let encoded = statement.encode(table).map_err(fail)?;
        code[offset..][..encoded.bytes().len()].copy_from_slice(encoded.bytes());
    }
    Ok(code)
}

/// Checks a line and folds it to lower case.
fn clean(line: &str) -> Result<String, String> {
    if line.len() > MAX_LINE_BYTES {
        return Err(format!("the line is longer than {MAX_LINE_BYTES} bytes"));
    }
    match line
        .chars()
        .find(|c| !c.is_ascii_graphic() && !c.is_whitespace())
    {
        Some(stray) => Err(format!("unexpected character U+{:04X}", stray as u32)),
        None => Ok(line.to_ascii_lowercase()),
    }
}

fn is_label(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphabetic())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

fn parse_statement<'a>(table: &'a Table, text: &str) -> Result<Option<Statement<'a>>, String> {
    let text = text.split('=').map(str::trim).collect::<Vec<_>>().join("=");
    let mut words = text
        .split(|c: char| c.is_whitespace() || c == ',')
        .filter(|word| !word.is_empty());
    let Some(mnemonic) = words.next() else {
        return Ok(None);
    };
    let (name, label) = mnemonic
        .split_once('.')
        .map_or((mnemonic, None), |(name, label)| (name, Some(label)));
    let op = code_of(table.op_names, name).ok_or_else(|| format!("unknown instruction `{name}`"))?
        as u16;
    let form = label.map(|label| {
        table
            .forms_of(op)
            .find(|form| form.label == label)
            .ok_or_else(|| {
                let labels: Vec<_> = table.forms_of(op).map(|form| form.label).collect();
                format!(
                    "`{name}` has no form `.{label}`; its forms are {}",
                    labels.join(", ")
                )
            })
    });
    let mut statement = Statement {
        instruction: Untyped::new(op),
        form: form.transpose()?,
        unknown: Vec::new(),
        reference: None,
    };
    for word in words {
        match word.split_once('=') {
            Some((name, value)) => statement.set_field(table, name, value)?,
            None if code_of(table.field_names, word).is_some() => {
                statement.set_field(table, word, "1")?
            }
            None => statement.instruction.push(operand::parse(word)?),
        }
    }
    Ok(Some(statement))
}

fn parse_set(text: &str) -> Option<i64> {
    if text == "0" {
        return Some(0);
    }
    text.split('+').try_fold(0, |set, member| {
        let member = member
            .parse::<u32>()
            .ok()
            .filter(|member| (1..i64::BITS).contains(member))?;
        Some(set | 1 << (member - 1))
    })
}

impl<'a> Statement<'a> {
    fn set_field(&mut self, table: &Table, name: &str, text: &str) -> Result<(), String> {
        let no_value = || format!("`{text}` is no value for `{name}`");
        let twice = || format!("`{name}` is given twice");
        if let Some(first_bit) = name
            .strip_prefix(UNKNOWN_PREFIX)
            .and_then(|bit| bit.parse().ok())
        {
            if self.unknown.iter().any(|entry| entry.0 == first_bit) {
                return Err(twice());
            }
            self.unknown
                .push((first_bit, parse_integer(text).ok_or_else(no_value)? as u64));
            return Ok(());
        }
        let field = code_of(table.field_names, name)
            .ok_or_else(|| format!("unknown field `{name}`"))? as u8;
        if self.instruction.get(field).is_some() {
            return Err(twice());
        }
        let value = match table.field_styles[field as usize] {
            Style::Set => parse_set(text).ok_or_else(no_value)?,
            Style::Names(names) => code_of(names, text)
                .or_else(|| parse_integer(text))
                .ok_or_else(|| {
                    let names: Vec<_> = names.iter().map(|entry| entry.0).collect();
                    format!("{}; choose from {}", no_value(), names.join(", "))
                })?,
            Style::Relative if is_label(text) => {
                self.reference = Some((field, text.to_owned()));
                0
            }
            _ => parse_integer(text).ok_or_else(no_value)?,
        };
        self.instruction.set(field, value);
        Ok(())
    }

    /// Encodes, and keeps to the chosen form from then on so that labels stay where they are.
    fn encode(&mut self, table: &'a Table) -> Result<Encoded, String> {
        let encoding = match self.form {
            Some(form) => table
                .encode_as(form, &self.instruction)
                .map(|pattern| (form, pattern)),
            None => table.encode(&self.instruction, Evidence::Inferred),
        };
        let (form, mut pattern) = encoding.map_err(|cause| cause.to_string())?;
        self.form = Some(form);
        if !self.unknown.is_empty() {
            let fields = Table::unknown_fields(form, &pattern);
            for &(first_bit, value) in &self.unknown {
                let field = fields.iter().find(|field| field.first_bit == first_bit);
                let field = field.ok_or_else(|| {
                    format!("this instruction has no field `{UNKNOWN_PREFIX}{first_bit}`")
                })?;
                if !field.bits.settle(&mut pattern, value, u64::MAX) {
                    return Err(format!(
                        "`{UNKNOWN_PREFIX}{first_bit}` holds {} bits",
                        field.bits.width
                    ));
                }
            }
        }
        Ok(Encoded::new(form, pattern.bits))
    }
}
