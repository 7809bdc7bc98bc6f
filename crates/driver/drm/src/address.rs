//! The layout of an Apple9 GPU address space.
//!
//! Evidence: the windows that GravityLinux's Mesa uses on M4 hardware. The USC heap and the render
//! context are fixed by the hardware; the rest is convention.

use std::fmt;
use std::ops::{Add, Range};

use russet_uapi::Chip;
use russet_uapi::asahi::ParamsGlobal;

use crate::{Error, Result};

/// An address as the GPU sees it.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct GpuVa(pub u64);

impl Add<u64> for GpuVa {
    type Output = Self;

    fn add(self, bytes: u64) -> Self {
        Self(self.0.wrapping_add(bytes))
    }
}

impl fmt::Debug for GpuVa {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:#x}", self.0)
    }
}

/// The start of the 4 GiB heap that shader, launch and index addresses are offsets into.
pub const USC_BASE: GpuVa = GpuVa(1 << 40);
/// The size of [`Window::Entries`].
pub const ENTRY_ARENA_BYTES: u64 = 8 << 20;
/// The start of the 4 GiB that PPP state addresses are offsets into.
pub const RENDER_CONTEXT_BASE: GpuVa = GpuVa(0x10_0000_0000);

/// How far a 32-bit offset reaches.
const OFFSET_REACH: u64 = 1 << 32;
/// The start of the render context, where the firmware has mappings of its own.
const CONTEXT_RESERVED_BYTES: u64 = 64 << 20;
/// Everything below stays unmapped, so that a null base plus any scaled 32-bit index faults.
const GENERAL: Range<u64> = 1 << 37..1 << 39;

/// A part of the address space. Each fills from its bottom.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Window {
    /// Whatever is named by a full address.
    General,
    /// The start of the USC heap, which launch programs can name. Allocations have no guard page,
    /// so the first lies at [`USC_BASE`] and may take all of [`ENTRY_ARENA_BYTES`].
    Entries,
    /// The rest of the USC heap: shaders, launch programs and indices.
    Usc,
    /// The render context: PPP state and VDM streams.
    Context,
}

impl Window {
    pub(crate) const ALL: [Self; 4] = [Self::General, Self::Entries, Self::Usc, Self::Context];
}

/// Where the windows and the kernel's own range lie on one GPU.
pub(crate) struct Layout {
    pub kernel: Range<u64>,
}

impl Layout {
    pub fn new(chip: Chip, params: &ParamsGlobal) -> Result<Self> {
        let context = RENDER_CONTEXT_BASE.0;
        // The M4's firmware reaches the kernel's render state by offsets into the render context.
        let (floor, end) = match chip {
            Chip::M4 => (context + 2 * CONTEXT_RESERVED_BYTES, context + OFFSET_REACH),
            _ => (USC_BASE.0 + OFFSET_REACH, params.vm_end),
        };
        let fits = params.vm_start <= context && params.vm_end >= USC_BASE.0 + OFFSET_REACH;
        match end.checked_sub(params.vm_kernel_min_size) {
            Some(start) if fits && start >= floor => Ok(Self { kernel: start..end }),
            _ => Err(Error::AddressLayout),
        }
    }

    pub fn range(&self, window: Window) -> Range<u64> {
        let (usc, context) = (USC_BASE.0, RENDER_CONTEXT_BASE.0);
        match window {
            Window::General => GENERAL,
            Window::Entries => usc..usc + ENTRY_ARENA_BYTES,
            Window::Usc => usc + ENTRY_ARENA_BYTES..usc + OFFSET_REACH,
            Window::Context => {
                context + CONTEXT_RESERVED_BYTES..self.kernel.start.min(context + OFFSET_REACH)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn windows_are_disjoint_and_inside_the_kernels_limits() {
        for chip in [Chip::M4, Chip::A18Pro] {
            let params = chip.params();
            let layout = Layout::new(chip, &params).unwrap();
            let mut ranges = Window::ALL.map(|window| layout.range(window)).to_vec();
            ranges.push(layout.kernel.clone());
            ranges.sort_by_key(|range| range.start);
            assert!(ranges.windows(2).all(|pair| pair[0].end <= pair[1].start));
            assert!(ranges[0].start >= params.vm_start && ranges[4].end <= params.vm_end);
        }
    }

    #[test]
    fn a_small_address_space_is_refused() {
        assert!(matches!(
            Layout::new(Chip::M4, &Chip::M1.params()),
            Err(Error::AddressLayout)
        ));
    }
}
