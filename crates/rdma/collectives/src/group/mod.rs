//! The collectives. This file checks arguments and picks an algorithm; `mesh` and `ring` hold those.
//!
//! Every rank gets the same bits, because each element is either reduced on one rank and copied to
//! the rest, or reduced on all in the order of the ranks.

mod mesh;
mod ring;
mod round;
mod view;

use std::collections::BTreeSet;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex};

use hmac_sha256::Hash;
pub use view::{Message, View, ViewMut};

use self::round::{Reducer, Round};
use crate::endpoint::{Endpoint, Part};
use crate::error::require;
use crate::link::connect::connect;
use crate::link::{Call, Operation};
use crate::{Config, ElementType, Error, Reduction, Result, Topology, Traffic, lock};

/// Ranks that call the same collectives in the same order. A call returns when its data is in place.
///
/// Any error but [`Error::Invalid`] is final, for the whole job: all later calls return it too.
pub struct Group {
    endpoint: Arc<Mutex<Endpoint>>,
    /// The rank in the whole job of each member.
    members: Vec<usize>,
    rank: usize,
    identity: u64,
    topology: Topology,
    /// The topology and size of the whole job, which tell who has a cable to whom.
    job: (Topology, usize),
}

impl Group {
    pub fn join(config: &Config) -> Result<Self> {
        Self::join_announcing(config, |_| {})
    }

    /// As [`Self::join`]. Rank 0 calls `listening` with its address, so its port may be given as 0.
    pub fn join_announcing(config: &Config, mut listening: impl FnMut(SocketAddr)) -> Result<Self> {
        config.check()?;
        let endpoint = if config.size == 1 {
            Endpoint::default()
        } else {
            Endpoint::new(connect(config, &mut listening)?)
        };
        let topology = config.topology()?;
        Ok(Self {
            endpoint: Arc::new(Mutex::new(endpoint)),
            members: (0..config.size).collect(),
            rank: config.rank,
            identity: 0,
            topology,
            job: (topology, config.size),
        })
    }

    /// A group of some of these ranks, this one among them, numbered in the given order. It shares the
    /// cables, so it costs nothing on the device, and its calls take turns with those of the others.
    pub fn subgroup(&self, ranks: &[usize]) -> Result<Self> {
        ranks.iter().try_for_each(|&rank| self.check_rank(rank))?;
        require!(
            BTreeSet::from_iter(ranks).len() == ranks.len(),
            "{ranks:?} names a rank twice"
        );
        let rank = ranks.iter().position(|&rank| rank == self.rank);
        let rank = rank
            .ok_or_else(|| Error::Invalid(format!("rank {} is not among {ranks:?}", self.rank)))?;
        let members: Vec<_> = ranks.iter().map(|&rank| self.members[rank]).collect();
        let (topology, job_size) = self.job;
        if let Some((a, b)) = topology.gap(members.len(), |a, b| {
            topology.joins(job_size, members[a], members[b])
        }) {
            return Err(no_cable(members[a], members[b]));
        }
        let digest = Hash::hash(format!("{members:?}").as_bytes());
        let identity = u64::from_le_bytes(std::array::from_fn(|index| digest[index]));
        Ok(Self {
            endpoint: self.endpoint.clone(),
            members,
            rank,
            identity,
            topology,
            job: self.job,
        })
    }

    pub fn rank(&self) -> usize {
        self.rank
    }

    pub fn size(&self) -> usize {
        self.members.len()
    }

    pub fn topology(&self) -> Topology {
        self.topology
    }

    /// Counts for this rank, over the group and all that share its cables.
    pub fn traffic(&self) -> Traffic {
        lock(&self.endpoint).traffic
    }

    /// A call that is waiting asks this now and then, and ends with [`Error::Interrupted`] on `true`.
    pub fn set_interrupt(&self, is_interrupted: impl FnMut() -> bool + Send + 'static) {
        lock(&self.endpoint).interrupt = Some(Box::new(is_interrupted));
    }

