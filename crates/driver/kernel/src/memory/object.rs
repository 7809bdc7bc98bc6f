//! Typed access to memory that the device shares.

use russet_firmware_abi::uat::Physical;
use russet_firmware_abi::{Field, Owner, Wire};

use super::zeroed;
use crate::{Bus, Result};

/// Larger values do not belong on a kernel's stack.
const SMALL_BYTES: usize = 0x200;

/// A place in contiguous memory, as the device and as the bus name it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Object {
    pub va: u64,
    pub physical: Physical,
}

impl Object {
    pub fn at(self, offset: u64) -> Self {
        Self {
            va: self.va.wrapping_add(offset),
            physical: self.physical + offset,
        }
    }

    /// An element of an array of `T` that starts here.
    pub fn element<T: Wire>(self, index: impl Into<u64>) -> Self {
        self.at(index.into().wrapping_mul(T::SIZE as u64))
    }

    pub fn read<T: Wire>(self, bus: &dyn Bus) -> T {
        const { assert!(T::SIZE <= SMALL_BYTES) };
        let mut bytes = [0; SMALL_BYTES];
        bus.read(self.physical, bytes.get_mut(..T::SIZE).unwrap_or_default());
        T::get_at(&bytes, 0)
    }

    /// Writes a whole value, which the firmware must not be using.
    pub fn write<T: Wire>(self, bus: &dyn Bus, value: T) {
        const { assert!(T::SIZE <= SMALL_BYTES) };
        let mut bytes = [0; SMALL_BYTES];
        value.put_at(&mut bytes, 0);
        bus.write(self.physical, bytes.get(..T::SIZE).unwrap_or_default());
    }

    /// Writes a large `T`, which `build` makes from zeroed bytes.
    pub fn build<T: Wire>(self, bus: &dyn Bus, build: impl FnOnce(&mut [u8])) -> Result<()> {
        let mut bytes = zeroed(T::SIZE)?;
        build(&mut bytes);
        bus.write(self.physical, &bytes);
        Ok(())
    }

    pub fn get<T: Wire>(self, bus: &dyn Bus, field: Field<T>) -> T {
        self.at(field.at(0)).read(bus)
    }

    /// Writes a field of a live structure, after everything written so far. The firmware's own
    /// fields take no write.
    pub fn publish<T: Wire>(self, bus: &dyn Bus, field: Field<T>, value: T) {
        if field.0.owner == Owner::Host {
            bus.barrier();
            self.at(field.at(0)).write(bus, value);
        }
    }
}
