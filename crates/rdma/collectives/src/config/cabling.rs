//! Which device leads to which rank, and the topology that this makes.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Config, MAX_CABLES};
use crate::error::require;
use crate::{Error, Result};

/// Cell `[i][j]` names rank i's devices towards rank j, in the order of the cables.
pub type Matrix = Vec<Vec<Vec<String>>>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cabling {
    /// One lane to each peer, through the only device that is up.
    Automatic,
    /// These devices reach every peer, as through a switch.
    Shared(Vec<String>),
    /// JACCL's device file.
    Matrix(Matrix),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Topology {
    Mesh,
    Ring,
}

impl fmt::Display for Topology {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(["mesh", "ring"][*self as usize])
    }
}

impl Topology {
    /// Whether the collectives of `size` ranks need a cable between these two.
    pub(crate) fn joins(self, size: usize, a: usize, b: usize) -> bool {
        a != b && (self == Self::Mesh || (a + 1) % size == b || (b + 1) % size == a)
    }

    /// The first pair that needs a cable and has none.
    pub(crate) fn gap(
        self,
        size: usize,
        is_cabled: impl Fn(usize, usize) -> bool,
    ) -> Option<(usize, usize)> {
        let mut pairs = (0..size).flat_map(|a| (a + 1..size).map(move |b| (a, b)));
        pairs.find(|&(a, b)| self.joins(size, a, b) && !is_cabled(a, b))
    }
}

impl Cabling {
    /// The devices of `rank` towards `peer`, unless they are left to be found.
    pub fn devices(&self, rank: usize, peer: usize) -> Option<&[String]> {
        match self {
            Self::Automatic => None,
            Self::Shared(devices) => Some(devices),
            Self::Matrix(matrix) => Some(
                matrix
                    .get(rank)
                    .and_then(|row| row.get(peer))
                    .map_or(&[], Vec::as_slice),
            ),
        }
    }

    pub(crate) fn cables(&self, rank: usize, peer: usize) -> usize {
        self.devices(rank, peer).map_or(1, <[_]>::len)
    }

    pub(super) fn check(&self, size: usize) -> Result<()> {
        if let Self::Matrix(matrix) = self {
            require!(
                matrix.len() == size && matrix.iter().all(|row| row.len() == size),
                "the devices of {size} ranks must form a {size} by {size} matrix"
            );
        }
        for (a, b) in (0..size).flat_map(|a| (0..a).map(move |b| (a, b))) {
            let (there, back) = (self.cables(a, b), self.cables(b, a));
            require!(
                there == back,
                "rank {a} lists {there} devices towards rank {b}, which lists {back} in return"
            );
            require!(
                there <= MAX_CABLES,
                "ranks {b} and {a} have {there} cables; the limit is {MAX_CABLES}"
            );
        }
        Ok(())
    }
}

impl Config {
    /// The topology that the group will have.
    pub fn topology(&self) -> Result<Topology> {
        let gap =
            |topology: Topology| topology.gap(self.size, |a, b| self.cabling.cables(a, b) > 0);
        let fitting = || {
            if gap(Topology::Mesh).is_none() {
                Topology::Mesh
            } else {
                Topology::Ring
            }
        };
        let topology = self.topology.unwrap_or_else(fitting);
        match gap(topology) {
            None => Ok(topology),
            Some((a, b)) => Err(Error::Invalid(format!(
                "a {topology} needs a cable between ranks {a} and {b}, and none is listed"
            ))),
        }
    }
}
