//! Bit fields of descriptors, with their scaling and their evidence.

use super::{DescriptorBytes, DescriptorError};

/// Why a field is believed to be where it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Evidence {
    /// Varied on hardware, with published results.
    Hardware,
    /// Emitted by a driver that runs on the hardware.
    Driver,
    /// Seen in captures of Metal.
    Captured,
}

/// A field that stores `(value >> shift) - bias`.
#[derive(Clone, Copy, Debug)]
pub struct Field {
    pub name: &'static str,
    pub start_bit: usize,
    pub bits: u32,
    pub shift: u32,
    pub bias: u64,
    pub evidence: Evidence,
}

impl Field {
    pub(super) const fn new(
        name: &'static str,
        start_bit: usize,
        bits: u32,
        evidence: Evidence,
    ) -> Self {
        Self {
            name,
            start_bit,
            bits,
            shift: 0,
            bias: 0,
            evidence,
        }
    }

    /// Counts in units of `bytes`, a power of two.
    pub(super) const fn in_units_of(self, bytes: u32) -> Self {
        Self {
            shift: bytes.ilog2(),
            ..self
        }
    }

    pub(super) const fn minus(self, bias: u64) -> Self {
        Self { bias, ..self }
    }
}

/// A descriptor being read or written. No field crosses a 64-bit word.
#[derive(Default)]
pub(super) struct Words([u64; 4]);

impl Words {
    pub fn from_bytes(bytes: &[u8]) -> Self {
        let mut words = Self::default();
        for (word, chunk) in words.0.iter_mut().zip(bytes.as_chunks().0) {
            *word = u64::from_le_bytes(*chunk);
        }
        words
    }

    pub fn to_bytes(&self) -> DescriptorBytes {
        std::array::from_fn(|index| self.0[index / 8].to_le_bytes()[index % 8])
    }

    pub fn get(&self, field: Field) -> u64 {
        let stored =
            self.0[field.start_bit / 64] >> (field.start_bit % 64) & ((1 << field.bits) - 1);
        (stored + field.bias) << field.shift
    }

    /// For fields whose values fit 32 bits.
    pub fn get_u32(&self, field: Field) -> u32 {
        self.get(field) as u32
    }

    pub fn flag(&self, field: Field) -> bool {
        self.get(field) != 0
    }

    pub fn get_coded<T>(
        &self,
        field: Field,
        from_code: fn(u64) -> Option<T>,
    ) -> Result<T, DescriptorError> {
        let code = self.get(field);
        from_code(code).ok_or(DescriptorError::UnknownCode {
            field: field.name,
            code,
        })
    }

    pub fn set(&mut self, field: Field, value: impl Into<u64>) -> Result<(), DescriptorError> {
        let value: u64 = value.into();
        let stored = (value >> field.shift)
            .checked_sub(field.bias)
            .filter(|stored| stored >> field.bits == 0 && value.trailing_zeros() >= field.shift)
            .ok_or(DescriptorError::DoesNotFit {
                field: field.name,
                value,
            })?;
        self.0[field.start_bit / 64] |= stored << (field.start_bit % 64);
        Ok(())
    }
}
