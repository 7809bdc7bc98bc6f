//! Follows the state of the other ranks, so that an error can name the one at fault.
//!
//! A thread reads each connection. Those of rank 0 pass every notice on to all, its sender included,
//! so news travels while rank 0 computes, and a missing echo shows that rank 0 itself has stopped.

use std::collections::BTreeMap;
use std::io;
use std::net::{Shutdown, TcpStream};
use std::sync::{Arc, Condvar, Mutex};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::{read_record, write_record};
use crate::{Error, Result, lock};

/// What a rank sent before it went may still be on the cable for this long.
const LAST_WORDS: Duration = Duration::from_secs(1);
const WRITE_LIMIT: Duration = Duration::from_secs(1);
const REPORTS_PER_TIMEOUT: u32 = 8;

/// An error on its way to other ranks.
#[derive(Clone, Serialize, Deserialize)]
pub struct Failure {
    reporter: usize,
    rank: usize,
    message: String,
}

impl Failure {
    pub fn of(reporter: usize, error: &Error) -> Self {
        match error.clone() {
            Error::Reported {
                reporter,
                rank,
                message,
            } => Self {
                reporter,
                rank,
                message,
            },
            _ => Self {
                reporter,
                rank: error.rank().unwrap_or(reporter),
                message: error.to_string(),
            },
        }
    }
}

impl From<Failure> for Error {
    fn from(
        Failure {
            reporter,
            rank,
            message,
        }: Failure,
    ) -> Self {
        Self::Reported {
            reporter,
            rank,
            message,
        }
    }
}

#[derive(Serialize, Deserialize)]
enum Notice {
    Waiting { rank: usize, on: usize },
    Left { rank: usize },
    Died { rank: usize },
    Failed(Failure),
}

#[derive(Default)]
struct News {
    /// For each rank, when it last said that it waits, and for whom.
    waiting: BTreeMap<usize, (Instant, usize)>,
    left: BTreeMap<usize, Instant>,
    died: Option<(Instant, usize)>,
    failure: Option<Failure>,
}

struct Shared {
    rank: usize,
    writers: Vec<Mutex<TcpStream>>,
    news: Mutex<News>,
    changed: Condvar,
}

impl Shared {
    fn send(&self, notice: &Notice) {
        for stream in self.writers.iter().map(lock) {
            if write_record(&stream, notice).is_err() {
                _ = stream.shutdown(Shutdown::Write);
            }
        }
    }

    fn record(&self, notice: Notice) {
        if self.rank == 0 {
            self.send(&notice);
        }
        let (mut news, now) = (lock(&self.news), Instant::now());
        match notice {
            Notice::Waiting { rank, on } => _ = news.waiting.insert(rank, (now, on)),
            Notice::Left { rank } => _ = news.left.insert(rank, now),
            Notice::Died { rank } => _ = news.died.get_or_insert((now, rank)),
            Notice::Failed(failure) => _ = news.failure.get_or_insert(failure),
        }
        self.changed.notify_all();
    }

    fn listen(&self, rank: usize, stream: &TcpStream) {
        while let Ok(notice) = read_record(stream) {
            self.record(notice);
        }
        let news = lock(&self.news);
        if !news.left.contains_key(&rank) && !news.left.contains_key(&self.rank) {
            drop(news);
            self.record(Notice::Died { rank });
        }
    }
}

pub struct Watch {
    shared: Arc<Shared>,
    size: usize,
    timeout: Duration,
    last_report: Instant,
}

impl Watch {
    pub fn start(
        rank: usize,
        size: usize,
        timeout: Duration,
        streams: BTreeMap<usize, TcpStream>,
    ) -> io::Result<Self> {
        let writers = streams
            .values()
            .map(|stream| stream.try_clone().map(Mutex::new))
            .collect::<io::Result<_>>()?;
        let shared = Arc::new(Shared {
            rank,
            writers,
            news: Mutex::default(),
            changed: Condvar::new(),
        });
        let watch = Self {
            shared,
            size,
            timeout,
            last_report: Instant::now(),
        };
        for (peer, stream) in streams {
            stream.set_read_timeout(None)?;
            stream.set_write_timeout(Some(WRITE_LIMIT))?;
            let shared = watch.shared.clone();
            std::thread::Builder::new()
                .name("russet-rdma".into())
                .spawn(move || shared.listen(peer, &stream))?;
        }
        Ok(watch)
    }

