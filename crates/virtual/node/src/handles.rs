//! The numbers by which a client names its objects.

use std::collections::BTreeSet;

use crate::{Errno, Result};

/// Gives the lowest free number from 1 up, as the kernel does: drivers index arrays by them.
pub struct Handles<T> {
    objects: Vec<Option<T>>,
    free: BTreeSet<usize>,
}

impl<T> Default for Handles<T> {
    fn default() -> Self {
        Self {
            objects: Vec::new(),
            free: BTreeSet::new(),
        }
    }
}

impl<T> Handles<T> {
    pub fn insert(&mut self, object: T) -> u32 {
        let index = self.free.pop_first().unwrap_or_else(|| {
            self.objects.push(None);
            self.objects.len() - 1
        });
        self.objects[index] = Some(object);
        index as u32 + 1
    }

    pub fn get(&self, handle: u32) -> Result<&T> {
        self.objects
            .get(index_of(handle))
            .and_then(Option::as_ref)
            .ok_or(Errno::NOENT)
    }

    pub fn remove(&mut self, handle: u32) -> Result<T> {
        let object = self
            .objects
            .get_mut(index_of(handle))
            .and_then(Option::take)
            .ok_or(Errno::NOENT)?;
        self.free.insert(index_of(handle));
        Ok(object)
    }

    pub fn find(&self, wanted: impl Fn(&T) -> bool) -> Option<u32> {
        let index = self
            .objects
            .iter()
            .position(|object| object.as_ref().is_some_and(&wanted))?;
        Some(index as u32 + 1)
    }
}

fn index_of(handle: u32) -> usize {
    (handle as usize).wrapping_sub(1)
}
