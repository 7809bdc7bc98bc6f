//! Little-endian numbers, and byte strings that start with their length.

use crate::limits::TEXT_BYTES;
use crate::{Error, Result};

#[derive(Default)]
pub struct Output(pub Vec<u8>);

/// The payload of a record, or what is left of it.
pub struct Input<'a> {
    pub rest: &'a [u8],
    /// Where the record starts, for errors.
    pub at: u64,
}

macro_rules! numbers {
    ($($number:ident)*) => {
        impl Output {
            $(pub fn $number(&mut self, value: $number) -> &mut Self {
                self.0.extend_from_slice(&value.to_le_bytes());
                self
            })*
        }

        impl Input<'_> {
            $(pub fn $number(&mut self) -> Result<$number> {
                let (bytes, rest) = self.rest.split_first_chunk().ok_or_else(|| self.too_short())?;
                self.rest = rest;
                Ok($number::from_le_bytes(*bytes))
            })*
        }
    };
}

numbers!(u8 u32 u64 u128);

impl Output {
    pub fn bytes(&mut self, bytes: &[u8]) -> &mut Self {
        self.u32(bytes.len() as u32).0.extend_from_slice(bytes);
        self
    }

    /// Long text is cut short.
    pub fn text(&mut self, text: &str) -> &mut Self {
        self.bytes(&text.as_bytes()[..text.floor_char_boundary(TEXT_BYTES.most as usize)])
    }
}

impl<'a> Input<'a> {
    pub fn bytes(&mut self) -> Result<&'a [u8]> {
        let length = self.u32()? as usize;
        let (bytes, rest) = self
            .rest
            .split_at_checked(length)
            .ok_or_else(|| self.too_short())?;
        self.rest = rest;
        Ok(bytes)
    }

    /// Control characters are replaced, so that the text is safe to print on a terminal.
    pub fn text(&mut self) -> Result<String> {
        let bytes = self.bytes()?;
        TEXT_BYTES.check(bytes.len())?;
        Ok(String::from_utf8_lossy(bytes).replace(char::is_control, "\u{fffd}"))
    }

    pub fn corrupt(&self, why: &'static str) -> Error {
        Error::Corrupt { at: self.at, why }
    }

    pub fn require(&self, holds: bool, why: &'static str) -> Result<()> {
        if holds {
            Ok(())
        } else {
            Err(self.corrupt(why))
        }
    }

    fn too_short(&self) -> Error {
        self.corrupt("ends in the middle of a field")
    }
}
