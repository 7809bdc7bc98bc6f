//! Starts the ranks of a benchmark, watches them and prints what they measured.

mod measure;

use std::hash::{BuildHasher, RandomState};
use std::io::Write;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use russet_rdma::{Config, Group, MAX_RANKS, Topology};
use serde::{Deserialize, Serialize};

use self::measure::{Measurement, Operation};
use crate::Setup;
use crate::units::{parse_bytes, show_bytes};
use crate::worker::{self, Ending, HANG_ADVICE, Worker};

/// Measures latency and bandwidth at the receiver, and checks every byte
#[derive(clap::Args)]
#[group(id = "bench")]
pub struct Args {
    /// How many ranks to start on this machine, unless a launcher started this one
    #[arg(long, default_value_t = 2, value_parser = clap::value_parser!(u16).range(2..=MAX_RANKS as i64))]
    ranks: u16,
    /// Use a ring, not a mesh
    #[arg(long)]
    ring: bool,
    #[arg(
        long,
        value_delimiter = ',',
        default_value = "latency,bandwidth,all-reduce"
    )]
    operations: Vec<Operation>,
    #[arg(long, value_delimiter = ',', value_parser = parse_bytes, default_value = "4K,64K,1M,16M")]
    sizes: Vec<usize>,
    /// How long to repeat each measurement
    #[arg(long, default_value_t = 300)]
    milliseconds: u32,
}

/// The place of a rank that was started on this machine.
#[derive(Serialize, Deserialize)]
struct Seat {
    rank: usize,
    coordinator: String,
    token: String,
}

#[derive(Serialize, Deserialize)]
enum Line {
    Listening(String),
    Working,
    Measured(Measurement),
    Failed(String),
}

/// A token for ranks that meet on this machine.
pub fn local_token() -> String {
    [0, 1]
        .map(|half| format!("{:016x}", RandomState::new().hash_one(half)))
        .concat()
}

pub fn run(args: &Args, setup: &Setup) -> Result<bool> {
    ensure!(
        args.sizes
            .iter()
            .all(|bytes| bytes.is_multiple_of(4) && *bytes <= 16 << 30),
        "the sizes must be multiples of 4 bytes, up to 16 GiB"
    );
    let mut config = setup.config.clone();
    config.topology = args.ring.then_some(Topology::Ring).or(config.topology);
    config.size = if setup.is_launched {
        config.size
    } else {
        args.ranks.into()
    };
    ensure!(config.size > 1, "a benchmark needs two ranks or more");
    if let Some(seat) = worker::task::<Option<Seat>>() {
        if let Some(Seat {
            rank,
            coordinator,
            token,
        }) = seat
        {
            config = Config {
                rank,
                coordinator,
                token,
                ..config
            };
        }
        if let Err(error) = work(args, &config) {
            worker::report(&Line::Failed(format!("{error:#}")));
        }
        return Ok(true);
    }
    let outcome = supervise(setup, &config);
    let mut out = std::io::stdout().lock();
    if setup.json {
        let (measurements, error) = (
            outcome.as_deref().unwrap_or_default(),
            outcome.as_ref().err().map(ToString::to_string),
        );
        let (link, topology) = (config.link.to_string(), config.topology()?.to_string());
        let document = serde_json::json!({
            "link": link, "ranks": config.size, "topology": topology, "ok": error.is_none(), "error": error, "measurements": measurements,
        });
        writeln!(out, "{document:#}")?;
        return Ok(outcome.is_ok());
    }
    let measurements = outcome?;
    writeln!(
        out,
        "{} ranks in a {} over {}; medians, every byte checked",
        config.size,
        config.topology()?,
        config.link
    )?;
    writeln!(
        out,
        "{:<11} {:>9} {:>12} {:>10} {:>8} {:>12}",
        "operation", "size", "microseconds", "MiB/s", "rounds", "bytes copied"
    )?;
    for Measurement {
        operation,
        bytes,
        microseconds,
        mib_per_second,
        rounds,
        staged_bytes,
    } in measurements
    {
        writeln!(
            out,
            "{operation:<11} {:>9} {microseconds:>12.1} {mib_per_second:>10.1} {rounds:>8} {staged_bytes:>12}",
            show_bytes(bytes)
        )?;
    }
    Ok(true)
}

fn work(args: &Args, config: &Config) -> Result<()> {
    let group = Group::join_announcing(config, |address| {
        worker::report(&Line::Listening(address.to_string()))
    })?;
    let duration = Duration::from_millis(args.milliseconds.into());
    for &operation in &args.operations {
        for &bytes in &args.sizes {
            let measurement = measure::run(&group, operation, bytes, duration, &|| {
                worker::report(&Line::Working)
            })?;
            worker::report(&Line::Measured(measurement));
        }
    }
    Ok(())
}

fn supervise(setup: &Setup, config: &Config) -> Result<Vec<Measurement>> {
    let token = local_token();
    let seat = |rank, coordinator: &str| {
        (!setup.is_launched).then(|| Seat {
            rank,
            coordinator: coordinator.into(),
            token: token.clone(),
        })
    };
    let mut workers = vec![Worker::start(&seat(0, "127.0.0.1:0"))?];
    let (mut measurements, mut crashes, mut failures) = (Vec::new(), Vec::new(), Vec::new());
    let mut index = 0;
    while let Some(worker) = workers.get_mut(index) {
        let rank = config.rank + index;
        match worker.next(setup.patience()) {
            Ok(Line::Listening(address)) if !setup.is_launched => {
                for rank in 1..config.size {
                    workers.push(Worker::start(&seat(rank, &address))?);
                }
            }
            Ok(Line::Measured(measurement)) if index == 0 => measurements.push(measurement),
            Ok(Line::Failed(message)) => failures.push(message),
            Ok(_) => {}
            Err(Ending::Silent) if failures.is_empty() => bail!(
                "rank {rank} gave no answer in {:.1?}: {HANG_ADVICE}",
                setup.patience()
            ),
            Err(Ending::Silent) => break,
            Err(Ending::Finished) => index += 1,
            Err(Ending::Crashed(how)) => {
                crashes.push(format!("rank {rank} {how}"));
                index += 1;
            }
        }
    }
    // A crash is the cause of the other ranks' errors.
    match crashes.into_iter().chain(failures).next() {
        Some(cause) => bail!(cause),
        None => Ok(measurements),
    }
}
