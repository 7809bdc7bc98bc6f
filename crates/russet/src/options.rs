//! Option values that several commands share.

use anyhow::{Context, Result, bail};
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

/// How the virtual GPU runs.
#[cfg(target_os = "linux")]
#[derive(clap::Args)]
pub struct ModelOptions {
    /// What runs the shaders
    #[arg(long, default_value = "jit", ignore_case = true)]
    pub engine: EngineName,
    /// Do as silicon does: bad loads give zero, bad stores vanish, and hazards only warn
    #[arg(long)]
    lenient: bool,
    /// Host threads for the GPU [default: one for each core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    cpu_threads: Option<u16>,
    /// The widest host instructions to use [default: all that the host has]
    #[arg(long, ignore_case = true)]
    isa: Option<IsaName>,
    /// Fix the size of the tiled vertex buffer; a partial render runs when it is full
    #[arg(long, value_name = "BYTES")]
    vertex_buffer: Option<u64>,
}

#[cfg(target_os = "linux")]
impl ModelOptions {
    pub fn change(&self, config: russet_gpu::Config) -> anyhow::Result<russet_gpu::Config> {
        if let Some(isa) = self.isa.filter(|isa| !isa.isa().is_available()) {
            anyhow::bail!("this processor does not have {}", name_of(isa));
        }
        Ok(russet_gpu::Config {
            engine: self.engine.engine(),
            lenient: self.lenient || config.lenient,
            threads: self.cpu_threads.map_or(0, usize::from),
            host_isa: self.isa.map(IsaName::isa),
            vertex_buffer_bytes: self.vertex_buffer.or(config.vertex_buffer_bytes),
            ..config
        })
    }
}

/// The name that a value has on the command line.
pub fn name_of(value: impl ValueEnum) -> String {
    value
        .to_possible_value()
        .map(|value| value.get_name().to_owned())
        .unwrap_or_default()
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
