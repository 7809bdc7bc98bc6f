//! Private data: a word per slot and object, kept beside the objects.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use ash::vk;

use crate::abi::{Allocator, In, Out, objects, publish};
use crate::device::Device;
use crate::lock;

static SLOTS_MADE: AtomicU64 = AtomicU64::new(0);
/// Keyed by handle, then slot.
static WORDS: Mutex<BTreeMap<(u64, u64), u64>> = Mutex::new(BTreeMap::new());

pub struct PrivateDataSlot(u64);
objects!(PrivateDataSlot = vk::PrivateDataSlot);

impl Drop for PrivateDataSlot {
    fn drop(&mut self) {
        lock(&WORDS).retain(|&(_, slot), _| slot != self.0);
    }
}

/// Clears the words of a new object, whose handle an older one may have had.
pub fn forget_object(handle: u64) {
    if SLOTS_MADE.load(Ordering::Relaxed) > 0 {
        lock(&WORDS)
            .extract_if((handle, 0)..=(handle, u64::MAX), |_, _| true)
            .for_each(drop);
    }
}

pub fn create_private_data_slot(
    _: &Device,
    _: In<vk::PrivateDataSlotCreateInfo>,
    _: Allocator,
    out: Out<vk::PrivateDataSlot>,
) {
    out.write(publish(PrivateDataSlot(
        SLOTS_MADE.fetch_add(1, Ordering::Relaxed),
    )));
}

pub fn set_private_data(
    _: &Device,
    _: vk::ObjectType,
    handle: u64,
    slot: &PrivateDataSlot,
    word: u64,
) {
    lock(&WORDS).insert((handle, slot.0), word);
}

pub fn get_private_data(
    _: &Device,
    _: vk::ObjectType,
    handle: u64,
    slot: &PrivateDataSlot,
    out: Out<u64>,
) {
    out.write(lock(&WORDS).get(&(handle, slot.0)).copied().unwrap_or(0));
}
