//! Loads and stores. A group is translated once when all its lanes fall in one window of memory;
//! otherwise each element goes through the checked path.

use std::ptr::NonNull;

use russet_lanes::{Address, Cause, Element, LANES, LaneMask, Lanes, Operand, Space, active_lanes};
use russet_memory::GpuVa;

use super::Effects;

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

/// The address, if it is the same in every lane of `mask`.
#[inline(always)]
pub fn common_address(address: &Address<Operand>, mask: LaneMask) -> Option<u64> {
    address
        .index
        .common(mask)
        .and(address.base[0].common(mask))
        .and(address.base[1].common(mask))?;
    Some(lane_address(address, mask.trailing_zeros() as usize))
}

/// Host memory that holds what every lane accesses.
struct Window {
    start: NonNull<u8>,
    /// Each lane's offset from the start. Masked lanes repeat an active one.
    offsets: Lanes,
}

impl Window {
    #[inline(always)]
    fn is_consecutive_words(&self) -> bool {
        (0..LANES).fold(0, |differs, lane| {
            differs | self.offsets.0[lane] ^ (4 * lane as u32)
        }) == 0
    }
}

/// Each lane's distance from the lowest address, that address, and the greatest distance.
#[inline(always)]
fn spread(address: &Address<Operand>, mask: LaneMask) -> Option<(Lanes, u64, u64)> {
    let first = mask.trailing_zeros() as usize % LANES;
    let high = address.base[1].common(mask)?;
    // With a common base the indices are ordered; with a common index, the low words are.
    let (varying, bias, shift) = match address.base[0].common(mask) {
        Some(_) => (
            address.index,
            u32::from(address.index_is_signed) << 31,
            u32::from(address.shift),
        ),
        None => (address.index.common(mask).map(|_| address.base[0])?, 0, 0),
    };
    let varying = varying.to_lanes();
    let keys = Lanes::from_fn(|lane| {
        bias ^ if mask >> lane & 1 != 0 {
            varying.0[lane]
        } else {
            varying.0[first]
        }
    });
    let lowest = keys.0.iter().fold(u32::MAX, |lowest, &key| lowest.min(key));
    let highest = keys.0.iter().fold(0, |highest, &key| highest.max(key));
    let distance = |key: u32| u64::from(key - lowest).wrapping_shl(shift);
    let reach = u32::try_from(distance(highest))
        .ok()
        .filter(|_| shift < 32)?;
    let common = Address {
        base: [address.base[0], Operand::Scalar(high)],
        ..*address
    };
    let start = lane_address(&common, first).wrapping_sub(distance(keys.0[first]));
    Some((
        Lanes::from_fn(|lane| keys.0[lane].wrapping_sub(lowest).wrapping_shl(shift)),
        start,
        reach.into(),
    ))
}

impl Effects<'_, '_> {
    #[inline(always)]
    fn window(
        &mut self,
        address: &Address<Operand>,
        mask: LaneMask,
        size_bytes: usize,
        write: bool,
    ) -> Option<Window> {
        let (offsets, lowest, reach) = spread(address, mask)?;
        let start = self.host_memory(address.space, lowest, reach + size_bytes as u64, write)?;
        Some(Window { start, offsets })
    }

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
        if let Some(at) = common_address(address, mask) {
            if let Some(host) =
                self.host_memory(address.space, at, (size * results.len()) as u64, false)
            {
                for (n, result) in results.iter_mut().enumerate() {
                    // SAFETY: `host_memory` checked all the elements.
                    *result = Lanes::splat(unsafe { read(host, n * size, element) });
                }
                return Ok(());
            }
            if let Some(words) = self.private_words(address.space, at, element, results.len()) {
                results.copy_from_slice(words);
                return Ok(());
            }
        } else if let Some(window) = self.window(address, mask, size * results.len(), false) {
            if let (Element::Word, [result], true) =
                (element, &mut *results, window.is_consecutive_words())
            {
                // SAFETY: the window holds a word at each of these offsets.
                result.0 = unsafe { window.start.cast().read_unaligned() };
                return Ok(());
            }
            for (n, result) in results.iter_mut().enumerate() {
                // SAFETY: the window holds every element at every offset.
                let gather = |lane: usize, element| unsafe {
                    read(
                        window.start,
                        window.offsets.0[lane] as usize + n * size,
                        element,
                    )
                };
                *result = match element {
                    Element::Byte => Lanes::from_fn(|lane| gather(lane, Element::Byte)),
                    Element::Half => Lanes::from_fn(|lane| gather(lane, Element::Half)),
                    Element::Word => Lanes::from_fn(|lane| gather(lane, Element::Word)),
                };
            }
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
        if let Some(window) = self.window(address, mask, size * count, true) {
            // Masked lanes repeat an offset, so consecutive offsets mean that every lane is active.
            if let (Element::Word, [Some(data), None, None, None], true) =
                (element, data, window.is_consecutive_words())
            {
                // SAFETY: the window holds a word at each of these offsets, and is writable.
                unsafe { window.start.cast().write_unaligned(data.to_lanes().0) };
                return Ok(());
            }
            for lane in active_lanes(mask) {
                for (n, data) in given() {
                    // SAFETY: the window holds every element at every offset, and is writable.
                    unsafe {
                        write(
                            window.start,
                            window.offsets.0[lane] as usize + n * size,
                            element,
                            data.lane(lane),
                        )
                    };
                }
            }
            return Ok(());
        }
        if let Some(words) = common_address(address, mask)
            .and_then(|at| self.private_words(address.space, at, element, count))
        {
            given().for_each(|(n, data)| super::merge(mask, data, &mut words[n]));
            return Ok(());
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
