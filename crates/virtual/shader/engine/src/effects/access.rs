//! Loads and stores. A group is translated once when all its lanes fall in one window of memory;
//! otherwise each element goes through the checked path.

use std::ptr::NonNull;

use fearless_simd::Simd;
use russet_lanes::{Address, Cause, Element, LANES, LaneMask, Lanes, Operand, Space, active_lanes};
use russet_memory::GpuVa;

use super::Effects;
use super::words::{Words, common, merge};

#[inline(always)]
pub fn lane_address(address: &Address<Operand>, lane: usize) -> u64 {
    let base = u64::from(address.base[0].lane(lane)) | u64::from(address.base[1].lane(lane)) << 32;
    let index = address.index.lane(lane);
    let index = if address.index_is_signed {
        i64::from(index.cast_signed()).cast_unsigned()
    } else {
        index.into()
    };
    base.wrapping_add(index.wrapping_shl(address.shift.into()))
        .wrapping_add_signed(address.displacement_bytes.into())
}

/// The offsets of lanes that access consecutive words.
static CONSECUTIVE: Lanes = {
    let (mut offsets, mut lane) = (Lanes::ZERO, 0);
    while lane < LANES {
        offsets.0[lane] = 4 * lane as u32;
        lane += 1;
    }
    offsets
};

/// The addresses of a group's lanes, if they are near each other.
#[derive(Clone, Copy)]
struct Spread<S: Simd> {
    lowest: u64,
    /// Each lane's distance from the lowest. Masked lanes repeat an active one.
    offsets: Words<S>,
    /// The greatest distance.
    reach: u64,
}

impl<S: Simd> Spread<S> {
    #[inline(always)]
    fn new(simd: S, address: &Address<Operand>, mask: LaneMask) -> Option<Self> {
        let first = mask.trailing_zeros() as usize % LANES;
        let at = lane_address(address, first);
        let alone = Self {
            lowest: at,
            offsets: Words::new(simd, Operand::Scalar(0)),
            reach: 0,
        };
        // So it is in every preamble.
        if mask.is_power_of_two() {
            return Some(alone);
        }
        common(simd, address.base[1], mask)?;
        // With a common base the indices are ordered; with a common index, the low words are.
        let (varying, bias, shift) = match common(simd, address.base[0], mask) {
            Some(_) => (
                address.index,
                u32::from(address.index_is_signed) << 31,
                u32::from(address.shift),
            ),
            None => (
                common(simd, address.index, mask).and(Some(address.base[0]))?,
                0,
                0,
            ),
        };
        let Operand::Lanes(lanes) = varying else {
            return Some(alone);
        };
        let first_word = lanes.0[first];
        let keys = Words::new(simd, varying)
            .select(mask, Words::new(simd, Operand::Scalar(first_word)))
            .add_and_shift(bias, 0);
        let (least, greatest) = keys.range();
        let distance = |key: u32| u64::from(key - least).wrapping_shl(shift);
        if shift >= u32::BITS || distance(greatest) > u32::MAX.into() {
            return None;
        }
        Some(Self {
            lowest: at.wrapping_sub(distance(first_word ^ bias)),
            offsets: keys.add_and_shift(least.wrapping_neg(), shift),
            reach: distance(greatest),
        })
    }

    /// Masked lanes repeat an offset, so this also means that every lane is active.
    #[inline(always)]
    fn is_consecutive_words(&self, simd: S) -> bool {
        let consecutive = Words::new(simd, Operand::Lanes(&CONSECUTIVE));
        self.offsets.equal_lanes(consecutive) == LaneMask::MAX
    }

    #[inline(always)]
    fn offsets(&self) -> Lanes {
        let mut offsets = Lanes::ZERO;
        self.offsets.store(&mut offsets);
        offsets
    }
}

