//! The control words of Apple9 (M4 and A18 Pro): streams, raster state, launch programs and entries.
//!
//! Evidence, unless a word says otherwise: the GravityLinux Mesa driver emits it on an M4
//! (`src/asahi/lib/agx_apple9.c` and `agx_apple9_launch.c`). No source shows the A18 Pro's launches.
//! Words that G13 has too are defined with G13's. Invariant: `decode` undoes `encode`, and refuses
//! every block that `encode` cannot give.

pub mod cdm;
pub mod entry;
pub mod launch;
pub mod ppp;
pub mod vdm;

#[cfg(test)]
mod tests;

/// Shaders, launch programs, coefficient tables and index buffers are named by offsets from here.
pub const USC_BASE: u64 = 1 << 40;
/// Vertex streams name raster state and their own continuations by offsets from here.
pub const CONTEXT_BASE: u64 = 0x10_0000_0000;
/// The size of both windows.
pub const WINDOW_BYTES: u64 = 1 << 32;
/// The most words in one block of either stream.
pub const MAX_BLOCK_WORDS: usize = 10;

/// An offset from [`USC_BASE`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct UscOffset(pub u32);

/// An offset from [`CONTEXT_BASE`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct ContextOffset(pub u32);

impl UscOffset {
    pub const fn address(self) -> u64 {
        USC_BASE + self.0 as u64
    }
}

impl ContextOffset {
    pub const fn address(self) -> u64 {
        CONTEXT_BASE + self.0 as u64
    }
}

/// The words of one block.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Words {
    words: [u32; MAX_BLOCK_WORDS],
    len: usize,
}

impl Words {
    #[inline]
    fn new(words: &[u32]) -> Self {
        Self::default().and(words)
    }

    #[inline]
    fn and(mut self, words: &[u32]) -> Self {
        self.words[self.len..self.len + words.len()].copy_from_slice(words);
        self.len += words.len();
        self
    }

    /// Succeeds if `stream` starts with these words.
    fn check_against(&self, stream: &[u32]) -> Result<(), DecodeError> {
        match self
            .iter()
            .zip(stream)
            .position(|(known, found)| known != found)
        {
            Some(index) => Err(DecodeError::UnknownBits {
                index,
                found: stream[index],
                known: self[index],
            }),
            None => Ok(()),
        }
    }
}

impl std::ops::Deref for Words {
    type Target = [u32];

    #[inline]
    fn deref(&self) -> &[u32] {
        &self.words[..self.len]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DecodeError {
    #[error("no source shows a block that starts with {0:#010x}")]
    UnknownBlock(u32),
    #[error("word {index} of the block is {found:#010x}, where sources show only {known:#010x}")]
    UnknownBits {
        index: usize,
        found: u32,
        known: u32,
    },
}

/// Streams hold the high word of an indirect buffer's address first.
const fn high_then_low(address: u64) -> [u32; 2] {
    [(address >> 32) as u32, address as u32]
}

const fn join(high: u32, low: u32) -> u64 {
    (high as u64) << 32 | low as u64
}
