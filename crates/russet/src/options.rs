//! Option values that several commands share.

use clap::ValueEnum;
use russet_gpu::{Chip, Engine, HostIsa};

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

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum IsaName {
    Avx2,
    Avx512,
}

impl IsaName {
    pub fn isa(self) -> HostIsa {
        match self {
            Self::Avx2 => HostIsa::Avx2,
            Self::Avx512 => HostIsa::Avx512,
        }
    }
}

/// The name that a value has on the command line.
pub fn name_of(value: impl ValueEnum) -> String {
    value
        .to_possible_value()
        .map(|value| value.get_name().to_owned())
        .unwrap_or_default()
}
