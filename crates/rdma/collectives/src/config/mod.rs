//! What a rank must know in order to join, and how it learns that from its launcher.

mod cabling;
mod files;

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use russet_verbs::FRAME_BYTES;
use serde::{Deserialize, Serialize};

pub use cabling::{Cabling, Topology};

use crate::error::require;
use crate::{Error, Result};

pub const MAX_RANKS: usize = 256;
/// Between one pair of ranks.
pub const MAX_CABLES: usize = 8;

const DEFAULT_PORT: u16 = 32323;
const MAX_CHUNK_BYTES: usize = 4095 * FRAME_BYTES;
const MAX_TIMEOUT: Duration = Duration::from_secs(365 * 24 * 3600);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Link {
    Verbs,
    SimulatedApple,
    Tcp,
}

impl Link {
    pub const ALL: [Self; 3] = [Self::Verbs, Self::SimulatedApple, Self::Tcp];
}

impl fmt::Display for Link {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(["verbs", "simulated-apple", "tcp"][*self as usize])
    }
}

impl FromStr for Link {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let link = Self::ALL
            .into_iter()
            .find(|link| link.to_string().eq_ignore_ascii_case(name));
        link.ok_or_else(|| {
            Error::Invalid(format!(
                "\"{name}\" is no link; use verbs, simulated-apple or tcp"
            ))
        })
    }
}

#[derive(Clone)]
pub struct Config {
    pub rank: usize,
    pub size: usize,
    /// `HOST:PORT`: rank 0 listens there and nowhere else, and the others connect to it.
    pub coordinator: String,
    /// A secret that all ranks share. Without one, whoever speaks the protocol can take a free rank.
    pub token: String,
    pub link: Link,
    pub cabling: Cabling,
    /// By default a mesh, unless the cabling only makes a ring.
    pub topology: Option<Topology>,
    /// The longest wait without progress.
    pub timeout: Duration,
    /// The longest message on a verbs link.
    pub chunk_bytes: usize,
    /// Replaces the path MTU of a verbs link.
    pub mtu_bytes: Option<u32>,
    /// The library for [`Link::SimulatedApple`]. By default it is looked for beside the program.
    pub simulator: Option<PathBuf>,
}

/// Looks up a launcher's variable.
type Lookup<'a> = &'a dyn Fn(&str) -> Option<String>;

/// The first of `names` that is set and not blank.
fn variable<T: FromStr<Err: fmt::Display>>(lookup: Lookup, names: &[&str]) -> Result<Option<T>> {
    let set = names
        .iter()
        .find_map(|name| Some((name, lookup(name).filter(|text| !text.trim().is_empty())?)));
    set.map(|(name, text)| {
        text.trim()
            .parse()
            .map_err(|cause| Error::Invalid(format!("{name}={text}: {cause}")))
    })
    .transpose()
}

impl Config {
    /// The variables that give a process its rank, by precedence.
    pub const RANK_VARIABLES: [&str; 4] = ["RUSSET_RDMA_RANK", "JACCL_RANK", "MLX_RANK", "RANK"];

    /// The defaults, which no variable changes.
    pub fn new(rank: usize, size: usize, coordinator: impl Into<String>) -> Self {
        Self {
            rank,
            size,
            coordinator: coordinator.into(),
            token: String::new(),
            link: Link::Verbs,
            cabling: Cabling::Automatic,
            topology: None,
            timeout: Duration::from_secs(60),
            chunk_bytes: 512 << 10,
            mtu_bytes: None,
            simulator: None,
        }
    }

    /// Reads our variables, JACCL's, MLX's and `torchrun`'s.
    pub fn from_environment() -> Result<Self> {
        Self::from_variables(&|name| std::env::var(name).ok())
    }

