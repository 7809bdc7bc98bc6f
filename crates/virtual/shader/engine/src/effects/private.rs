//! Private memory. It is held word by word across lanes, so that a spill moves whole vectors.

use std::ops::Range;

use fearless_simd::Simd;
use russet_lanes::{Cause, Element, Lanes, Space};

use super::Effects;

impl<S: Simd> Effects<'_, '_, S> {
    /// `count` whole, aligned words of every lane's frame, if that is what an access names.
    #[inline(always)]
    pub(super) fn private_words(
        &mut self,
        space: Space,
        offset: u64,
        element: Element,
        count: usize,
    ) -> Option<&mut [Lanes]> {
        let whole_words =
            space == Space::Private && element == Element::Word && offset.is_multiple_of(4);
        let first = usize::try_from(offset / 4).ok().filter(|_| whole_words)?;
        self.storage.private.get_mut(first..)?.get_mut(..count)
    }

    pub(super) fn read_private(
        &self,
        lane: usize,
        offset: u64,
        bytes: &mut [u8],
    ) -> Result<(), Cause> {
        for (at, byte) in self.private_range(offset, bytes.len())?.zip(bytes) {
            *byte = self.storage.private[at / 4].0[lane].to_le_bytes()[at % 4];
        }
        Ok(())
    }

    pub(super) fn write_private(
        &mut self,
        lane: usize,
        offset: u64,
        bytes: &[u8],
    ) -> Result<(), Cause> {
        for (at, &byte) in self.private_range(offset, bytes.len())?.zip(bytes) {
            let word = &mut self.storage.private[at / 4].0[lane];
            let mut word_bytes = word.to_le_bytes();
            word_bytes[at % 4] = byte;
            *word = u32::from_le_bytes(word_bytes);
        }
        Ok(())
    }

    fn private_range(&self, offset: u64, length: usize) -> Result<Range<usize>, Cause> {
        let size_bytes = self.storage.private.len() as u64 * 4;
        match offset.checked_add(length as u64) {
            Some(end) if end <= size_bytes => Ok(offset as usize..end as usize),
            _ => Err(Cause::OutOfRange {
                space: Space::Private,
                offset,
                size_bytes,
            }),
        }
    }
}
