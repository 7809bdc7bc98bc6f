//! Decodes raw messages of the GSP firmware, given as bytes or as a hex dump, into lines.

use std::ops::Range;

use super::text::Line;
use super::{Input, codes, pattern};

/// The second word of the RPC header. The offsets below count from it.
const SIGNATURE: &[u8] = b"VRPC";
const LENGTH_AT: usize = 4;
const FUNCTION_AT: usize = 8;
const RESULT_AT: usize = 12;
const PAYLOAD_AT: usize = 28;
const LENGTHS: Range<u32> = 32..1 << 24;

const NOCAT_BYTES: usize = 1208;
const NOCAT_TYPES: [&str; 6] = ["unknown", "bugcheck", "engine", "TDR", "RC", "assert"];
const NOCAT_TYPE_AT: usize = 16;
const NOCAT_BUGCHECK_AT: usize = 20;
const NOCAT_SOURCE: Range<usize> = 24..89;
const NOCAT_ERROR_AT: usize = 96;
const NOCAT_ENGINE: Range<usize> = 104..169;

pub const NOCAT_PREFIX: &str = "NOCAT record";

pub fn describe<'a>(input: &'a Input, lines: &[Line]) -> Vec<Line<'a>> {
    [&input.bytes, &undump(lines)]
        .into_iter()
        .flat_map(|bytes| messages(bytes))
        .map(|text| Line::new(&input.name, 0, text))
        .collect()
}

fn messages(bytes: &[u8]) -> Vec<String> {
    let mut found = Vec::new();
    for start in (0..bytes.len()).filter(|&at| bytes[at..].starts_with(SIGNATURE)) {
        let message = &bytes[start..];
        let [Some(length), Some(function), Some(result)] = [LENGTH_AT, FUNCTION_AT, RESULT_AT]
            .map(|at| field(message, at).map(u32::from_le_bytes))
        else {
            continue;
        };
        if !LENGTHS.contains(&length) {
            continue;
        }
        if function == codes::NOCAT_RECORD {
            let record = message.get(PAYLOAD_AT..).and_then(nocat);
            found.push(record.unwrap_or(format!("{NOCAT_PREFIX}: cut short or damaged")));
        } else if result != codes::STATUS_PENDING {
            found.push(format!(
                "GSP message: function {function:#x}, result {result:#x}"
            ));
        }
    }
    if found.is_empty() && bytes.contains(&0) {
        if bytes.len() == NOCAT_BYTES {
            found.extend(nocat(bytes));
        } else if bytes.len() == NOCAT_SOURCE.len() {
            found.extend(
                string(bytes).map(|name| format!("{NOCAT_PREFIX}: a field that names {name}")),
            );
        }
    }
    found
}

fn field<const N: usize>(bytes: &[u8], at: usize) -> Option<[u8; N]> {
    bytes.get(at..)?.first_chunk().copied()
}

fn nocat(payload: &[u8]) -> Option<String> {
    let kind = NOCAT_TYPES
        .get(usize::from(*payload.get(NOCAT_TYPE_AT)?))
        .unwrap_or(&NOCAT_TYPES[0]);
    Some(format!(
        "{NOCAT_PREFIX}: type {kind}, source \"{}\", faulting engine \"{}\", error code {:#x}, bugcheck {:#x}",
        string(payload.get(NOCAT_SOURCE)?)?,
        string(payload.get(NOCAT_ENGINE)?)?,
        u64::from_le_bytes(field(payload, NOCAT_ERROR_AT)?),
        u32::from_le_bytes(field(payload, NOCAT_BUGCHECK_AT)?),
    ))
}

/// The firmware copies whole fields from its string table, so what follows the first NUL is residue.
fn string(field: &[u8]) -> Option<&str> {
    let text = field.split(|&byte| byte == 0).next()?;
    text.iter()
        .all(|byte| matches!(byte, b' '..=b'~'))
        .then(|| str::from_utf8(text).ok())?
}

/// The bytes of plain hex, or of the output of `xxd`, `hexdump -C` or `od -t x1`.
fn undump(lines: &[Line]) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut row = Vec::new();
    let (mut origin, mut repeats) = (0, false);
    for line in lines {
        if line.text == "*" {
            repeats = true;
            continue;
        }
        let addressed =
            pattern!(r"^(?:0x)?([0-9a-f]{4,16}): (.*)|^([0-9a-f]{6,8}) ([0-9a-f]{2}(?: .*)?)$");
        let (offset, data) = match addressed
            .captures(&line.folded)
            .map(|found| found.extract())
        {
            Some((_, [offset, data])) => (usize::from_str_radix(offset, 16).ok(), data),
            None => (None, line.folded.as_str()),
        };
        match offset {
            Some(0) => origin = bytes.len(),
            Some(offset)
                if repeats
                    && !row.is_empty()
                    && offset < 1 << 20
                    && bytes.len() < super::MAX_INPUT_BYTES =>
            {
                while bytes.len() < origin + offset {
                    bytes.extend(&row);
                }
            }
            _ => {}
        }
        repeats = false;
        row.clear();
        let words = data.split([' ', ',']).filter(|word| !word.is_empty());
        let mut width = None;
        for word in words.map(|word| word.trim_start_matches("0x")) {
            // The column of characters may look like hex, but not in the same groups.
            if word.len() % 2 != 0
                || word.len() > *width.get_or_insert(word.len())
                || !word.bytes().all(|c| c.is_ascii_hexdigit())
            {
                break;
            }
            row.extend(
                (0..word.len())
                    .step_by(2)
                    .filter_map(|at| u8::from_str_radix(&word[at..at + 2], 16).ok()),
            );
        }
        bytes.extend(&row);
    }
    bytes
}
