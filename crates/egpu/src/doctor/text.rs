//! Turns text as people paste it into clean lines, and removes identifiers from what is quoted.

use super::{Evidence, pattern};

const MAX_QUOTE_CHARS: usize = 300;

pub struct Line<'a> {
    pub source: &'a str,
    /// Counted from 1. Zero for what was decoded from binary data or JSON.
    pub number: usize,
    pub text: String,
    /// The text in lower case, which the patterns are written for.
    pub folded: String,
}

impl<'a> Line<'a> {
    pub fn new(source: &'a str, number: usize, text: String) -> Self {
        Self {
            source,
            number,
            folded: text.to_ascii_lowercase(),
            text,
        }
    }

    pub fn quote(&self, meaning: Option<String>) -> Evidence {
        let mut text = redact(&self.text);
        if let Some((end, _)) = text.char_indices().nth(MAX_QUOTE_CHARS) {
            text.replace_range(end.., "...");
        }
        Evidence {
            source: redact(self.source),
            line: (self.number > 0).then_some(self.number),
            text,
            meaning,
        }
    }
}

/// Reads UTF-8 or UTF-16, with or without a byte order mark.
pub fn decode(bytes: &[u8]) -> String {
    let wide = |unit: fn([u8; 2]) -> u16| {
        let units: Vec<_> = bytes.as_chunks().0.iter().copied().map(unit).collect();
        String::from_utf16_lossy(&units)
    };
    match bytes {
        [0xff, 0xfe, ..] | [1..=127, 0, 1..=127, 0, 1..=127, 0, ..] => wide(u16::from_le_bytes),
        [0xfe, 0xff, ..] | [0, 1..=127, 0, 1..=127, 0, 1..=127, ..] => wide(u16::from_be_bytes),
        _ => String::from_utf8_lossy(bytes).into_owned(),
    }
}

pub fn lines<'a>(source: &'a str, text: &str) -> Vec<Line<'a>> {
    // Copying often drops the escape character, or spells it out.
    let colour = pattern!(
        r"(?:\x1b|\^\[|\\033|\\x1[bB]|\\u001[bB]|\\e|␛|\x{fffd})\[[0-9;?]*[A-Za-z]|\[[0-9][0-9;]*m"
    );
    let plain = colour.replace_all(text, "").replace("\r\n", "\n");
    let mut lines = Vec::new();
    for (index, line) in plain.split(['\n', '\r']).enumerate() {
        // A panic report (.ips) and a JSON log keep many lines in one string.
        for part in line.split("\\n") {
            let text = clean(part);
            if !text.is_empty() {
                lines.push(Line::new(source, index + 1, text));
            }
        }
    }
    lines
}

fn clean(line: &str) -> String {
    let margin = pattern!(
        r"(?x)^(?:
            \s+ | [>|│┃+•] | [-*]\s | //\s | \#+\s | \d+\s*[│┃|] | \d+\t
          | <\d> | \[\s*\d+[.,]\d+\] | \[[^\]]*\d\d:\d\d:\d\d[^\]]*\]
          | \d{4}-\d\d-\d\d[T\x20]\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z|\x20?[-+]\d\d:?\d\d)?
          | (?:[A-Z][a-z]{2}\s+\d+\s+)?\d\d:\d\d:\d\d(?:[.,]\d+)?\s
          | (?:\S+\s+)?kernel:
        )+"
    );
    let unmarked: String = (line
        .replace("**", "")
        .replace("\\_", "_")
        .replace("&gt;", ">")
        .chars())
    .filter(|&c| !matches!(c, '`' | '\u{feff}' | '\u{200b}'))
    .map(|c| match c {
        '“' | '”' => '"',
        '‘' | '’' => '\'',
        _ if c.is_control() && c != '\t' => ' ',
        _ => c,
    })
    .collect();
    let words: Vec<_> = margin
        .replace(&unmarked, "")
        .split_whitespace()
        .map(str::to_owned)
        .collect();
    words.join(" ")
}

/// Replaces what identifies a person or one particular piece of hardware.
pub fn redact(text: &str) -> String {
    let labelled = pattern!(
        r#"(?i-u)((?:\b|_)(?:uu?id|guid|udid|pdi|s/n|serial(?:[ _]?(?:number|no))?|host ?name|user ?name)(?:_key| \(\w+\))?"? ?[:=] ?"?)[\w:.-]+"#
    );
    let home = pattern!(r"(/Users/|/home/|\\Users\\)[^/\\\s]+");
    let bare = pattern!(
        r"(?x)[[:xdigit:]]{8}(?:-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}
        | \b[[:xdigit:]]{2}(?:[:-][[:xdigit:]]{2}){5,7}\b
        | \b\d{1,3}(?:\.\d{1,3}){3}\b
        | [\w.+-]+@[A-Za-z][\w.-]*"
    );
    let text = labelled.replace_all(text, "$1<redacted>");
    let text = home.replace_all(&text, "$1<redacted>");
    bare.replace_all(&text, "<redacted>").into_owned()
}

/// A decimal number, or a hexadecimal one after `0x`.
pub fn number(text: &str) -> Option<u32> {
    match text.strip_prefix("0x") {
        Some(digits) => u32::from_str_radix(digits, 16).ok(),
        None => text.parse().ok(),
    }
}
