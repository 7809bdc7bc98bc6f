//! Notices a host's write to a field that is the firmware's.

use russet_firmware_abi::{Owner, Structure};

use crate::mistake::{Place, Result, Symptom};
use crate::translation::{Pointer, View};

/// A structure as the firmware last left it.
#[derive(Clone, Copy, Debug)]
pub struct Watch<T> {
    at: Pointer,
    value: T,
}

impl<T: Structure> Watch<T> {
    pub fn new(view: &View, at: Pointer) -> Result<Self> {
        view.read(at).map(|value| Self { at, value })
    }

    pub fn check(&self, view: &View) -> Result<()> {
        let (found, mut ours) = (view.bytes(self.at, T::SIZE)?, vec![0; T::SIZE]);
        self.value.put_at(&mut ours, 0);
        let mut owned = T::FIELDS
            .iter()
            .filter(|field| field.owner == Owner::Firmware);
        owned.try_for_each(|field| {
            let range = field.offset..field.offset + field.size;
            let (found, ours) = (&found[range.clone()], &ours[range]);
            let place = Place { structure: T::NAME, field: field.name, address: self.at.at(field.offset as u64).va };
            place.require(found == ours, Symptom::Silence, format_args!("has the bytes {found:02x?}, but it belongs to the firmware, which left {ours:02x?}"))
        })
    }
}
