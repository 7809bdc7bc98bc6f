//! Hands out ranges of one segment, lowest first. Invariant: no two free ranges touch.

use std::collections::BTreeMap;
use std::ops::Range;

/// The start and end of each free range.
pub struct FreeList(BTreeMap<usize, usize>);

impl FreeList {
    pub fn new(bytes: usize) -> Self {
        Self([(0, bytes)].into())
    }

    pub fn take(&mut self, bytes: usize) -> Option<usize> {
        let (&start, &end) = self.0.iter().find(|&(start, end)| end - start >= bytes)?;
        self.0.remove(&start);
        if start + bytes < end {
            self.0.insert(start + bytes, end);
        }
        Some(start)
    }

    pub fn give_back(&mut self, range: Range<usize>) {
        let end = self.0.remove(&range.end).unwrap_or(range.end);
        let before = self
            .0
            .range(..range.start)
            .next_back()
            .filter(|&(_, &end)| end == range.start);
        self.0
            .insert(before.map_or(range.start, |(&start, _)| start), end);
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn ranges_never_overlap_and_all_come_back(steps in prop::collection::vec((1..40usize, any::<bool>()), 0..100)) {
            let (mut list, mut held) = (FreeList::new(500), Vec::<Range<usize>>::new());
            for (number, frees) in steps {
                if frees && !held.is_empty() {
                    list.give_back(held.swap_remove(number % held.len()));
                } else if let Some(start) = list.take(number) {
                    let end = start + number;
                    prop_assert!(end <= 500 && held.iter().all(|other| other.end <= start || end <= other.start));
                    held.push(start..end);
                }
            }
            held.into_iter().for_each(|range| list.give_back(range));
            prop_assert_eq!(list.take(500), Some(0));
        }
    }
}
