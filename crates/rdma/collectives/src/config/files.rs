//! Reads JACCL's device file, and the hostfiles of `mlx.launch` and of MLX's TCP ring.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::cabling::Matrix;
use super::{DEFAULT_PORT, host_and_port};
use crate::error::require;
use crate::{Error, Result};

const MAX_FILE_BYTES: u64 = 4 << 20;

#[derive(Deserialize)]
#[serde(
    untagged,
    expecting = "a cell must be null, a device's name or a list of names"
)]
enum Cell {
    None,
    One(String),
    Several(Vec<String>),
}

#[derive(Deserialize)]
struct Host {
    #[serde(default)]
    ips: Vec<String>,
    #[serde(default)]
    rdma: Vec<Cell>,
}

#[derive(Deserialize)]
#[serde(
    untagged,
    expecting = "expected a list of hosts, an object with \"hosts\", or a list of lists of HOST:PORT"
)]
enum Layout {
    Addresses(Vec<Vec<String>>),
    Hosts(Vec<Host>),
    Job {
        hosts: Vec<Host>,
        #[serde(default)]
        backend: String,
        #[serde(default)]
        envs: Vec<String>,
    },
}

#[derive(Default)]
pub struct Hostfile {
    pub size: Option<usize>,
    pub coordinator: Option<String>,
    pub matrix: Option<Matrix>,
    pub variables: BTreeMap<String, String>,
}

fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let invalid =
        |cause: &dyn std::error::Error| Error::Invalid(format!("{}: {cause}", path.display()));
    let mut text = String::new();
    File::open(path)
        .and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_string(&mut text))
        .map_err(|cause| invalid(&cause))?;
    require!(
        text.len() as u64 <= MAX_FILE_BYTES,
        "{} is larger than {MAX_FILE_BYTES} bytes",
        path.display()
    );
    serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(|cause| invalid(&cause))
}

fn names(row: Vec<Cell>) -> Vec<Vec<String>> {
    let names = |cell| match cell {
        Cell::None => Vec::new(),
        Cell::One(name) => vec![name],
        Cell::Several(names) => names,
    };
    row.into_iter().map(names).collect()
}

pub fn read_device_file(path: &Path) -> Result<Matrix> {
    Ok(read_json::<Vec<_>>(path)?.into_iter().map(names).collect())
}

pub fn read_hostfile(path: &Path) -> Result<Hostfile> {
    let (hosts, backend, envs) = match read_json(path)? {
        Layout::Addresses(ranks) => {
            let coordinator = ranks
                .first()
                .and_then(|addresses| addresses.first().cloned());
            return Ok(Hostfile {
                size: Some(ranks.len()),
                coordinator,
                ..Hostfile::default()
            });
        }
        Layout::Hosts(hosts) => (hosts, String::new(), Vec::new()),
        Layout::Job {
            hosts,
            backend,
            envs,
        } => (hosts, backend, envs),
    };
    let ring = (backend == "jaccl-ring").then_some(("JACCL_RING", "1"));
    let assignments = envs
        .iter()
        .filter_map(|assignment| assignment.split_once('='))
        .chain(ring);
    let has_devices = hosts.iter().any(|host| !host.rdma.is_empty());
    Ok(Hostfile {
        size: Some(hosts.len()),
        coordinator: hosts
            .first()
            .and_then(|host| host.ips.first())
            .map(|ip| host_and_port(ip, DEFAULT_PORT)),
        variables: assignments
            .map(|(name, value)| (name.into(), value.into()))
            .collect(),
        matrix: has_devices.then(|| hosts.into_iter().map(|host| names(host.rdma)).collect()),
    })
}
