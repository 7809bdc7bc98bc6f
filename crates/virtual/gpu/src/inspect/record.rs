//! A decoded word or structure, as named fields.
//!
//! The hardware tables derive `Debug`, which names every field. That text is all that is kept, and
//! it is taken apart on demand.

use std::fmt;

use russet_memory::GpuVa;
use russet_streams::apple9::{ContextOffset, UscOffset};

/// Numbers from here on are addresses or bit patterns more often than counts.
const LEAST_HEXADECIMAL: u64 = 1 << 16;
/// The name of the only field of a record that is no structure.
const SOLE_FIELD: &str = "value";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Record {
    pub name: String,
    /// Zero for what does not lie in GPU memory.
    pub at: GpuVa,
    text: Box<str>,
}

/// The fields of inner structures have dotted names.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Field {
    pub name: String,
    pub value: String,
}

impl Record {
    pub fn new(name: &str, at: GpuVa, value: &dyn fmt::Debug) -> Self {
        Self {
            name: name.into(),
            at,
            text: format!("{value:?}").into(),
        }
    }

    /// Takes the name of the value's type or variant.
    pub(super) fn self_named(at: GpuVa, value: &dyn fmt::Debug) -> Self {
        let mut record = Self::new("", at, value);
        let length = record.text.find([' ', '(']).unwrap_or(record.text.len());
        for letter in record.text[..length].chars() {
            if letter.is_uppercase() && !record.name.is_empty() {
                record.name.push('_');
            }
            record.name.push(letter.to_ascii_lowercase());
        }
        record.text = record.text[length..].into();
        record
    }

    pub(super) fn size_bytes(&self) -> usize {
        size_of::<Self>() + self.name.len() + self.text.len()
    }

    pub fn fields(&self) -> Vec<Field> {
        let mut fields = Vec::new();
        let text = enclosed(&self.text, "(", ")").unwrap_or(&self.text);
        if !text.is_empty() {
            flatten("", text, &mut fields);
        }
        fields
    }
}

fn enclosed<'a>(text: &'a str, open: &str, close: &str) -> Option<&'a str> {
    text.strip_prefix(open)?.strip_suffix(close)
}

/// Splits at the commas that no bracket encloses.
fn items(list: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    list.split(move |letter| {
        depth += i32::from("{[(".contains(letter)) - i32::from(")]}".contains(letter));
        letter == ',' && depth == 0
    })
    .map(str::trim)
}

fn flatten(path: &str, text: &str, fields: &mut Vec<Field>) {
    let text = enclosed(text, "Some(", ")").unwrap_or(text);
    let inner = |name: &dyn fmt::Display| match path {
        "" => name.to_string(),
        _ => format!("{path}.{name}"),
    };
    let structure = text
        .split_once(" { ")
        .filter(|(name, _)| name.chars().all(char::is_alphanumeric))
        .and_then(|(_, rest)| rest.strip_suffix(" }"));
    let list = enclosed(text, "[", "]").or_else(|| enclosed(text, "(", ")"));
    if let Some(members) = structure {
        for (name, value) in items(members).filter_map(|member| member.split_once(": ")) {
            flatten(&inner(&name), value, fields);
        }
    } else if let Some(list) = list.filter(|list| list.contains('{')) {
        for (index, item) in items(list).enumerate() {
            flatten(&inner(&index), item, fields);
        }
    } else {
        fields.push(Field {
            name: if path.is_empty() { SOLE_FIELD } else { path }.into(),
            value: readable(text),
        });
    }
}

/// Offsets into Apple9's windows are shown as the addresses that they stand for.
fn readable(value: &str) -> String {
    let offset = |kind| enclosed(value, kind, ")")?.parse().ok();
    let number = (offset("UscOffset(").map(|offset| UscOffset(offset).address()))
        .or_else(|| offset("ContextOffset(").map(|offset| ContextOffset(offset).address()))
        .or_else(|| value.parse().ok());
    match number {
        Some(number) if number >= LEAST_HEXADECIMAL => format!("{number:#x}"),
        _ => value.into(),
    }
}

#[cfg(test)]
mod tests {
    use russet_streams::apple9::vdm::{Assembly, Block};
    use russet_streams::ppp::{Face, Stencil};

    use super::*;

    fn shown(record: &Record, wanted: &str) -> Vec<String> {
        let fields = record.fields().into_iter();
        fields
            .filter(|field| field.name.contains(wanted))
            .map(|field| format!("{} {}={}", record.name, field.name, field.value))
            .collect()
    }

    #[test]
    fn a_block_is_named_for_its_variant_and_its_offsets_become_addresses() {
        let block = Block::VertexState {
            launch: UscOffset(0x40),
            output_words: 8,
            assembly: Assembly::new().with_flat_vertex(2),
        };
        let record = Record::self_named(GpuVa(0), &block);
        assert_eq!(
            shown(&record, "la"),
            [
                "vertex_state launch=0x10000000040",
                "vertex_state assembly.flat_vertex=2"
            ]
        );
        let record = Record::self_named(GpuVa(0), &Block::RestartIndex(7));
        assert_eq!(shown(&record, ""), ["restart_index value=7"]);
        assert_eq!(Record::self_named(GpuVa(0), &Block::Terminate).fields(), []);
    }

    #[test]
    fn lists_of_structures_are_numbered_and_reserved_values_stay_whole() {
        let faces = [(
            Face::from_bits(3 << 18),
            Some(Stencil::new().with_read_mask(9)),
        )];
        let record = Record::new("faces", GpuVa(0), &faces);
        assert_eq!(
            shown(&record, "mode"),
            ["faces 0.0.polygon_mode=Reserved(3)"]
        );
        assert_eq!(shown(&record, "read"), ["faces 0.1.read_mask=9"]);
    }
}
