//! Gives clients' buffers a physical address for as long as a page table may name them.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;

use russet_firmware_abi::uat::Physical;
use russet_kernel::{Error, Result};
use russet_memory::Backing;

use super::board::Board;

/// By a buffer's identity: where it is, and how many users it has.
#[derive(Default)]
pub struct Pins(HashMap<usize, (Physical, usize)>);

pub fn identity(buffer: &Arc<dyn Backing>) -> usize {
    Arc::as_ptr(buffer).addr()
}

impl Pins {
    pub fn pin(&mut self, board: &Board, buffer: &Arc<dyn Backing>) -> Result<Physical> {
        let (start, users) = match self.0.entry(identity(buffer)) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert((board.attach(buffer).ok_or(Error::NoMemory)?, 0)),
        };
        *users += 1;
        Ok(*start)
    }

    pub fn unpin(&mut self, board: &Board, buffer: usize) {
        if let Entry::Occupied(mut pin) = self.0.entry(buffer) {
            pin.get_mut().1 -= 1;
            if pin.get().1 == 0 {
                board.detach(pin.remove().0);
            }
        }
    }
}