    /// May wait until the peer receives. Two ranks that send to each other use [`Self::exchange`].
    pub fn send<'a>(&self, data: impl Into<View<'a>>, peer: usize) -> Result<()> {
        self.exchange(
            &[Message {
                peer,
                tag: 0,
                data: data.into(),
            }],
            &mut [],
        )
    }

    pub fn receive<'a>(&self, data: impl Into<ViewMut<'a>>, peer: usize) -> Result<()> {
        self.exchange(
            &[],
            &mut [Message {
                peer,
                tag: 0,
                data: data.into(),
            }],
        )
    }

    /// Carries out all these sends and receives at once.
    pub fn exchange(
        &self,
        sends: &[Message<View>],
        receives: &mut [Message<ViewMut>],
    ) -> Result<()> {
        let sends: Result<Vec<_>> = sends
            .iter()
            .map(|Message { peer, tag, data }| self.part(*peer, *tag, data.element, data.bytes))
            .collect();
        let receives = receives.iter_mut().map(|Message { peer, tag, data }| {
            self.part(*peer, *tag, data.element, &mut *data.bytes)
        });
        let mut receives = receives.collect::<Result<Vec<_>>>()?;
        lock(&self.endpoint).exchange(&sends?, &mut receives, &mut || {})
    }

    pub fn broadcast<'a>(&self, data: impl Into<ViewMut<'a>>, root: usize) -> Result<()> {
        self.check_rank(root)?;
        let ViewMut { element, bytes } = data.into();
        let call = self
            .call(Operation::Broadcast, element, bytes.len())
            .with_root_or_tag(root as u64);
        self.run(call, |round| match self.topology {
            Topology::Mesh => mesh::broadcast(round, bytes, root),
            Topology::Ring => ring::broadcast(round, bytes, root),
        })
    }

    /// `data` has an equal part for each rank. Each brings its own, in place, and gets the others.
    pub fn all_gather<'a>(&self, data: impl Into<ViewMut<'a>>) -> Result<()> {
        let ViewMut { element, bytes } = data.into();
        let count = bytes.len() / element.size_bytes();
        require!(
            count.is_multiple_of(self.size()),
            "{count} elements do not divide among {} ranks",
            self.size()
        );
        self.run(
            self.call(Operation::AllGather, element, bytes.len()),
            |round| self.gather(round, self.split(bytes, element)),
        )
    }

    /// `input` has a part as long as `output` for each rank, which gets the reduction of that part.
    pub fn reduce_scatter<'a, 'b>(
        &self,
        input: impl Into<View<'a>>,
        output: impl Into<ViewMut<'b>>,
        reduction: Reduction,
    ) -> Result<()> {
        let (
            input,
            ViewMut {
                element,
                bytes: output,
            },
        ) = (input.into(), output.into());
        require!(
            input.element == element && input.bytes.len() == self.size() * output.len(),
            "the input must have the output's type, and {} times its length",
            self.size()
        );
        let parts: Vec<_> = (0..self.size())
            .map(|rank| &input.bytes[rank * output.len()..][..output.len()])
            .collect();
        output.copy_from_slice(parts[self.rank]);
        let call = self
            .call(Operation::ReduceScatter, element, input.bytes.len())
            .with_reduction(reduction);
        self.run(call, |round| {
            self.scatter(round, &parts, output, Reducer { element, reduction })
        })
    }

    pub fn all_reduce<'a>(&self, data: impl Into<ViewMut<'a>>, reduction: Reduction) -> Result<()> {
        let ViewMut { element, bytes } = data.into();
        let reducer = Reducer { element, reduction };
        self.run(
            self.call(Operation::AllReduce, element, bytes.len())
                .with_reduction(reduction),
            |round| {
                if (self.topology == Topology::Mesh || self.size() == 2)
                    && bytes.len() <= mesh::one_step_bytes(self.size())
                {
                    return mesh::all_reduce(round, bytes, reducer);
                }
                let mut parts = self.split(bytes, element);
                let own = std::mem::take(&mut parts[self.rank]);
                self.scatter(
                    round,
                    &parts.iter().map(|part| &**part).collect::<Vec<_>>(),
                    own,
                    reducer,
                )?;
                parts[self.rank] = own;
                self.gather(round, parts)
            },
        )
    }

    /// Returns once every rank has called it.
    pub fn barrier(&self) -> Result<()> {
        self.run(self.call(Operation::Barrier, ElementType::U8, 0), |round| {
            self.gather(round, self.split(&mut [], ElementType::U8))
        })
    }

    fn gather(&self, round: &mut Round, parts: Vec<&mut [u8]>) -> Result<()> {
        match self.topology {
            Topology::Mesh => mesh::all_gather(round, parts),
            Topology::Ring => ring::all_gather(round, parts),
        }
    }

    /// Adds the others' shares to `total`, which holds ours. Our entry in `parts` is not read.
    fn scatter(
        &self,
        round: &mut Round,
        parts: &[&[u8]],
        total: &mut [u8],
        reducer: Reducer,
    ) -> Result<()> {
        match self.topology {
            Topology::Mesh => mesh::reduce_scatter(round, parts, total, reducer),
            Topology::Ring => ring::reduce_scatter(round, parts, total, reducer),
        }
    }

    /// A part for each rank. The last ones may be short or empty.
    fn split<'a>(&self, bytes: &'a mut [u8], element: ElementType) -> Vec<&'a mut [u8]> {
        let part_bytes = bytes
            .len()
            .div_ceil(self.size())
            .max(1)
            .next_multiple_of(element.size_bytes());
        let mut parts: Vec<_> = bytes.chunks_mut(part_bytes).collect();
        parts.resize_with(self.size(), Default::default);
        parts
    }

    fn call(&self, operation: Operation, element: ElementType, bytes: usize) -> Call {
        Call::new(self.identity, operation, element, bytes)
    }

    fn run(&self, call: Call, algorithm: impl FnOnce(&mut Round) -> Result<()>) -> Result<()> {
        if self.size() == 1 {
            return Ok(());
        }
        algorithm(&mut Round {
            endpoint: &mut lock(&self.endpoint),
            members: &self.members,
            rank: self.rank,
            call,
        })
    }

    fn part<Bytes: AsRef<[u8]>>(
        &self,
        peer: usize,
        tag: u64,
        element: ElementType,
        bytes: Bytes,
    ) -> Result<Part<Bytes>> {
        self.check_rank(peer)?;
        require!(peer != self.rank, "rank {peer} cannot send to itself");
        let (own, peer, (topology, job_size)) =
            (self.members[self.rank], self.members[peer], self.job);
        if !topology.joins(job_size, own, peer) {
            return Err(no_cable(own, peer));
        }
        Ok(Part {
            peer,
            call: self
                .call(Operation::Message, element, bytes.as_ref().len())
                .with_root_or_tag(tag),
            bytes,
        })
    }

    fn check_rank(&self, rank: usize) -> Result<()> {
        require!(
            rank < self.size(),
            "there is no rank {rank} in a group of {}",
            self.size()
        );
        Ok(())
    }
}

fn no_cable(a: usize, b: usize) -> Error {
    Error::Invalid(format!(
        "ranks {a} and {b} are not neighbours in the ring, so they have no cable"
    ))
}
