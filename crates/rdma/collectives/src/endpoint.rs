//! One rank's end of all its cables. It carries out exchanges: some sends and receives, done together.
//!
//! Invariant: when an exchange returns, no lane holds any of its memory. Either all of it completed,
//! or the lanes have been destroyed and every later exchange gives the same error.

use std::ops::Range;
use std::time::{Duration, Instant};

use russet_verbs::FRAME_BYTES;

use crate::control::Watch;
use crate::link::connect::Connection;
use crate::link::{Call, Direction, Fault, Header, Lane, Transfer};
use crate::{Error, Result};

/// A shorter stripe costs more in headers than its cable gains.
const MIN_STRIPE_BYTES: usize = 64 << 10;
const SPIN_TIME: Duration = Duration::from_micros(50);
const SPIN_RETRY_INTERVAL: u64 = 64;
const YIELD_TIME: Duration = Duration::from_micros(500);
const LONGEST_NAP: Duration = Duration::from_millis(1);
const CHECK_INTERVAL: Duration = Duration::from_millis(10);

/// Payload bytes since the group was joined.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Traffic {
    pub sent_bytes: u64,
    pub received_bytes: u64,
    /// Those of the above that a verbs link copied, leaving out what fits in a header's frame.
    pub staged_bytes: u64,
}

/// Data for, or a place for data from, a rank of the whole job.
pub struct Part<Bytes> {
    pub peer: usize,
    pub call: Call,
    pub bytes: Bytes,
}

struct Cable {
    peer: usize,
    lane: Box<dyn Lane>,
    /// The transfers so far in each direction.
    sequences: [u64; 2],
}

pub type Interrupt = Box<dyn FnMut() -> bool + Send>;

#[derive(Default)]
pub struct Endpoint {
    /// Before the cables, which stay open while it lingers. A rank that is alone has none.
    watch: Option<Watch>,
    /// In the order of their peers.
    cables: Vec<Cable>,
    session: [u8; 8],
    failure: Option<Error>,
    /// Exchanges in a row that had to rest. Spinning only delays a peer that shares our processor.
    futile_spins: u64,
    pub traffic: Traffic,
    pub interrupt: Option<Interrupt>,
}

/// Destroys the lanes if it is dropped, which happens on an error or a panic.
struct InFlight<'a>(&'a mut Endpoint);

impl Drop for InFlight<'_> {
    fn drop(&mut self) {
        self.0.failure.get_or_insert(Error::Interrupted);
        self.0.cables.clear();
    }
}

fn addresses(bytes: Range<*const u8>) -> Range<usize> {
    bytes.start as usize..bytes.end as usize
}

impl Endpoint {
    pub fn new(
        Connection {
            lanes,
            session,
            watch,
        }: Connection,
    ) -> Self {
        let cables = lanes.into_iter().enumerate().flat_map(|(peer, lanes)| {
            lanes.into_iter().map(move |lane| Cable {
                peer,
                lane,
                sequences: [0; 2],
            })
        });
        Self {
            watch: Some(watch),
            cables: cables.collect(),
            session,
            ..Self::default()
        }
    }

    /// `meanwhile` runs once the first transfers are on their way.
    pub fn exchange(
        &mut self,
        sends: &[Part<&[u8]>],
        receives: &mut [Part<&mut [u8]>],
        meanwhile: &mut dyn FnMut(),
    ) -> Result<()> {
        if let Some(failure) = &self.failure {
            return Err(failure.clone());
        }
        let flight = InFlight(self);
        for Part { peer, call, bytes } in receives {
            let Range { start, end } = bytes.as_mut_ptr_range();
            flight.0.traffic.received_bytes += bytes.len() as u64;
            // SAFETY: the slices are borrowed until we return, and `flight` upholds the invariant.
            unsafe {
                flight
                    .0
                    .stripe(Direction::Receive, *peer, *call, addresses(start..end))
            };
        }
        for Part { peer, call, bytes } in sends {
            flight.0.traffic.sent_bytes += bytes.len() as u64;
            // SAFETY: as above.
            unsafe {
                flight.0.stripe(
                    Direction::Send,
                    *peer,
                    *call,
                    addresses(bytes.as_ptr_range()),
                )
            };
        }
        let result = flight.0.complete(meanwhile);
        match &result {
            Ok(()) => std::mem::forget(flight),
            Err(error) => {
                flight
                    .0
                    .watch
                    .iter()
                    .for_each(|watch| watch.announce_failure(error));
                flight.0.failure = Some(error.clone());
            }
        }
        result
    }

