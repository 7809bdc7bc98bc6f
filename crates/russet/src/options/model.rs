//! The options of the commands that run programs on the virtual GPU.

use anyhow::{Result, bail};
use clap::ValueEnum;
use russet_gpu::{Config, HostIsa};

use super::EngineName;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum IsaName {
    Avx2,
    Avx512,
}

impl IsaName {
    fn isa(self) -> HostIsa {
        match self {
            Self::Avx2 => HostIsa::Avx2,
            Self::Avx512 => HostIsa::Avx512,
        }
    }
}

/// How the virtual GPU runs.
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

impl ModelOptions {
    pub fn change(&self, config: Config) -> Result<Config> {
        if let Some(isa) = self.isa.filter(|isa| !isa.isa().is_available()) {
            bail!("this processor does not have {}", name_of(isa));
        }
        Ok(Config {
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
