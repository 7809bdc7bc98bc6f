//! Machine code as hexadecimal text.

/// Text that is not a sequence of bytes in hexadecimal.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: `{word}` is not whole bytes of hexadecimal")]
pub struct HexError {
    /// Counted from one.
    pub line: usize,
    pub word: String,
}

/// Reads bytes in memory order. Spaces, commas, `0x` prefixes and comments are skipped.
pub fn parse_hex(text: &str) -> Result<Vec<u8>, HexError> {
    let mut bytes = Vec::new();
    for (line, text) in super::lines(text) {
        for word in text.split(|c: char| c.is_whitespace() || c == ',') {
            let digits = word
                .strip_prefix("0x")
                .or(word.strip_prefix("0X"))
                .unwrap_or(word);
            for pair in digits.as_bytes().chunks(2) {
                let digit = |index| {
                    pair.get(index)
                        .and_then(|&byte| char::from(byte).to_digit(16))
                };
                let (Some(high), Some(low)) = (digit(0), digit(1)) else {
                    return Err(HexError {
                        line,
                        word: word.chars().take(40).collect(),
                    });
                };
                bytes.push((high << 4 | low) as u8);
            }
        }
    }
    Ok(bytes)
}

/// Writes bytes in memory order, 32 to a line.
pub fn format_hex(bytes: &[u8]) -> String {
    let line = |bytes: &[u8]| {
        bytes
            .iter()
            .map(|byte| format!("{byte:02x}"))
            .collect::<String>()
            + "\n"
    };
    bytes.chunks(32).map(line).collect()
}
