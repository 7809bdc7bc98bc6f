//! The measurements. A clock stops only when data has arrived, since a completed send proves nothing.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use russet_rdma::{Buffer, Group, Message, Reduction};
use serde::{Deserialize, Serialize};

const MIN_ROUNDS: usize = 3;
/// A burst is about this long, in at most this many messages.
const BURST_BYTES: usize = 8 << 20;
const BURST_MESSAGES: usize = 128;
/// Short, so that sums of the pattern are exact in `f32`; prime, so that no misplaced chunk matches.
const PERIOD: usize = 4093;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Operation {
    /// Half the time of a round trip between ranks 0 and 1
    Latency,
    /// The time for each message of a burst from rank 0 to rank 1
    Bandwidth,
    /// A sum of 32-bit floats, on the slowest rank
    AllReduce,
}

#[derive(Serialize, Deserialize)]
pub struct Measurement {
    pub operation: String,
    pub bytes: usize,
    pub microseconds: f64,
    pub mib_per_second: f64,
    pub rounds: usize,
    pub staged_bytes: u64,
}

/// One period of a pattern that differs from round to round.
fn pattern(round: usize, scale: usize) -> Vec<f32> {
    (0..PERIOD)
        .map(|index| ((index + round) % PERIOD * scale) as f32)
        .collect()
}

fn fill(data: &mut [f32], round: usize) {
    let pattern = pattern(round, 1);
    data.chunks_mut(PERIOD)
        .for_each(|period| period.copy_from_slice(&pattern[..period.len()]));
}

fn verify(data: &[f32], round: usize, scale: usize) -> Result<()> {
    let pattern = pattern(round, scale);
    let is_right = |period: &[f32]| {
        period
            .iter()
            .zip(&pattern)
            .fold(true, |same, (a, b)| same & (a == b))
    };
    ensure!(
        data.chunks(PERIOD).all(is_right),
        "wrong data arrived in round {round}"
    );
    Ok(())
}

fn timed(group: &Group, call: impl FnOnce() -> russet_rdma::Result<()>) -> Result<Duration> {
    group.barrier()?;
    let started = Instant::now();
    call()?;
    Ok(started.elapsed())
}

fn latency(group: &Group, data: &mut [f32], round: usize) -> Result<Duration> {
    let (outgoing, incoming) = data.split_at_mut(data.len() / 2);
    fill(outgoing, round);
    let time = timed(group, || match group.rank() {
        0 => group
            .send(&*outgoing, 1)
            .and_then(|()| group.receive(&mut *incoming, 1)),
        1 => group
            .receive(&mut *incoming, 0)
            .and_then(|()| group.send(&*incoming, 0)),
        _ => Ok(()),
    })?;
    if group.rank() == 0 {
        verify(incoming, round, 1).map(|()| time / 2)
    } else {
        Ok(Duration::ZERO)
    }
}

/// The receiver starts its clock before it lets the sender begin.
fn bandwidth(group: &Group, data: &mut [f32], messages: usize, round: usize) -> Result<Duration> {
    let length = data.len() / messages;
    if group.rank() == 0 {
        fill(data, round);
    }
    let time = timed(group, || {
        let mut rest = &mut *data;
        let parts = (0..messages).filter_map(|_| rest.split_off_mut(..length));
        match group.rank() {
            0 => {
                let sends: Vec<_> = parts
                    .map(|part| Message {
                        peer: 1,
                        tag: 0,
                        data: (&*part).into(),
                    })
                    .collect();
                group
                    .receive(&mut [0u8; 0][..], 1)
                    .and_then(|()| group.exchange(&sends, &mut []))
            }
            1 => {
                let mut receives: Vec<_> = parts
                    .map(|part| Message {
                        peer: 0,
                        tag: 0,
                        data: part.into(),
                    })
                    .collect();
                group.exchange(
                    &[Message {
                        peer: 0,
                        tag: 0,
                        data: [0u8; 0][..].into(),
                    }],
                    &mut receives,
                )
            }
            _ => Ok(()),
        }
    })?;
    if group.rank() == 1 {
        verify(data, round, 1).map(|()| time / messages as u32)
    } else {
        Ok(Duration::ZERO)
    }
}

fn all_reduce(group: &Group, data: &mut [f32], round: usize) -> Result<Duration> {
    fill(data, round);
    let time = timed(group, || group.all_reduce(&mut *data, Reduction::Sum))?;
    verify(data, round, group.size()).map(|()| time)
}

/// Gives the same result on every rank. `progress` is called after each round.
pub fn run(
    group: &Group,
    operation: Operation,
    bytes: usize,
    duration: Duration,
    progress: &dyn Fn(),
) -> Result<Measurement> {
    let (name, copies) = match operation {
        Operation::Latency => ("latency", 2),
        Operation::Bandwidth => (
            "bandwidth",
            (BURST_BYTES / bytes.max(1)).clamp(1, BURST_MESSAGES),
        ),
        Operation::AllReduce => ("all-reduce", 1),
    };
    let mut buffer = Buffer::new(copies * bytes)?;
    let data = buffer.elements_mut();
    let (mut times_us, started, staged_before) =
        (Vec::new(), Instant::now(), group.traffic().staged_bytes);
    let mut last_report = started;
    // Round 0 registers the memory and warms the path, and does not count.
    for round in 0.. {
        let time = match operation {
            Operation::Latency => latency(group, data, round),
            Operation::Bandwidth => bandwidth(group, data, copies, round),
            Operation::AllReduce => all_reduce(group, data, round),
        }?;
        let mut agreed = [time.as_secs_f64() * 1e6, started.elapsed().as_secs_f64()];
        group.all_reduce(&mut agreed[..], Reduction::Max)?;
        times_us.extend((round > 0).then_some(agreed[0]));
        if last_report.elapsed() > Duration::from_millis(100) {
            progress();
            last_report = Instant::now();
        }
        if times_us.len() >= MIN_ROUNDS && agreed[1] >= duration.as_secs_f64() {
            break;
        }
    }
    times_us.sort_by(f64::total_cmp);
    let microseconds = times_us[times_us.len() / 2];
    Ok(Measurement {
        operation: name.into(),
        bytes,
        microseconds,
        mib_per_second: bytes as f64 / f64::from(1 << 20) / (microseconds / 1e6),
        rounds: times_us.len(),
        staged_bytes: group.traffic().staged_bytes - staged_before,
    })
}