    /// # Safety
    /// As for [`Lane::enqueue`].
    unsafe fn stripe(
        &mut self,
        direction: Direction,
        peer: usize,
        call: Call,
        payload: Range<usize>,
    ) {
        let first = self.cables.partition_point(|cable| cable.peer < peer);
        let available = self.cables[first..].partition_point(|cable| cable.peer == peer);
        let count = (payload.len() / MIN_STRIPE_BYTES).max(1).min(available);
        for (index, cable) in self.cables[first..][..count].iter_mut().enumerate() {
            let stripe_bytes = payload.len().div_ceil(count).next_multiple_of(FRAME_BYTES);
            let edge = |index| payload.end.min(payload.start + index * stripe_bytes);
            let stripe = edge(index)..edge(index + 1);
            let sequence = &mut cable.sequences[direction as usize];
            *sequence += 1;
            let header = Header {
                session: self.session,
                sequence: (*sequence).into(),
                payload_bytes: (stripe.len() as u64).into(),
                call,
            };
            // SAFETY: by the caller's promise.
            unsafe {
                cable.lane.enqueue(
                    direction,
                    Transfer {
                        header,
                        payload: stripe,
                    },
                )
            };
        }
    }

    fn complete(&mut self, meanwhile: &mut dyn FnMut()) -> Result<()> {
        self.watch.as_ref().map_or(Ok(()), Watch::check)?;
        self.advance()?;
        meanwhile();
        let mut last_progress = Instant::now();
        let mut last_check = last_progress;
        let may_spin =
            self.futile_spins < 2 || self.futile_spins.is_multiple_of(SPIN_RETRY_INTERVAL);
        let (mut has_stalled, mut has_rested) = (false, false);
        while self.busy().next().is_some() {
            if self.advance()? {
                last_progress = Instant::now();
                continue;
            }
            let stalled = last_progress.elapsed();
            has_stalled = true;
            if stalled < SPIN_TIME && may_spin {
                std::hint::spin_loop();
                continue;
            }
            has_rested = true;
            if last_check.elapsed() >= CHECK_INTERVAL {
                last_check = Instant::now();
                self.check(stalled)?;
            }
            self.rest(stalled);
        }
        if has_stalled {
            self.futile_spins = if has_rested { self.futile_spins + 1 } else { 0 };
        }
        Ok(())
    }

    fn busy(&self) -> impl Iterator<Item = &Cable> {
        self.cables.iter().filter(|cable| !cable.lane.is_idle())
    }

    fn advance(&mut self) -> Result<bool> {
        let mut advanced = false;
        for Cable { peer, lane, .. } in self.cables.iter_mut().filter(|cable| !cable.lane.is_idle())
        {
            let rank = *peer;
            advanced |= lane.advance().map_err(|fault| match fault {
                Fault::Mismatch(difference) => Error::Mismatch { rank, difference },
                Fault::Closed => self
                    .watch
                    .as_ref()
                    .map_or(Error::Died { rank }, |watch| watch.explain_closing(rank)),
                Fault::Broken(cause) => Error::Link {
                    rank,
                    cable: lane.name().into(),
                    cause,
                },
                Fault::Local(error) => error,
            })?;
            self.traffic.staged_bytes += lane.take_staged_bytes();
        }
        Ok(advanced)
    }

    fn check(&mut self, stalled: Duration) -> Result<()> {
        if self
            .interrupt
            .as_mut()
            .is_some_and(|is_interrupted| is_interrupted())
        {
            return Err(Error::Interrupted);
        }
        let awaited: Vec<_> = self.busy().map(|cable| cable.peer).collect();
        self.watch
            .as_mut()
            .map_or(Ok(()), |watch| watch.check_stall(&awaited, stalled))
    }

    /// Thunderbolt has no completion events, so verbs lanes are polled, less often the longer it takes.
    fn rest(&self, stalled: Duration) {
        match self
            .busy()
            .map(|cable| cable.lane.wakeup())
            .collect::<Option<Vec<_>>>()
        {
            Some(mut events) => {
                // SAFETY: the list has the stated length.
                _ = unsafe {
                    libc::poll(
                        events.as_mut_ptr(),
                        events.len() as libc::nfds_t,
                        CHECK_INTERVAL.as_millis() as libc::c_int,
                    )
                }
            }
            None if stalled < YIELD_TIME => std::thread::yield_now(),
            None => std::thread::sleep((stalled / 8).min(LONGEST_NAP)),
        }
    }
}
