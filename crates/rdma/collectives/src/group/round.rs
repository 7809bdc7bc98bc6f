//! What the algorithms work with: exchanges within one call, between ranks of one group.

use std::ops::Range;

use crate::endpoint::{Endpoint, Part};
use crate::link::Call;
use crate::{ElementType, Reduction, Result};

/// Long data is reduced and forwarded in blocks, which bounds scratch memory and keeps it in cache.
pub const BLOCK_BYTES: usize = 1 << 20;

/// The bytes of block `index` in data of this length. Blocks past the end are empty.
pub fn block(bytes: usize, index: usize) -> Range<usize> {
    bytes.min(index * BLOCK_BYTES)..bytes.min((index + 1) * BLOCK_BYTES)
}

/// Even empty data takes a block, whose header shows that the ranks agree.
pub fn block_count(bytes: usize) -> usize {
    bytes.div_ceil(BLOCK_BYTES).max(1)
}

#[derive(Clone, Copy)]
pub struct Reducer {
    pub element: ElementType,
    pub reduction: Reduction,
}

impl Reducer {
    pub fn apply(self, total: &mut [u8], operand: &[u8]) {
        russet_reduce::reduce(self.element, self.reduction, total, operand);
    }
}

pub struct Round<'a> {
    pub endpoint: &'a mut Endpoint,
    pub members: &'a [usize],
    pub rank: usize,
    pub call: Call,
}

impl Round<'_> {
    pub fn size(&self) -> usize {
        self.members.len()
    }

    pub fn others(&self) -> impl Iterator<Item = usize> + use<> {
        let own = self.rank;
        (0..self.size()).filter(move |&rank| rank != own)
    }

    pub fn exchange<'a>(
        &mut self,
        sends: impl IntoIterator<Item = (usize, &'a [u8])>,
        receives: impl IntoIterator<Item = (usize, &'a mut [u8])>,
        mut meanwhile: impl FnMut(),
    ) -> Result<()> {
        let sends: Vec<_> = sends
            .into_iter()
            .map(|(rank, bytes)| self.part(rank, bytes))
            .collect();
        let mut receives: Vec<_> = receives
            .into_iter()
            .map(|(rank, bytes)| self.part(rank, bytes))
            .collect();
        self.endpoint
            .exchange(&sends, &mut receives, &mut meanwhile)
    }

    fn part<Bytes>(&self, rank: usize, bytes: Bytes) -> Part<Bytes> {
        Part {
            peer: self.members[rank],
            call: self.call,
            bytes,
        }
    }
}
