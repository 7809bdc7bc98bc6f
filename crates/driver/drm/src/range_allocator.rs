//! Hands out aligned ranges of numbers: addresses, or offsets in a pool.
//!
//! Invariant: free ranges never touch; freeing joins neighbours.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

/// A best-fit allocator that keeps its books outside the memory it manages.
#[derive(Debug)]
pub struct RangeAllocator {
    size_by_start: BTreeMap<u64, u64>,
    by_size: BTreeSet<(u64, u64)>,
}

impl RangeAllocator {
    /// An allocator with all of `range` free.
    pub fn new(range: Range<u64>) -> Self {
        let mut allocator = Self {
            size_by_start: BTreeMap::new(),
            by_size: BTreeSet::new(),
        };
        allocator.insert(range);
        allocator
    }

    /// Takes `size` numbers from the bottom of the smallest gap that holds them.
    pub fn allocate(&mut self, size: u64, alignment: u64) -> Option<u64> {
        let (gap, start) = self
            .by_size
            .range((size, 0)..)
            .find_map(|&(gap_size, gap_start)| {
                let start = gap_start.checked_next_multiple_of(alignment)?;
                let gap = gap_start..gap_start + gap_size;
                (start.checked_add(size)? <= gap.end).then_some((gap, start))
            })?;
        self.remove(gap.start);
        self.insert(gap.start..start);
        self.insert(start + size..gap.end);
        Some(start)
    }

    /// Returns a range that [`allocate`](Self::allocate) gave out.
    pub fn free(&mut self, start: u64, size: u64) {
        if size == 0 {
            return;
        }
        let mut gap = start..start + size;
        if let Some((&below, &below_size)) = self.size_by_start.range(..start).next_back()
            && below + below_size == start
        {
            self.remove(below);
            gap.start = below;
        }
        gap.end += self.remove(gap.end);
        self.insert(gap);
    }

    fn insert(&mut self, gap: Range<u64>) {
        if !gap.is_empty() {
            self.size_by_start.insert(gap.start, gap.end - gap.start);
            self.by_size.insert((gap.end - gap.start, gap.start));
        }
    }

    /// Removes the gap at `start`, if there is one, and returns its size.
    fn remove(&mut self, start: u64) -> u64 {
        let size = self.size_by_start.remove(&start).unwrap_or(0);
        self.by_size.remove(&(size, start));
        size
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn ranges_never_overlap_and_all_come_back(
            steps in prop::collection::vec((1..300u64, 0..7u32, any::<Option<prop::sample::Index>>()), 1..80),
        ) {
            let whole = 100..4196;
            let mut allocator = RangeAllocator::new(whole.clone());
            let mut live: Vec<(u64, u64)> = Vec::new();
            for (size, alignment_log2, victim) in steps {
                if let Some(start) = allocator.allocate(size, 1 << alignment_log2) {
                    prop_assert_eq!(start % (1 << alignment_log2), 0);
                    prop_assert!(start >= whole.start && start + size <= whole.end);
                    prop_assert!(live.iter().all(|&(at, len)| at + len <= start || start + size <= at));
                    live.push((start, size));
                }
                if let Some(victim) = victim.filter(|_| !live.is_empty()) {
                    let (start, size) = live.swap_remove(victim.index(live.len()));
                    allocator.free(start, size);
                }
            }
            for (start, size) in live {
                allocator.free(start, size);
            }
            prop_assert_eq!(allocator.allocate(whole.end - whole.start, 1), Some(whole.start));
        }
    }

    #[test]
    fn huge_requests_fail() {
        let mut allocator = RangeAllocator::new(1..u64::MAX);
        assert_eq!(allocator.allocate(u64::MAX, 1), None);
        assert_eq!(allocator.allocate(u64::MAX - 1, 1 << 63), None);
    }
}
