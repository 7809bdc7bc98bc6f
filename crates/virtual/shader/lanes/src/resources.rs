//! What an [expanded](crate::Program::expand) program reads besides its registers.

use russet_memory::Window;

use crate::{Op, Program};

/// The parameters that one [`Op::LookUp`] chooses from.
pub const LOOK_UP_WORDS: usize = 16;

#[derive(Clone, Debug, Default)]
pub struct Resources<'space> {
    pub parameters: Vec<u32>,
    /// Nothing may write these while the program runs: it reads them in any order.
    pub windows: Vec<Window<'space>>,
}

/// How many of each a program reads.
#[derive(Clone, Copy, Debug, Default)]
pub struct ResourceCounts {
    parameters: usize,
    windows: usize,
}

impl Resources<'_> {
    pub const NONE: &'static Resources<'static> = &Resources {
        parameters: Vec::new(),
        windows: Vec::new(),
    };

    #[inline]
    pub fn holds(&self, counts: ResourceCounts) -> bool {
        self.parameters.len() >= counts.parameters && self.windows.len() >= counts.windows
    }

    #[inline(always)]
    pub fn look_up(&self, first: u16, index: u32) -> u32 {
        self.parameters[usize::from(first) + index as usize % LOOK_UP_WORDS]
    }

    #[inline(always)]
    pub fn gather(&self, window: u8, index: u32, mask: u32) -> u32 {
        crate::semantics::select(mask, self.windows[usize::from(window)].word(index), 0)
    }
}

impl Program {
    pub fn resource_counts(&self) -> ResourceCounts {
        let mut counts = ResourceCounts::default();
        for op in self.blocks.iter().flat_map(|block| &block.ops) {
            let (count, end) = match *op {
                Op::Parameter(index) => (&mut counts.parameters, usize::from(index) + 1),
                Op::LookUp { first, .. } => {
                    (&mut counts.parameters, usize::from(first) + LOOK_UP_WORDS)
                }
                Op::Gather { window, .. } => (&mut counts.windows, usize::from(window) + 1),
                _ => continue,
            };
            *count = end.max(*count);
        }
        counts
    }
}