impl<S: Simd> Effects<'_, '_, S> {
    #[inline(always)]
    fn host_memory(
        &mut self,
        space: Space,
        at: u64,
        size_bytes: u64,
        write: bool,
    ) -> Option<NonNull<u8>> {
        match space {
            Space::Device if write => self
                .context
                .memory
                .span_at(GpuVa(at))?
                .host_for_write(GpuVa(at), size_bytes),
            Space::Device => self
                .context
                .memory
                .span_at(GpuVa(at))?
                .host_for_read(GpuVa(at), size_bytes),
            Space::Threadgroup => {
                Some(NonNull::from(self.threadgroup_bytes(at, size_bytes).ok()?).cast())
            }
            Space::Private => None,
        }
    }

    #[inline(always)]
    pub(super) fn threadgroup_bytes(
        &mut self,
        offset: u64,
        size_bytes: u64,
    ) -> Result<&mut [u8], Cause> {
        let available = self.context.threadgroup.len() as u64;
        let end = offset
            .checked_add(size_bytes)
            .filter(|&end| end <= available);
        let end = end.ok_or(Cause::OutOfRange {
            space: Space::Threadgroup,
            offset,
            size_bytes: available,
        })?;
        Ok(&mut self.context.threadgroup[offset as usize..end as usize])
    }

    #[inline(always)]
    pub(super) fn load(
        &mut self,
        mask: LaneMask,
        address: &Address<Operand>,
        element: Element,
        results: &mut [Lanes],
    ) -> Result<(), Cause> {
        let size = element as usize;
        let Some(spread) = Spread::new(self.simd, address, mask) else {
            return self.load_each(mask, address, element, results);
        };
        let (space, size_bytes) = (address.space, spread.reach + (size * results.len()) as u64);
        if let Some(start) = self.host_memory(space, spread.lowest, size_bytes, false) {
            if spread.reach == 0 {
                for (n, result) in results.iter_mut().enumerate() {
                    // SAFETY: `host_memory` checked all the elements.
                    *result = Lanes::splat(unsafe { read(start, n * size, element) });
                }
            } else if let (Element::Word, [result]) = (element, &mut *results)
                && spread.is_consecutive_words(self.simd)
            {
                // SAFETY: `host_memory` checked a word at each of these offsets.
                result.0 = unsafe { start.cast().read_unaligned() };
            } else {
                // SAFETY: `host_memory` checked every element at every offset.
                unsafe { gather(start, &spread.offsets(), element, results) };
            }
            return Ok(());
        }
        if spread.reach == 0
            && let Some(words) = self.private_words(space, spread.lowest, element, results.len())
        {
            results.copy_from_slice(words);
            return Ok(());
        }
        self.load_each(mask, address, element, results)
    }

    fn load_each(
        &mut self,
        mask: LaneMask,
        address: &Address<Operand>,
        element: Element,
        results: &mut [Lanes],
    ) -> Result<(), Cause> {
        results.fill(Lanes::ZERO);
        for lane in active_lanes(mask) {
            for (n, result) in results.iter_mut().enumerate() {
                let at = lane_address(address, lane).wrapping_add((n * element as usize) as u64);
                let word = self.read_element(address.space, lane, at, element);
                result.0[lane] = self.forgive(word)?;
            }
        }
        Ok(())
    }

    pub(super) fn read_element(
        &mut self,
        space: Space,
        lane: usize,
        at: u64,
        element: Element,
    ) -> Result<u32, Cause> {
        let mut word = [0; 4];
        let bytes = &mut word[..element as usize];
        match space {
            Space::Device => self.context.memory.read_bytes(GpuVa(at), bytes)?,
            Space::Threadgroup => {
                bytes.copy_from_slice(self.threadgroup_bytes(at, element as u64)?)
            }
            Space::Private => self.read_private(lane, at, bytes)?,
        }
        Ok(u32::from_le_bytes(word))
    }

