//! What the host did wrong, and what real firmware would show of it.

use std::fmt::Display;

use russet_firmware_abi::{Field, Structure, Wire};

pub type Result<T> = std::result::Result<T, Mistake>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Symptom {
    #[error("The work retires and never runs")]
    NeverRuns,
    #[error("The firmware goes silent")]
    Silence,
    #[error("The firmware crashes")]
    Crash,
    #[error("The tiler times out")]
    TilerTimeout,
    /// The model runs such work, and cannot show the damage.
    #[error("The results may be wrong")]
    WrongResults,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{structure}.{field} at {address:#x} {rule}. {symptom}")]
pub struct Mistake {
    pub structure: &'static str,
    pub field: &'static str,
    /// Of the field, in the firmware's address space; for a register, its offset.
    pub address: u64,
    pub rule: String,
    pub symptom: Symptom,
}

/// A field of one structure in memory.
#[derive(Clone, Copy, Debug)]
pub struct Place {
    pub structure: &'static str,
    pub field: &'static str,
    pub address: u64,
}

pub fn place<T: Wire>(field: Field<T>, base: u64) -> Place {
    Place {
        structure: field.0.structure,
        field: field.0.name,
        address: field.at(base),
    }
}

impl Place {
    pub fn mistake(self, symptom: Symptom, rule: impl Display) -> Mistake {
        Mistake {
            structure: self.structure,
            field: self.field,
            address: self.address,
            rule: rule.to_string(),
            symptom,
        }
    }

    pub fn require(self, holds: bool, symptom: Symptom, rule: impl Display) -> Result<()> {
        if holds {
            Ok(())
        } else {
            Err(self.mistake(symptom, rule))
        }
    }

    /// `source` is whatever says what the value must be.
    pub fn require_value(
        self,
        found: impl Into<u64>,
        wanted: impl Into<u64>,
        symptom: Symptom,
        source: &str,
    ) -> Result<()> {
        let (found, wanted) = (found.into(), wanted.into());
        self.require(
            found == wanted,
            symptom,
            format_args!("is {found:#x}, but {source} {wanted:#x}"),
        )
    }

    /// For a field that only the firmware may write.
    pub fn require_untouched(self, found: u32, ours: u32) -> Result<()> {
        self.require_value(
            found,
            ours,
            Symptom::Silence,
            "it belongs to the firmware, which wrote",
        )
    }
}

/// Checks the values that nobody has explained, and that the firmware is known to need.
pub fn require_constants<T: Structure>(bytes: &[u8], va: u64, symptom: Symptom) -> Result<()> {
    for constant in T::CONSTANTS {
        for (offset, wanted) in constant.bytes() {
            let place = Place {
                structure: T::NAME,
                field: constant.name,
                address: va.wrapping_add(offset as u64),
            };
            place.require_value(
                u8::get_at(bytes, offset),
                wanted,
                symptom,
                "every working start has",
            )?;
        }
    }
    Ok(())
}