    fn announce(&self, notice: Notice) {
        if self.shared.rank == 0 {
            self.shared.record(notice)
        } else {
            self.shared.send(&notice)
        }
    }

    pub fn announce_failure(&self, error: &Error) {
        let failure = Failure::of(self.shared.rank, error);
        lock(&self.shared.news)
            .failure
            .get_or_insert(failure.clone());
        self.announce(Notice::Failed(failure));
    }

    /// Fails if another rank has.
    pub fn check(&self) -> Result<()> {
        lock(&self.shared.news)
            .failure
            .clone()
            .map_or(Ok(()), |failure| Err(failure.into()))
    }

    /// Decides whether to go on waiting for `awaited`, from which nothing has come for `stalled`.
    pub fn check_stall(&mut self, awaited: &[usize], stalled: Duration) -> Result<()> {
        self.check()?;
        let news = lock(&self.shared.news);
        let is_final =
            |since: &Instant| since.elapsed().min(stalled) >= LAST_WORDS.min(self.timeout / 2);
        if let Some((_, rank)) = news.died.filter(|(since, _)| is_final(since)) {
            return Err(Error::Died { rank });
        }
        if let Some(&rank) = awaited
            .iter()
            .find(|rank| news.left.get(rank).is_some_and(is_final))
        {
            return Err(Error::Left { rank });
        }
        // A rank that is waiting too is not the cause, so prefer one that is not.
        let interval = self.timeout / REPORTS_PER_TIMEOUT;
        let waits_for = |rank| {
            news.waiting
                .get(&rank)
                .filter(|(since, _)| since.elapsed() < self.timeout / 2)
                .map(|&(_, on)| on)
        };
        let Some(&suspect) = awaited
            .iter()
            .find(|&&rank| waits_for(rank).is_none())
            .or(awaited.first())
        else {
            return Ok(());
        };
        if stalled >= self.timeout {
            let has_no_echo = waits_for(self.shared.rank).is_none() && !news.left.contains_key(&0);
            let mut chain =
                std::iter::successors(Some(suspect), |&rank| waits_for(rank)).take(self.size);
            let rank = if has_no_echo && self.shared.rank != 0 {
                0
            } else {
                chain
                    .find(|&rank| rank != self.shared.rank && waits_for(rank).is_none())
                    .unwrap_or(suspect)
            };
            return Err(Error::Deadline {
                rank,
                waited: stalled,
            });
        }
        drop(news);
        if stalled.min(self.last_report.elapsed()) >= interval {
            self.last_report = Instant::now();
            self.announce(Notice::Waiting {
                rank: self.shared.rank,
                on: suspect,
            });
        }
        Ok(())
    }

    /// Why the connection to `rank` closed. It may only have given up because of another.
    pub fn explain_closing(&self, rank: usize) -> Error {
        let is_unexplained = |news: &mut News| {
            news.failure.is_none() && news.died.is_none() && !news.left.contains_key(&rank)
        };
        let (own, asked) = (self.shared.rank, Instant::now());
        self.announce(Notice::Waiting {
            rank: own,
            on: rank,
        });
        self.wait_while(is_unexplained);
        let news = lock(&self.shared.news);
        let is_relayed = news.left.contains_key(&0)
            || news
                .waiting
                .get(&own)
                .is_some_and(|&(echoed, _)| echoed >= asked);
        match (news.failure.clone(), news.died) {
            (Some(failure), _) => failure.into(),
            (None, Some((_, rank))) => Error::Died { rank },
            (None, None) if news.left.contains_key(&rank) => Error::Left { rank },
            (None, None) if is_relayed => Error::Died { rank },
            (None, None) => Error::Deadline {
                rank: 0,
                waited: asked.elapsed(),
            },
        }
    }

    fn wait_while(&self, condition: impl FnMut(&mut News) -> bool) {
        drop(self.shared.changed.wait_timeout_while(
            lock(&self.shared.news),
            LAST_WORDS,
            condition,
        ));
    }
}

impl Drop for Watch {
    /// Lingers for the others, since a completed send may not have arrived yet.
    fn drop(&mut self) {
        let rank = self.shared.rank;
        lock(&self.shared.news).left.insert(rank, Instant::now());
        self.announce(Notice::Left { rank });
        self.wait_while(|news| {
            news.left.len() < self.size && news.failure.is_none() && news.died.is_none()
        });
        for stream in &self.shared.writers {
            _ = lock(stream).shutdown(Shutdown::Both);
        }
    }
}
