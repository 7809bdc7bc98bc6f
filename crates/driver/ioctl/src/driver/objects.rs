//! Objects by handle. A closed object has no handle that works, and stays until it is reaped.

use alloc::vec::Vec;

use crate::{Errno, Result};

/// The number of a client's job. They rise in the order of submission.
pub type Ticket = u64;

struct Entry<T> {
    object: T,
    /// Only jobs before this one can be using the object.
    closed_at: Option<Ticket>,
}

pub struct Objects<T>(Vec<Option<Entry<T>>>);

impl<T> Objects<T> {
    pub const EMPTY: Self = Self(Vec::new());

    /// Gives the lowest free handle from 1 up. Once `make` has succeeded, nothing fails.
    pub fn insert_with(&mut self, make: impl FnOnce() -> Result<T>) -> Result<u32> {
        if self.0.iter().all(Option::is_some) {
            self.0.try_reserve(1)?;
            self.0.push(None);
        }
        let mut slots = (1..).zip(&mut self.0);
        let (handle, slot) = slots.find(|(_, slot)| slot.is_none()).ok_or(Errno::NOMEM)?;
        *slot = Some(Entry {
            object: make()?,
            closed_at: None,
        });
        Ok(handle)
    }

    pub fn get(&mut self, handle: u32) -> Result<&mut T> {
        Ok(&mut self.open_entry(handle)?.object)
    }

    pub fn get_even_closed(&mut self, handle: u32) -> Option<&mut T> {
        Some(&mut self.entry(handle)?.object)
    }

    pub fn close(&mut self, handle: u32, next_job: Ticket) -> Result<()> {
        self.open_entry(handle)?.closed_at = Some(next_job);
        Ok(())
    }

    pub fn close_all(&mut self, next_job: Ticket) {
        for entry in self.0.iter_mut().flatten() {
            entry.closed_at.get_or_insert(next_job);
        }
    }

    /// Drops each closed object that `release` has managed to release.
    pub fn reap(&mut self, mut release: impl FnMut(&mut T, Ticket) -> bool) {
        for slot in &mut self.0 {
            slot.take_if(|entry| {
                let closed_at = entry.closed_at;
                closed_at.is_some_and(|ticket| release(&mut entry.object, ticket))
            });
        }
    }

    /// Closed objects too.
    pub fn iter_mut(&mut self) -> impl Iterator<Item = (u32, &mut T)> {
        let slots = (1..).zip(&mut self.0);
        slots.filter_map(|(handle, slot)| Some((handle, &mut slot.as_mut()?.object)))
    }

    pub fn is_empty(&self) -> bool {
        self.0.iter().all(Option::is_none)
    }

    fn entry(&mut self, handle: u32) -> Option<&mut Entry<T>> {
        self.0.get_mut((handle as usize).checked_sub(1)?)?.as_mut()
    }

    fn open_entry(&mut self, handle: u32) -> Result<&mut Entry<T>> {
        self.entry(handle)
            .filter(|entry| entry.closed_at.is_none())
            .ok_or(Errno::NOENT)
    }
}
