//! What a syncobj holds. A binary syncobj is a timeline with at most the point 0.
//!
//! Invariant: points never fall, and each point's fence includes those before it.

use std::collections::VecDeque;

use super::Fence;

#[derive(Default)]
pub struct Timeline {
    pub(super) points: VecDeque<(u64, Fence)>,
}

impl Timeline {
    /// Attaches a fence. Point 0 replaces all that the syncobj held.
    pub fn attach(&mut self, point: u64, fence: Fence) {
        if point == 0 {
            self.points.clear();
        }
        while self
            .points
            .get(1)
            .is_some_and(|(_, next)| !next.is_pending())
        {
            self.points.pop_front();
        }
        let entry = match self.points.back() {
            Some((last, earlier)) if earlier.is_pending() => {
                (point.max(*last), earlier.clone().and(fence))
            }
            Some((last, _)) => (point.max(*last), fence),
            None => (point, fence),
        };
        self.points.push_back(entry);
    }

    pub fn reset(&mut self) {
        self.points.clear();
    }

    /// The fence of a point, once that is submitted. Point 0 stands for the latest.
    pub fn fence(&self, point: u64) -> Option<Fence> {
        let entry = match point {
            0 => self.points.back(),
            _ => self
                .points
                .get(self.points.partition_point(|(earlier, _)| *earlier < point)),
        };
        entry.map(|(_, fence)| fence.clone())
    }

    pub fn last_submitted(&self) -> u64 {
        self.points.back().map_or(0, |(point, _)| *point)
    }

    pub fn last_signalled(&self) -> u64 {
        self.points
            .iter()
            .take_while(|(_, fence)| !fence.is_pending())
            .last()
            .map_or(0, |(point, _)| *point)
    }
}
