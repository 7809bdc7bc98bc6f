//! A table for things that the hardware numbers.

use alloc::vec::Vec;

use crate::{Error, Result};

const UNKNOWN: Error = Error::Invalid("there is no such address space or queue");

pub struct Slots<T>(Vec<Option<T>>);

impl<T> Slots<T> {
    pub const EMPTY: Self = Self(Vec::new());

    /// The lowest free number below `limit`. A following [`Self::put`] of it cannot fail.
    pub fn vacancy(&mut self, limit: usize, what: &'static str) -> Result<u8> {
        let index = self
            .0
            .iter()
            .position(Option::is_none)
            .unwrap_or(self.0.len());
        if index >= limit {
            return Err(Error::Exhausted(what));
        }
        if index == self.0.len() {
            self.0.try_reserve(1)?;
            self.0.push(None);
        }
        Ok(index as u8)
    }

    pub fn put(&mut self, index: u8, value: Option<T>) {
        if let Some(slot) = self.0.get_mut(usize::from(index)) {
            *slot = value;
        }
    }

    pub fn get(&mut self, index: u8) -> Result<&mut T> {
        self.0
            .get_mut(usize::from(index))
            .and_then(Option::as_mut)
            .ok_or(UNKNOWN)
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.0.iter_mut().flatten()
    }
}
