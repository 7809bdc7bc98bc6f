//! Makes the lanes of a rank: prepare them, swap addresses, connect, and wait until all have.

use std::collections::BTreeSet;
use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use russet_verbs::{Address, FRAME_BYTES, Library};
use serde::{Deserialize, Serialize};

use super::Lane;
use super::credits::{Credits, RemoteWord};
use super::tcp::TcpLane;
use super::verbs::{VerbsLane, domain};
use crate::control::{Door, Rendezvous, Watch, random};
use crate::error::require;
use crate::{Config, Error, Link, MAX_CABLES, Result, Topology};

/// How long a rank that cannot start tries to tell the others why.
const EXCUSE_TIME: Duration = Duration::from_secs(2);

/// For each peer, its lanes.
type Lanes = Vec<Vec<Box<dyn Lane>>>;

pub struct Connection {
    pub lanes: Lanes,
    pub session: [u8; 8],
    pub watch: Watch,
}

#[derive(Serialize, Deserialize)]
struct Offer {
    link: Link,
    topology: Topology,
    /// Rank 0's becomes the group's.
    session: [u8; 8],
    cables: Vec<usize>,
    queue_pairs: Vec<Vec<QueuePairOffer>>,
    listener: Option<SocketAddr>,
}

#[derive(Serialize, Deserialize)]
struct QueuePairOffer {
    ipv4: Ipv4Addr,
    lid: u16,
    number: u32,
    mtu: u32,
    chunk_bytes: usize,
    credits: Option<RemoteWord>,
}

impl Config {
    /// The verbs library of the link; TCP has none.
    pub fn library(&self) -> Option<PathBuf> {
        let simulator = format!("{DLL_PREFIX}russet_simulated_apple{DLL_SUFFIX}");
        let beside_program = || {
            std::env::current_exe()
                .unwrap_or_default()
                .with_file_name(simulator)
        };
        match self.link {
            Link::Verbs => Some(Library::SYSTEM.into()),
            Link::SimulatedApple => Some(self.simulator.clone().unwrap_or_else(beside_program)),
            Link::Tcp => None,
        }
    }

    /// The devices that this rank uses towards `peer`, on a link that has a library.
    pub fn devices_towards(&self, peer: usize) -> Result<Vec<String>> {
        let (Some(path), true) = (
            self.library(),
            self.topology()?.joins(self.size, self.rank, peer),
        ) else {
            return Ok(Vec::new());
        };
        if let Some(devices) = self.cabling.devices(self.rank, peer) {
            return Ok(devices.to_vec());
        }
        let library = Library::load(&path)?;
        let names = library.device_names()?;
        if self.link == Link::SimulatedApple {
            return Ok(vec![names[peer % names.len()].clone()]);
        }
        let is_up = |name: &&String| library.open(name).and_then(|device| device.port()).is_ok();
        let up: Vec<_> = names.iter().filter(is_up).cloned().collect();
        require!(
            up.len() < 2,
            "{} are up: name the one to use in RUSSET_RDMA_DEVICES, or give a device file in JACCL_IBV_DEVICES",
            up.join(" and ")
        );
        // With none up, opening the first says why.
        Ok(vec![up.first().unwrap_or(&names[0]).clone()])
    }

    fn prepare_verbs(&self) -> Result<Vec<Vec<VerbsLane>>> {
        let Some(library) = self.library() else {
            return Ok(Vec::new());
        };
        let lane = |device: &String| VerbsLane::new(&domain(&library, device)?, self.chunk_bytes);
        (0..self.size)
            .map(|peer| self.devices_towards(peer)?.iter().map(lane).collect())
            .collect()
    }

    fn offer_queue_pair(&self, lane: &VerbsLane) -> QueuePairOffer {
        let Address {
            ipv4,
            lid,
            number,
            mtu,
        } = lane.pair.address();
        let mtu = self.mtu_bytes.map_or(mtu, |bytes| (bytes / 128).ilog2());
        QueuePairOffer {
            ipv4,
            lid,
            number,
            mtu,
            chunk_bytes: lane.chunk_bytes,
            credits: lane.credits.as_ref().map(Credits::own_word),
        }
    }
}

pub fn connect(config: &Config, listening: &mut dyn FnMut(SocketAddr)) -> Result<Connection> {
    let verbs = match config.prepare_verbs() {
        Ok(lanes) => lanes,
        Err(error) => {
            let meeting = Rendezvous::meet(config, config.timeout.min(EXCUSE_TIME), listening);
            _ = meeting.and_then(|meeting| meeting.share::<()>(Err(error.clone())));
            return Err(error);
        }
    };
    let meeting = Rendezvous::meet(config, config.timeout, listening)?;
    // TCP lanes use the address by which the rank reached the rendezvous, and no other.
    let needs_listener = config.link == Link::Tcp && config.rank + 1 < config.size;
    let listener = needs_listener
        .then(|| TcpListener::bind((meeting.local.ip(), 0)))
        .transpose();
    let listener = listener.map_err(Error::system(format!("listen on {}", meeting.local.ip())))?;
    let topology = config.topology()?;
    let cables = |peer| {
        if topology.joins(config.size, config.rank, peer) {
            config.cabling.cables(config.rank, peer)
        } else {
            0
        }
    };
    let offers = meeting.share(Ok(Offer {
        link: config.link,
        topology,
        session: random().map_err(Error::system("read random bytes"))?,
        cables: (0..config.size).map(cables).collect(),
        queue_pairs: verbs
            .iter()
            .map(|lanes| {
                lanes
                    .iter()
                    .map(|lane| config.offer_queue_pair(lane))
                    .collect()
            })
            .collect(),
        listener: listener
            .as_ref()
            .and_then(|listener| listener.local_addr().ok()),
    }))?;
    check_agreement(config, &offers)?;
    let lanes = match config.link {
        Link::Tcp => connect_tcp(config, &meeting, &offers, listener),
        Link::Verbs | Link::SimulatedApple => connect_verbs(config.rank, &offers, verbs),
    };
    // Nobody posts until every queue pair is ready.
    meeting.share(lanes.as_ref().map(drop).map_err(Error::clone))?;
    Ok(Connection {
        lanes: lanes?,
        session: offers[0].session,
        watch: meeting.into_watch()?,
    })
}

