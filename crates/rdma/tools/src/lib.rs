//! `probe`, `doctor` and `bench`.
//!
//! A verbs call can crash or hang in the kernel, so the process that reports never makes one. It
//! starts the same command line again as a [`worker`], and watches that.

mod bench;
mod checklist;
mod doctor;
mod probe;
mod units;
mod worker;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use russet_rdma::{Config, Link};

const EXAMPLES: &str = "\
Examples:
  russet rdma doctor
  russet rdma bench --link simulated-apple --ranks 4";

/// Probes, diagnoses and measures RDMA links
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    /// verbs, simulated-apple or tcp [default: RUSSET_RDMA_LINK, or verbs]
    #[arg(long, global = true)]
    link: Option<Link>,
    /// The devices that reach every peer, separated by commas
    #[arg(long, global = true)]
    device: Option<String>,
    /// A hostfile of mlx.launch; the rank comes from MLX_RANK or its like
    #[arg(long, global = true)]
    hostfile: Option<String>,
    /// The longest wait without progress [default: RUSSET_RDMA_TIMEOUT, or 20]
    #[arg(long, global = true, value_name = "SECONDS")]
    timeout: Option<f64>,
    /// Print one JSON document
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Command {
    Probe(probe::Args),
    Doctor(doctor::Args),
    Bench(bench::Args),
}

/// The options and the environment, merged.
struct Setup {
    /// This process's place in a launcher's job, or else the settings with a single rank.
    config: Config,
    is_launched: bool,
    json: bool,
}

impl Setup {
    /// How long a worker may be silent. It gets the time to report a deadline of its own.
    fn patience(&self) -> Duration {
        self.config.timeout + self.config.timeout.min(Duration::from_secs(5))
    }
}

impl Args {
    /// `simulator` says where the simulated library is, if not beside the program.
    pub fn run(self, simulator: impl FnOnce() -> Result<Option<PathBuf>>) -> Result<ExitCode> {
        let mut setup = self.setup()?;
        if setup.config.link == Link::SimulatedApple && setup.config.simulator.is_none() {
            setup.config.simulator = simulator()?;
        }
        let succeeded = match &self.command {
            Command::Probe(args) => probe::run(args, &setup),
            Command::Doctor(args) => doctor::run(args, &setup),
            Command::Bench(args) => bench::run(args, &setup),
        };
        Ok(if succeeded? {
            ExitCode::SUCCESS
        } else {
            ExitCode::FAILURE
        })
    }

    fn setup(&self) -> Result<Setup> {
        let variable = |name: &str| {
            std::env::var(name)
                .ok()
                .filter(|value| !value.is_empty() || name.ends_with("RING"))
        };
        let is_launched = Config::RANK_VARIABLES
            .into_iter()
            .any(|name| variable(name).is_some());
        let describes_job = [
            "RUSSET_RDMA_HOSTFILE",
            "MLX_HOSTFILE",
            "JACCL_IBV_DEVICES",
            "MLX_IBV_DEVICES",
        ];
        let has_files = self.hostfile.is_some()
            || describes_job
                .into_iter()
                .any(|name| variable(name).is_some());
        let config = Config::from_variables(&|name| match name {
            "RUSSET_RDMA_LINK" => self.link.map(|link| link.to_string()).or(variable(name)),
            "RUSSET_RDMA_DEVICES" => self.device.clone().or(variable(name)),
            "RUSSET_RDMA_HOSTFILE" => self.hostfile.clone().or(variable(name)),
            "RUSSET_RDMA_TIMEOUT" => self
                .timeout
                .map(|seconds| seconds.to_string())
                .or(variable(name))
                .or(Some("20".into())),
            "RUSSET_RDMA_RANK" if !is_launched && !has_files => Some("0".into()),
            "RUSSET_RDMA_SIZE" if !is_launched && !has_files => Some("1".into()),
            _ => variable(name),
        })?;
        Ok(Setup {
            config,
            is_launched,
            json: self.json,
        })
    }
}