    /// As [`Self::from_environment`], from any source of variables.
    pub fn from_variables(given: Lookup) -> Result<Self> {
        let hostfile: Option<PathBuf> = variable(given, &["RUSSET_RDMA_HOSTFILE", "MLX_HOSTFILE"])?;
        let from_hostfile = hostfile
            .map(|path| files::read_hostfile(&path))
            .transpose()?
            .unwrap_or_default();
        let lookup: Lookup =
            &|name| given(name).or_else(|| from_hostfile.variables.get(name).cloned());

        let device_file: Option<PathBuf> =
            variable(lookup, &["JACCL_IBV_DEVICES", "MLX_IBV_DEVICES"])?;
        let matrix = device_file
            .map(|path| files::read_device_file(&path))
            .transpose()?
            .or(from_hostfile.matrix.clone());
        let rank = variable(lookup, &Self::RANK_VARIABLES)?;
        let size = variable(lookup, &["RUSSET_RDMA_SIZE"])?
            .or(matrix.as_ref().map(Vec::len))
            .or(from_hostfile.size);
        let size = size.or(variable(lookup, &["WORLD_SIZE"])?);
        let (Some(rank), Some(size)) = (rank, size) else {
            return Err(Error::Invalid(
                "this process has no rank or no size: start it with torchrun or mlx.launch, or set RUSSET_RDMA_RANK and RUSSET_RDMA_SIZE".into(),
            ));
        };
        let named = variable(
            lookup,
            &[
                "RUSSET_RDMA_COORDINATOR",
                "JACCL_COORDINATOR",
                "MLX_JACCL_COORDINATOR",
            ],
        )?;
        let coordinator = match named.or(from_hostfile.coordinator.clone()) {
            Some(coordinator) => coordinator,
            None => beside_torchrun(lookup)?.unwrap_or_default(),
        };

        let mut config = Self::new(rank, size, coordinator);
        let devices: Option<String> = variable(lookup, &["RUSSET_RDMA_DEVICES"])?;
        config.cabling = match (matrix, devices) {
            (Some(matrix), _) => Cabling::Matrix(matrix),
            (None, Some(names)) => {
                Cabling::Shared(names.split(',').map(|name| name.trim().into()).collect())
            }
            (None, None) => Cabling::Automatic,
        };
        let wants_ring = ["RUSSET_RDMA_RING", "JACCL_RING", "MLX_JACCL_RING"]
            .into_iter()
            .any(|name| lookup(name).is_some());
        config.topology = wants_ring.then_some(Topology::Ring);
        config.token = variable(lookup, &["RUSSET_RDMA_TOKEN"])?.unwrap_or_default();
        config.link = variable(lookup, &["RUSSET_RDMA_LINK"])?.unwrap_or(config.link);
        config.chunk_bytes =
            variable(lookup, &["RUSSET_RDMA_CHUNK_BYTES"])?.unwrap_or(config.chunk_bytes);
        config.mtu_bytes = variable(lookup, &["RUSSET_RDMA_MTU"])?;
        config.simulator = variable(lookup, &["RUSSET_RDMA_SIMULATOR"])?;
        if let Some(seconds) = variable(lookup, &["RUSSET_RDMA_TIMEOUT"])? {
            config.timeout = Duration::try_from_secs_f64(seconds).unwrap_or_default();
        }
        config.check().map(|()| config)
    }

    pub(crate) fn check(&self) -> Result<()> {
        let Self {
            rank,
            size,
            chunk_bytes,
            ..
        } = *self;
        require!(
            (1..=MAX_RANKS).contains(&size),
            "a group has 1 to {MAX_RANKS} ranks, not {size}"
        );
        require!(rank < size, "there is no rank {rank} in a group of {size}");
        require!(
            size == 1 || !self.coordinator.is_empty(),
            "rank 0's address is unknown: set RUSSET_RDMA_COORDINATOR or JACCL_COORDINATOR to HOST:PORT"
        );
        require!(
            !self.timeout.is_zero() && self.timeout <= MAX_TIMEOUT,
            "the timeout must be above zero and at most a year"
        );
        require!(
            (1..=MAX_CHUNK_BYTES).contains(&chunk_bytes) && chunk_bytes.is_multiple_of(FRAME_BYTES),
            "a chunk is a multiple of {FRAME_BYTES} bytes up to {MAX_CHUNK_BYTES}, not {chunk_bytes}"
        );
        require!(
            self.mtu_bytes
                .is_none_or(|mtu| mtu.is_power_of_two() && (256..=4096).contains(&mtu)),
            "the MTU is 256, 512, 1024, 2048 or 4096"
        );
        self.cabling.check(size)?;
        self.topology().map(drop)
    }
}

/// `torchrun` keeps `MASTER_PORT` for its own store, so we take the next.
fn beside_torchrun(lookup: Lookup) -> Result<Option<String>> {
    let port = variable::<u16>(lookup, &["MASTER_PORT"])?.map_or(DEFAULT_PORT, |port| {
        port.checked_add(1).unwrap_or(DEFAULT_PORT)
    });
    Ok(variable::<String>(lookup, &["MASTER_ADDR"])?.map(|host| host_and_port(&host, port)))
}

fn host_and_port(host: &str, port: u16) -> String {
    match host.parse::<std::net::Ipv6Addr>() {
        Ok(_) => format!("[{host}]:{port}"),
        Err(_) => format!("{host}:{port}"),
    }
}