/// Every rank checks every pair, so that all stop together.
fn check_agreement(config: &Config, offers: &[Offer]) -> Result<()> {
    let mismatch = |rank, difference| Err(Error::Mismatch { rank, difference });
    let is_whole = |offer: &Offer| {
        let pairs = offer.queue_pairs.iter().map(Vec::len);
        offer.cables.len() == config.size
            && (offer.link == Link::Tcp || pairs.eq(offer.cables.iter().copied()))
    };
    if offers.len() != config.size || !offers.iter().all(is_whole) {
        return mismatch(
            offers
                .iter()
                .position(|offer| !is_whole(offer))
                .unwrap_or(0),
            "its list of cables is malformed".into(),
        );
    }
    let own = &offers[config.rank];
    for (rank, offer) in offers.iter().enumerate() {
        if (offer.link, offer.topology) != (own.link, own.topology) {
            return mismatch(
                rank,
                format!(
                    "it has a {} over {}, where this rank has a {} over {}",
                    offer.topology, offer.link, own.topology, own.link
                ),
            );
        }
    }
    for (rank, offer) in offers.iter().enumerate() {
        if let Some(peer) = (0..rank).find(|&peer| offer.cables[peer] != offers[peer].cables[rank])
        {
            return mismatch(
                rank,
                format!("it and rank {peer} list different numbers of cables between them"),
            );
        }
    }
    Ok(())
}

fn connect_verbs(rank: usize, offers: &[Offer], prepared: Vec<Vec<VerbsLane>>) -> Result<Lanes> {
    let connect = |peer: usize, cable: usize, mut lane: VerbsLane| {
        let (own, theirs) = (
            &offers[rank].queue_pairs[peer][cable],
            &offers[peer].queue_pairs[rank][cable],
        );
        lane.chunk_bytes = own.chunk_bytes.min(theirs.chunk_bytes).max(FRAME_BYTES);
        lane.credits
            .iter_mut()
            .for_each(|credits| credits.peer = theirs.credits);
        let address = Address {
            ipv4: theirs.ipv4,
            lid: theirs.lid,
            number: theirs.number,
            mtu: own.mtu.min(theirs.mtu),
        };
        match lane.pair.connect(&address) {
            Ok(()) => Ok(Box::new(lane) as Box<dyn Lane>),
            Err(cause) => Err(Error::Link {
                rank: peer,
                cable: lane.name().into(),
                cause: cause.to_string(),
            }),
        }
    };
    let towards = |(peer, lanes): (usize, Vec<_>)| {
        lanes
            .into_iter()
            .enumerate()
            .map(|(cable, lane)| connect(peer, cable, lane))
            .collect()
    };
    prepared.into_iter().enumerate().map(towards).collect()
}

/// Each rank dials those below it and then admits those above, so nobody waits in a circle.
fn connect_tcp(
    config: &Config,
    meeting: &Rendezvous,
    offers: &[Offer],
    listener: Option<TcpListener>,
) -> Result<Lanes> {
    let key = [config.token.as_bytes(), &offers[0].session].concat();
    let door = Door {
        key: &key,
        size: config.size,
        deadline: Instant::now() + config.timeout,
    };
    let cables = &offers[config.rank].cables;
    let failed = |rank, cause: std::io::Error| Error::Link {
        rank,
        cable: "TCP".into(),
        cause: cause.to_string(),
    };
    let mut lanes: Lanes = cables.iter().map(|_| Vec::new()).collect();
    for peer in 0..config.rank {
        let mut address = offers[peer].listener;
        if let (Some(address), 0) = (&mut address, peer) {
            address.set_ip(meeting.coordinator.ip());
        }
        for cable in 0..cables[peer] {
            let lane = door
                .enter(address.as_slice(), config.rank * MAX_CABLES + cable)
                .and_then(TcpLane::new);
            lanes[peer].push(Box::new(lane.map_err(|cause| failed(peer, cause))?));
        }
    }
    let Some(listener) = listener else {
        return Ok(lanes);
    };
    let seats: BTreeSet<_> = (config.rank + 1..config.size)
        .flat_map(|peer| (0..cables[peer]).map(move |cable| peer * MAX_CABLES + cable))
        .collect();
    let mut streams = door
        .admit(listener, &seats)
        .map_err(Error::system("accept connections"))?
        .streams;
    for seat in seats {
        let rank = seat / MAX_CABLES;
        let stream = streams.remove(&seat).ok_or(Error::Deadline {
            rank,
            waited: config.timeout,
        })?;
        lanes[rank].push(Box::new(
            TcpLane::new(stream).map_err(|cause| failed(rank, cause))?,
        ));
    }
    Ok(lanes)
}
