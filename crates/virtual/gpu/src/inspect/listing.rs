//! Machine code as text.

use russet_memory::GpuVa;

use crate::job::Job;
use crate::shader::Shader;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Listing {
    pub entry: GpuVa,
    /// In the order of their addresses.
    pub lines: Vec<Line>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Line {
    pub at: GpuVa,
    pub text: String,
}

impl Listing {
    /// Every instruction that can be reached from the entry.
    pub(super) fn of_shader(job: &Job, shader: &Shader) -> Self {
        Self::of_ranges(job, shader.entry(), shader.code())
    }

    pub(super) fn of_ranges(
        job: &Job,
        entry: GpuVa,
        ranges: impl IntoIterator<Item = std::ops::Range<GpuVa>>,
    ) -> Self {
        let mut lines = Vec::new();
        for range in ranges {
            let mut at = range.start;
            while at < range.end {
                let (text, length_bytes) = job.gpu.front_end.disassemble(job.memory, at);
                lines.push(Line { at, text });
                at = length_bytes.map_or(range.end, |bytes| at + bytes as u64);
            }
        }
        lines.sort_by_key(|line| line.at);
        lines.dedup();
        Self { entry, lines }
    }

    /// The place in [`Self::lines`] of the instruction at `at`.
    pub fn find(&self, at: GpuVa) -> Option<usize> {
        self.lines.binary_search_by_key(&at, |line| line.at).ok()
    }

    pub(super) fn size_bytes(&self) -> usize {
        let line_bytes = |line: &Line| size_of::<Line>() + line.text.len();
        self.lines.iter().map(line_bytes).sum()
    }
}
