//! Operands as text: `r5`, `u2l`, `r4d`, `0x80`, `1.5`, `_`, each with flags such as `.release`.

use std::fmt;

use super::parse_integer;
use crate::{File, Flags, Operand, Size};

const PREFIXES: [(File, &str); 8] = [
    (File::Register, "r"),
    (File::Uniform, "u"),
    (File::Export, "e"),
    (File::Frame, "f"),
    (File::Predicate, "p"),
    (File::Texture, "ts"),
    (File::Sampler, "ss"),
    (File::Coefficient, "cf"),
];

/// The suffix of a storage operand of each size that starts in a low (0) or high (1) half.
const SUFFIXES: [(Size, u32, &str); 6] = [
    (Size::Half, 0, "l"),
    (Size::Half, 1, "h"),
    (Size::Word, 0, ""),
    (Size::Word, 1, "hw"),
    (Size::Double, 0, "d"),
    (Size::Double, 1, "hd"),
];

pub(crate) fn file_with_prefix(prefix: &str) -> Option<File> {
    PREFIXES
        .iter()
        .find(|entry| entry.1 == prefix)
        .map(|entry| entry.0)
}

impl fmt::Display for Operand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let prefix = PREFIXES
            .iter()
            .find(|entry| entry.0 == self.file)
            .map_or("", |entry| entry.1);
        match self.file {
            File::None => f.write_str("_")?,
            File::Float => write!(f, "{:?}", self.float_value())?,
            File::Immediate if (self.number as i32).unsigned_abs() < 256 => {
                write!(f, "{}", self.number as i32)?
            }
            File::Immediate => write!(f, "{:#x}", self.number)?,
            file if file.is_storage() => {
                let suffix = SUFFIXES
                    .iter()
                    .find(|entry| (entry.0, entry.1) == (self.size, self.number % 2));
                write!(
                    f,
                    "{prefix}{}{}",
                    self.word(),
                    suffix.map_or("", |entry| entry.2)
                )?;
            }
            _ => write!(f, "{prefix}{}", self.number)?,
        }
        let mut flags = Flags::NAMES
            .iter()
            .enumerate()
            .filter(|(bit, _)| self.has(Flags(1 << bit)));
        flags.try_for_each(|(_, name)| write!(f, ".{name}"))
    }
}

pub(super) fn parse(text: &str) -> Result<Operand, String> {
    let (mut base, mut flags) = (text, Flags::NONE);
    while let Some((rest, flag)) = base.rsplit_once('.')
        && flag.starts_with(|c: char| c.is_ascii_alphabetic())
    {
        let Some(bit) = Flags::NAMES.iter().position(|&name| name == flag) else {
            return Err(format!(
                "unknown operand flag `.{flag}`; the flags are {}",
                Flags::NAMES.join(", ")
            ));
        };
        (base, flags) = (rest, flags | Flags(1 << bit));
    }
    let operand = if base == "_" {
        Operand::NONE
    } else if let Some(value) = parse_integer(base) {
        let bits = u32::try_from(value).or_else(|_| i32::try_from(value).map(|value| value as u32));
        Operand::immediate(bits.map_err(|_| format!("`{base}` does not fit in 32 bits"))?)
    } else if let Ok(value) = base.parse::<f32>() {
        Operand::float(value)
            .ok_or_else(|| format!("`{base}` is no 8-bit float; move its bits to a register"))?
    } else {
        parse_named(base).ok_or_else(|| format!("`{text}` is no operand"))?
    };
    Ok(operand.with(flags))
}

fn parse_named(text: &str) -> Option<Operand> {
    let (prefix, rest) = text.split_at(text.find(|c: char| c.is_ascii_digit())?);
    let (digits, suffix) = rest.split_at(
        rest.find(|c: char| !c.is_ascii_digit())
            .unwrap_or(rest.len()),
    );
    let (file, number) = (
        file_with_prefix(prefix)?,
        u32::from(digits.parse::<u16>().ok()?),
    );
    if !file.is_storage() {
        return suffix
            .is_empty()
            .then_some(Operand::new(file, Size::Word, number));
    }
    let &(size, half, _) = SUFFIXES.iter().find(|entry| entry.2 == suffix)?;
    Some(Operand::new(file, size, number * 2 + half))
}
