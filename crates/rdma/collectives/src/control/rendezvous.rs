//! Brings the ranks together, and shares what they need to connect their cables.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::net::{SocketAddr, TcpListener, TcpStream, ToSocketAddrs};
use std::time::{Duration, Instant};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::watch::Failure;
use super::{Door, Watch, read_record, write_record};
use crate::{Config, Error, Result};

/// How much longer the others wait than rank 0, whose verdict is the better one.
const VERDICT_GRACE: Duration = Duration::from_secs(2);

pub struct Rendezvous {
    rank: usize,
    size: usize,
    timeout: Duration,
    /// To all the others on rank 0, and to rank 0 elsewhere.
    streams: BTreeMap<usize, TcpStream>,
    /// Where rank 0 listened, as this rank sees it.
    pub coordinator: SocketAddr,
    /// The address from which this rank reaches it.
    pub local: SocketAddr,
}

impl Rendezvous {
    pub fn meet(
        config: &Config,
        timeout: Duration,
        listening: &mut dyn FnMut(SocketAddr),
    ) -> Result<Self> {
        let Config {
            rank,
            size,
            ref coordinator,
            ..
        } = *config;
        let addresses = coordinator.to_socket_addrs();
        let addresses: Vec<_> = addresses
            .map_err(|cause| {
                Error::Invalid(format!(
                    "the coordinator \"{coordinator}\" is not HOST:PORT: {cause}"
                ))
            })?
            .collect();
        let door = Door {
            key: config.token.as_bytes(),
            size,
            deadline: Instant::now() + timeout,
        };
        if rank != 0 {
            let enter = || {
                let stream = door.enter(&addresses, rank)?;
                let (coordinator, local) = (stream.peer_addr()?, stream.local_addr()?);
                io::Result::Ok(Self {
                    rank,
                    size,
                    timeout,
                    streams: [(0, stream)].into(),
                    coordinator,
                    local,
                })
            };
            return enter().map_err(|cause| Error::Rendezvous {
                rank: 0,
                problem: format!("cannot be joined at {coordinator}: {cause}"),
            });
        }
        let mut admit = || {
            let listener = TcpListener::bind(&addresses[..])?;
            let local = listener.local_addr()?;
            listening(local);
            io::Result::Ok((local, door.admit(listener, &(1..size).collect())?))
        };
        let (local, admitted) =
            admit().map_err(Error::system(format!("listen on {coordinator}")))?;
        let meeting = Self {
            rank,
            size,
            timeout,
            streams: admitted.streams,
            coordinator: local,
            local,
        };
        let Some(absent) = (1..size).find(|rank| !meeting.streams.contains_key(rank)) else {
            return Ok(meeting);
        };
        let hint = admitted
            .last_refusal
            .map(|reason| format!("; a caller was refused because {reason}"));
        let problem = format!(
            "did not join at {local} within {timeout:.1?}{}",
            hint.unwrap_or_default()
        );
        let error = Error::Rendezvous {
            rank: absent,
            problem,
        };
        meeting.tell_all(&Err::<(), _>(Failure::of(rank, &error)));
        Err(error)
    }

    /// Gives every rank the values of all, or the error of one.
    pub fn share<T: Serialize + DeserializeOwned>(&self, own: Result<T>) -> Result<Vec<T>> {
        if self.rank != 0 {
            self.tell_all(&own.as_ref().map_err(|error| Failure::of(self.rank, error)));
            own?;
            return self.hear(0, self.timeout + VERDICT_GRACE);
        }
        let others = (1..self.size).map(|rank| self.hear(rank, self.timeout));
        let all: Result<Vec<T>> = std::iter::once(own).chain(others).collect();
        self.tell_all(&all.as_ref().map_err(|error| Failure::of(self.rank, error)));
        all
    }

    /// A rank that cannot be told is found out when it is next heard from.
    fn tell_all(&self, record: &impl Serialize) {
        for stream in self.streams.values() {
            _ = stream
                .set_write_timeout(Some(self.timeout))
                .and_then(|()| write_record(stream, record));
        }
    }

    fn hear<T: DeserializeOwned>(&self, rank: usize, patience: Duration) -> Result<T> {
        let stream = &self.streams[&rank];
        match stream
            .set_read_timeout(Some(patience))
            .and_then(|()| read_record::<Result<T, Failure>>(stream))
        {
            Ok(outcome) => outcome.map_err(Error::from),
            Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut) => {
                Err(Error::Deadline {
                    rank,
                    waited: patience,
                })
            }
            Err(_) => Err(Error::Died { rank }),
        }
    }

    pub fn into_watch(self) -> Result<Watch> {
        Watch::start(self.rank, self.size, self.timeout, self.streams)
            .map_err(Error::system("watch the other ranks"))
    }
}