    #[inline(always)]
    pub(super) fn store(
        &mut self,
        mask: LaneMask,
        address: &Address<Operand>,
        element: Element,
        data: &[Option<Operand>; 4],
    ) -> Result<(), Cause> {
        let size = element as usize;
        let count = data
            .iter()
            .rposition(Option::is_some)
            .map_or(0, |last| last + 1);
        let given = || {
            data.iter()
                .enumerate()
                .filter_map(|(n, data)| Some((n, (*data)?)))
        };
        if mask == 0 {
            return Ok(());
        }
        if let Some(spread) = Spread::new(self.simd, address, mask) {
            let (space, size_bytes) = (address.space, spread.reach + (size * count) as u64);
            if let Some(start) = self.host_memory(space, spread.lowest, size_bytes, true) {
                if let (Element::Word, [Some(data), None, None, None]) = (element, data)
                    && spread.is_consecutive_words(self.simd)
                {
                    // SAFETY: `host_memory` checked a writable word at each of these offsets.
                    unsafe { start.cast().write_unaligned(data.to_lanes().0) };
                    return Ok(());
                }
                let offsets = spread.offsets();
                for lane in active_lanes(mask) {
                    for (n, data) in given() {
                        let offset = offsets.0[lane] as usize + n * size;
                        // SAFETY: `host_memory` checked every element at every offset, for writing.
                        unsafe { write(start, offset, element, data.lane(lane)) };
                    }
                }
                return Ok(());
            }
            let simd = self.simd;
            if spread.reach == 0
                && let Some(words) = self.private_words(space, spread.lowest, element, count)
            {
                for (n, data) in given() {
                    merge(simd, mask, data, &mut words[n]);
                }
                return Ok(());
            }
        }
        for lane in active_lanes(mask) {
            for (n, data) in given() {
                let at = lane_address(address, lane).wrapping_add((n * size) as u64);
                let written = self.write_element(address.space, lane, at, element, data.lane(lane));
                self.forgive(written)?;
            }
        }
        Ok(())
    }

    pub(super) fn write_element(
        &mut self,
        space: Space,
        lane: usize,
        at: u64,
        element: Element,
        word: u32,
    ) -> Result<(), Cause> {
        let bytes = &word.to_le_bytes()[..element as usize];
        match space {
            Space::Device => self.context.memory.write(GpuVa(at), bytes)?,
            Space::Threadgroup => self
                .threadgroup_bytes(at, element as u64)?
                .copy_from_slice(bytes),
            Space::Private => self.write_private(lane, at, bytes)?,
        }
        Ok(())
    }
}

/// Reads consecutive elements for each lane. It is kept apart from the vector code, in which the
/// compiler would use gather instructions: on many processors those are slower than this.
///
/// # Safety
/// As many elements as there are results must be readable at each offset from `start`.
#[inline(never)]
unsafe fn gather(start: NonNull<u8>, offsets: &Lanes, element: Element, results: &mut [Lanes]) {
    for (n, result) in results.iter_mut().enumerate() {
        let mut fill = |element| {
            for (word, &offset) in result.0.iter_mut().zip(&offsets.0) {
                // SAFETY: the caller's promise.
                *word = unsafe { read(start, offset as usize + n * element as usize, element) };
            }
        };
        // Each size gets a loop of its own.
        match element {
            Element::Byte => fill(Element::Byte),
            Element::Half => fill(Element::Half),
            Element::Word => fill(Element::Word),
        }
    }
}

/// # Safety
/// The element at `offset` from `start` must be readable.
#[inline(always)]
unsafe fn read(start: NonNull<u8>, offset: usize, element: Element) -> u32 {
    // SAFETY: the caller's promise.
    unsafe {
        let at = start.add(offset);
        match element {
            Element::Byte => at.read().into(),
            Element::Half => at.cast::<u16>().read_unaligned().into(),
            Element::Word => at.cast::<u32>().read_unaligned(),
        }
    }
}

/// # Safety
/// The element at `offset` from `start` must be writable.
#[inline(always)]
unsafe fn write(start: NonNull<u8>, offset: usize, element: Element, word: u32) {
    // SAFETY: the caller's promise.
    unsafe {
        let at = start.add(offset);
        match element {
            Element::Byte => at.write(word as u8),
            Element::Half => at.cast::<u16>().write_unaligned(word as u16),
            Element::Word => at.cast::<u32>().write_unaligned(word),
        }
    }
}
