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
static ZEROS_HASH: LazyLock<u128> = LazyLock::new(|| hash(&ZEROS));

/// 16 KiB that are not all zero.
#[derive(Clone)]
pub struct Page {
    pub(crate) hash: u128,
    pub(crate) place: Place,
}

#[derive(Clone)]
pub(crate) enum Place {
    Plain(Arc<PageBytes>),
    /// In the form that a file holds.
    Packed(Arc<[u8]>),
    Stored {
        file: Arc<File>,
        at: u64,
        size_bytes: u32,
    },
}

impl Page {
    /// Gives nothing for zeros.
    pub fn new(bytes: &PageBytes) -> Option<Self> {
        Self::with_hash(bytes, hash(bytes))
    }

    fn with_hash(bytes: &PageBytes, hash: u128) -> Option<Self> {
        (hash != *ZEROS_HASH).then(|| Self {
            hash,
            place: Place::Plain(Arc::new(*bytes)),
        })
    }

    /// Compresses bytes while they are in the cache, for a page that is sure to be written.
    pub(crate) fn packed(bytes: &PageBytes, hash: u128) -> Option<Self> {
        (hash != *ZEROS_HASH).then(|| Self {
            hash,
            place: Place::Packed(with_packed(bytes, |packed| packed.into())),
        })
    }

    /// The bytes of a page, or zeros for none.
    pub fn bytes(page: Option<&Self>) -> Result<PageBytes> {
        let mut bytes = ZEROS;
        let Some(page) = page else { return Ok(bytes) };
        match &page.place {
            Place::Plain(plain) => bytes = **plain,
            Place::Packed(packed) => unpack(packed, &mut bytes).ok_or(Error::Inconsistent)?,
            Place::Stored { at, .. } => {
                let mut packed = Vec::new();
                page.pack(&mut packed)?;
                if unpack(&packed, &mut bytes).is_none() || hash(&bytes) != page.hash {
                    return Err(Error::Corrupt {
                        at: *at,
                        why: "has a page that does not match its hash",
                    });
                }
            }
        }
        Ok(bytes)
    }

    /// Appends the form that a file holds.
    pub(crate) fn pack(&self, out: &mut Vec<u8>) -> Result<()> {
        match &self.place {
            Place::Plain(plain) => with_packed(plain, |packed| out.extend_from_slice(packed)),
            Place::Packed(packed) => out.extend_from_slice(packed),
            Place::Stored {
                file,
                at,
                size_bytes,
            } => {
                let start = out.len();
                out.resize(start + *size_bytes as usize, 0);
                file.read_exact_at(&mut out[start..], *at)?;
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

fn hash(bytes: &PageBytes) -> u128 {
    XxHash3_128::oneshot(bytes)
}

/// A file holds an LZ4 block if that is shorter, and else the bytes.
fn with_packed<T>(bytes: &PageBytes, take: impl FnOnce(&[u8]) -> T) -> T {
    let mut block = [0; lz4_flex::block::get_maximum_output_size(PAGE_BYTES as usize)];
    take(match lz4_flex::block::compress_into(bytes, &mut block) {
        Ok(size_bytes) if size_bytes < bytes.len() => &block[..size_bytes],
        _ => bytes,
    })
}

fn unpack(packed: &[u8], bytes: &mut PageBytes) -> Option<()> {
    if packed.len() == bytes.len() {
        bytes.copy_from_slice(packed);
        return Some(());
    }
    (lz4_flex::block::decompress_into(packed, bytes).ok()? == bytes.len()).then_some(())
}

/// The pages of `memory` that can differ from `known`, in order.
pub(crate) fn used_pages(memory: &dyn Backing, known: &Pages) -> Vec<u32> {
    let page_bytes = PAGE_BYTES as usize;
    let mut indices: Vec<u32> = known.keys().copied().collect();
    for used in memory.used_ranges() {
        indices.extend((used.start / page_bytes) as u32..used.end.div_ceil(page_bytes) as u32);
    }
    indices.sort();
    indices.dedup();
    indices
}

/// Copies a page of `memory`, and gives its hash if it is not as `known` has it.
pub(crate) fn read_if_changed(
    memory: &dyn Backing,
    known: &Pages,
    index: u32,
    bytes: &mut PageBytes,
) -> Option<u128> {
    memory.span().read_bytes(offset_of(index), bytes)?;
    let known = known.get(&index).map_or(*ZEROS_HASH, |page| page.hash);
    Some(hash(bytes)).filter(|hash| *hash != known)
}

/// The pages in which `memory` differs from `known`, in order, with what it holds now.
pub fn changed_pages(memory: &dyn Backing, known: &Pages) -> Vec<(u32, Option<Page>)> {
    let mut bytes = ZEROS;
    let change = |index| {
        let hash = read_if_changed(memory, known, index, &mut bytes)?;
        Some((index, Page::with_hash(&bytes, hash)))
    };
    used_pages(memory, known)
        .into_iter()
        .filter_map(change)
        .collect()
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
