//! Assembly text: `mnemonic[.form] operand, operand... field=value flag...`, one instruction a line.
//!
//! Invariant: whatever decodes is printed as text that assembles to the same bytes.

mod assemble;
mod hex;
mod operand;
mod print;

pub use assemble::{AssemblyError, assemble};
pub use hex::{HexError, format_hex, parse_hex};
pub(crate) use operand::file_with_prefix;
pub use print::{DisassemblyError, disassemble};
pub(crate) use print::{write_exact, write_instruction};

/// Fields of unknown meaning are named by this and their first bit.
const UNKNOWN_PREFIX: &str = "unknown_";

/// Numbers the lines of `text` from one, whatever their endings, and strips their comments.
fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let lines = text.lines().flat_map(|line| line.split('\r'));
    (1..).zip(lines.map(|line| {
        let code = line
            .split([';', '#'])
            .next()
            .and_then(|code| code.split("//").next());
        code.unwrap_or_default()
            .trim_start_matches('\u{feff}')
            .trim()
    }))
}

/// Reads a decimal, `0x` or `0b` integer with an optional minus sign.
pub(crate) fn parse_integer(text: &str) -> Option<i64> {
    let unsigned = text.strip_prefix('-').unwrap_or(text);
    let (digits, radix) = match unsigned.split_at_checked(2) {
        Some(("0x", digits)) => (digits, 16),
        Some(("0b", digits)) => (digits, 2),
        _ => (unsigned, 10),
    };
    let magnitude = i64::try_from(u64::from_str_radix(digits, radix).ok()?).ok()?;
    Some(if unsigned.len() < text.len() {
        -magnitude
    } else {
        magnitude
    })
}
