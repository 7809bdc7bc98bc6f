//! Option values that several commands share.

#[cfg(target_os = "linux")]
mod model;

use anyhow::{Context, Result, bail};
use clap::ValueEnum;
use russet_gpu::{Chip, Engine};

#[cfg(target_os = "linux")]
pub use self::model::{ModelOptions, name_of};

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum GpuName {
    M4,
    #[value(name = "a18pro")]
    A18Pro,
    M1,
    /// This machine's own GPU.
    Hardware,
}

impl GpuName {
    /// The virtual chip, if one is meant.
    pub fn chip(self) -> Option<Chip> {
        match self {
            Self::M4 => Some(Chip::M4),
            Self::A18Pro => Some(Chip::A18Pro),
            Self::M1 => Some(Chip::M1),
            Self::Hardware => None,
        }
    }
}

/// A chip that the kernel driver is for.
#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Apple9Name {
    M4,
    #[value(name = "a18pro")]
    A18Pro,
}

impl Apple9Name {
    pub fn chip(self) -> Chip {
        match self {
            Self::M4 => Chip::M4,
            Self::A18Pro => Chip::A18Pro,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum EngineName {
    /// Compiles shaders for the host; on a host without AVX2, the same as simd.
    Jit,
    /// The portable interpreter.
    Simd,
    /// The slow interpreter that the others are checked against.
    Reference,
    /// Completes work without running it, to time drivers.
    None,
}

impl EngineName {
    pub fn engine(self) -> Option<Engine> {
        match self {
            Self::Jit => Some(Engine::Jit),
            Self::Simd => Some(Engine::Simd),
            Self::Reference => Some(Engine::Reference),
            Self::None => None,
        }
    }
}

pub fn parse_size(text: &str) -> Result<u64> {
    let text = text.trim().to_ascii_uppercase();
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let shift = match unit.trim_end_matches('B').trim_end_matches('I') {
        "" => 0,
        "K" => 10,
        "M" => 20,
        "G" => 30,
        _ => bail!("the unit must be K, M or G"),
    };
    let bytes = number
        .trim()
        .parse::<f64>()
        .context("write a size such as 512M or 1.5G")?
        * f64::from(1 << shift);
    if !(f64::from(1 << 16)..=2f64.powi(48)).contains(&bytes) {
        bail!("the size must be from 64K to 262144G");
    }
    Ok(bytes as u64)
}
