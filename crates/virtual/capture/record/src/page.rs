//! Pages, which are known by a hash of their content.

use std::collections::BTreeMap;
use std::fmt;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::sync::{Arc, LazyLock};

use russet_memory::{Backing, GpuVa, PAGE_BYTES};
use twox_hash::XxHash3_128;

use crate::{Error, Result};

pub type PageBytes = [u8; PAGE_BYTES as usize];

/// The content of a buffer, by the number of the page. A page that is absent holds zeros.
pub type Pages = BTreeMap<u32, Page>;

pub(crate) const ZEROS: PageBytes = [0; PAGE_BYTES as usize];
static ZEROS_HASH: LazyLock<u128> = LazyLock::new(|| XxHash3_128::oneshot(&ZEROS));

/// 16 KiB that are not all zero.
#[derive(Clone)]
pub struct Page {
    pub(crate) hash: u128,
    pub(crate) place: Place,
}

#[derive(Clone)]
pub(crate) enum Place {
    Held(Arc<[u8]>),
    Stored {
        file: Arc<File>,
        at: u64,
        size_bytes: u32,
    },
}

impl Page {
    /// Gives nothing for zeros.
    pub fn new(bytes: &PageBytes) -> Option<Self> {
        Self::with_hash(bytes, XxHash3_128::oneshot(bytes))
    }

    fn with_hash(bytes: &PageBytes, hash: u128) -> Option<Self> {
        (hash != *ZEROS_HASH).then(|| Self {
            hash,
            place: Place::Held(Arc::from(&bytes[..])),
        })
    }

    /// The bytes of a page, or zeros for none.
    pub fn bytes(page: Option<&Self>) -> Result<PageBytes> {
        let mut bytes = ZEROS;
        let Some(page) = page else { return Ok(bytes) };
        match &page.place {
            Place::Held(held) => bytes.copy_from_slice(held),
            Place::Stored { at, .. } => {
                let mut packed = Vec::new();
                page.pack(&mut packed)?;
                let size_bytes = match packed.len() == bytes.len() {
                    true => Ok(bytes.len()).inspect(|_| bytes.copy_from_slice(&packed)),
                    false => lz4_flex::block::decompress_into(&packed, &mut bytes),
                };
                if size_bytes.ok() != Some(bytes.len()) || XxHash3_128::oneshot(&bytes) != page.hash
                {
                    return Err(Error::Corrupt {
                        at: *at,
                        why: "has a page that does not match its hash",
                    });
                }
            }
        }
        Ok(bytes)
    }

    /// Appends the form that a file holds: an LZ4 block if that is shorter, else the bytes.
    pub(crate) fn pack(&self, packed: &mut Vec<u8>) -> Result<()> {
        let start = packed.len();
        match &self.place {
            Place::Held(held) => {
                let mut block = [0; lz4_flex::block::get_maximum_output_size(PAGE_BYTES as usize)];
                packed.extend_from_slice(match lz4_flex::block::compress_into(held, &mut block) {
                    Ok(size_bytes) if size_bytes < held.len() => &block[..size_bytes],
                    _ => held,
                });
            }
            Place::Stored {
                file,
                at,
                size_bytes,
            } => {
                packed.resize(start + *size_bytes as usize, 0);
                file.read_exact_at(&mut packed[start..], *at)?;
            }
        }
        Ok(())
    }

    /// Puts a page, or zeros for none, in memory.
    pub fn copy_to(page: Option<&Self>, memory: &dyn Backing, index: u32) -> Result<()> {
        let written = memory.span().write(offset_of(index), &Self::bytes(page)?);
        written.ok_or(Error::Inconsistent)
    }

    /// Puts a page, or zeros for none, in a buffer's content.
    pub fn set(page: Option<Self>, pages: &mut Pages, index: u32) {
        match page {
            Some(page) => pages.insert(index, page),
            None => pages.remove(&index),
        };
    }
}

impl PartialEq for Page {
    fn eq(&self, other: &Self) -> bool {
        self.hash == other.hash
    }
}

impl Eq for Page {}

impl fmt::Debug for Page {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Page({:032x})", self.hash)
    }
}

pub(crate) fn offset_of(index: u32) -> GpuVa {
    GpuVa(u64::from(index) * PAGE_BYTES)
}

/// The pages in which `memory` differs from `known`, in order, with what it holds now.
pub fn changed_pages(memory: &dyn Backing, known: &Pages) -> Vec<(u32, Option<Page>)> {
    let page_bytes = PAGE_BYTES as usize;
    let mut indices: Vec<u32> = known.keys().copied().collect();
    for used in memory.used_ranges() {
        indices.extend((used.start / page_bytes) as u32..used.end.div_ceil(page_bytes) as u32);
    }
    indices.sort();
    indices.dedup();
    let (span, mut bytes) = (memory.span(), ZEROS);
    let change = |index| {
        span.read_bytes(offset_of(index), &mut bytes)?;
        let hash = XxHash3_128::oneshot(&bytes);
        (hash != known.get(&index).map_or(*ZEROS_HASH, |page| page.hash))
            .then(|| (index, Page::with_hash(&bytes, hash)))
    };
    indices.into_iter().filter_map(change).collect()
}

/// The pages in which `to` differs from `from`, in order, with what `to` holds.
pub fn differing_pages<'a>(from: &Arc<Pages>, to: &'a Arc<Pages>) -> Vec<(u32, Option<&'a Page>)> {
    if Arc::ptr_eq(from, to) {
        return Vec::new();
    }
    let cleared = from.keys().filter(|index| !to.contains_key(index));
    let written = to
        .iter()
        .filter(|(index, page)| from.get(index) != Some(page));
    let mut pages: Vec<_> = cleared
        .map(|index| (*index, None))
        .chain(written.map(|(index, page)| (*index, Some(page))))
        .collect();
    pages.sort_by_key(|(index, _)| *index);
    pages
}
