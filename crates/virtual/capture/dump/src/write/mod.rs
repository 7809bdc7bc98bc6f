//! Prints trees. Invariant: whatever a capture names stays text, in a terminal and in a browser.

mod json;
mod page;
mod text;

use std::borrow::Cow;
use std::io::{Result, Write};
use std::sync::Arc;

use russet_gpu::inspect::Listing;
use russet_memory::GpuVa;
use rustc_hash::FxHashMap;

use crate::tree::Node;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Text,
    Json,
    Html,
}

/// Takes the children of a document's head, one at a time.
pub trait Writer {
    fn add(&mut self, node: &Node) -> Result<()>;

    fn finish(&mut self, last_words: Option<&str>) -> Result<()>;

    fn is_full(&self) -> bool {
        false
    }
}

impl Format {
    pub(crate) fn begin<'a>(
        self,
        head: &Node,
        out: &'a mut dyn Write,
    ) -> Result<Box<dyn Writer + 'a>> {
        Ok(match self {
            Self::Text => Box::new(text::Text::begin(head, out)?),
            Self::Json => Box::new(json::Json::begin(head, out)?),
            Self::Html => Box::new(page::Page::begin(head, out)?),
        })
    }
}

/// Spells out the characters that would move a terminal's cursor or turn the text around.
fn printable(text: &str) -> Cow<'_, str> {
    let is_hidden = |letter: char| {
        letter.is_control() || matches!(letter, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    if !text.contains(is_hidden) {
        return text.into();
    }
    let spell = |letter: char| match is_hidden(letter) {
        true => letter.escape_default().collect(),
        false => letter.to_string(),
    };
    text.chars().map(spell).collect::<String>().into()
}

/// Cuts a long array short after a whole element.
fn abridged(value: &str) -> Cow<'_, str> {
    const MOST_ELEMENTS: usize = 8;
    match value.match_indices(", ").nth(MOST_ELEMENTS - 1) {
        Some((end, _)) if value.starts_with('[') => {
            let more = value[end..].matches(", ").count();
            format!("{}, and {more} more]", &value[..end]).into()
        }
        _ => value.into(),
    }
}

/// Numbers listings, so that each is printed once.
#[derive(Default)]
struct Listings {
    latest: FxHashMap<GpuVa, (Arc<Listing>, usize)>,
    count: usize,
}

impl Listings {
    /// Gives the listing's number, and whether it is new.
    fn number(&mut self, listing: &Arc<Listing>) -> (usize, bool) {
        match self.latest.get(&listing.entry) {
            Some((known, number)) if known == listing => (*number, false),
            _ => {
                self.count += 1;
                self.latest
                    .insert(listing.entry, (listing.clone(), self.count));
                (self.count, true)
            }
        }
    }
}
