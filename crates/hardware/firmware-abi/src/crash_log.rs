//! The log that crashed firmware leaves: a header, then sections, then the header again.
//!
//! Evidence: Linux's `rtkit-crashlog.c`.

use crate::Wire;

pub const HEADER: u32 = u32::from_be_bytes(*b"CLHE");
pub const TEXT: u32 = u32::from_be_bytes(*b"Cstr");
/// A text section has an identifier between its header and its text.
pub const TEXT_OFFSET: usize = Section::SIZE + 4;

structures! {
    Header[0x20] Sourced {
        0x00 magic: u32, firmware;
        0x08 size_bytes: u32, firmware;
    }

    Section[0x10] Sourced {
        0x00 kind: u32, firmware;
        /// Counts this header too.
        0x0c size_bytes: u32, firmware;
    }
}

/// The text sections of a log, which may be cut short or corrupt.
pub fn texts(log: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut rest = log
        .get(Header::SIZE..)
        .filter(|_| Header::magic.get(log) == HEADER);
    let sections = core::iter::from_fn(move || {
        let section = Section::get_at(rest?, 0);
        let (body, after) = rest?.split_at_checked(section.size_bytes as usize)?;
        rest = Some(after);
        (section.kind != HEADER && body.len() >= Section::SIZE).then_some((section.kind, body))
    });
    sections
        .filter(|(kind, _)| *kind == TEXT)
        .filter_map(|(_, body)| body.get(TEXT_OFFSET..)?.split(|byte| *byte == 0).next())
}
