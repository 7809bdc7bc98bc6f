//! The mapper against fixed 256 KiB windows: `cargo bench -p russet-egpu`.

mod workloads;

use std::collections::VecDeque;
use std::time::Instant;

use russet_egpu::dma::Limits;
use workloads::{Contender, FixedWindows, Ours};

const LIMITS: Limits = Limits::DART;

/// The best of several rounds in which each new scattered page replaces the oldest.
fn nanoseconds_per_call(live: usize) -> f64 {
    const PAIRS: usize = 5_000;
    // The budget shrinks with the live set, so that the windows that are held, idle ones too, differ tenfold.
    let mut ours = Ours::new(Limits {
        bytes: LIMITS.bytes / 40_000 * live as u64,
        ..LIMITS
    });
    let mut pages = workloads::scattered(64 << 30);
    let mut map = |ours: &mut Ours| {
        pages
            .next()
            .and_then(|page| Some((page, ours.map(page)?)))
            .expect("it fits")
    };
    let mut held: VecDeque<_> = (0..live).map(|_| map(&mut ours)).collect();
    let round = |_| {
        let started = Instant::now();
        for _ in 0..PAIRS {
            held.push_back(map(&mut ours));
            let (page, bus) = held.pop_front().expect("one was just added");
            ours.unmap(page, bus);
        }
        started.elapsed().as_nanos() as f64 / (2 * PAIRS) as f64
    };
    (0..100).map(round).skip(20).fold(f64::INFINITY, f64::min)
}

fn main() {
    for (guard_bytes, ram_gib) in [
        (LIMITS.guard_bytes, 64),
        (LIMITS.guard_bytes, 16),
        (LIMITS.guard_bytes, 8),
        (LIMITS.guard_bytes, 4),
        (0, 16),
    ] {
        let limits = Limits {
            guard_bytes,
            ..LIMITS
        };
        let ours = workloads::payload_held(Ours::new(limits), ram_gib << 30) as f64 / 1_048_576.0;
        let fixed =
            workloads::payload_held(FixedWindows::new(limits), ram_gib << 30) as f64 / 1_048_576.0;
        let guard_kib = guard_bytes >> 10;
        println!(
            "scattered over {ram_gib} GiB, guards of {guard_kib} KiB: {ours:.1} MiB held against {fixed:.1}, {:.2} times",
            ours / fixed
        );
    }
    for (groups, interleaved, live) in [
        (3000, 1, usize::MAX),
        (3000, 16, usize::MAX),
        (20_000, 16, 4096),
        (1000, 1000, usize::MAX),
    ] {
        let pages = workloads::clustered(groups, interleaved);
        let ours = workloads::host_maps(Ours::new(LIMITS), &pages, live);
        let fixed = workloads::host_maps(FixedWindows::new(LIMITS), &pages, live);
        let live = live.min(pages.len());
        println!(
            "{groups} clusters, {interleaved} at a time, {live} pages live: {ours} host maps against {fixed}"
        );
    }
    let [few, many] = [4_000, 40_000].map(nanoseconds_per_call);
    println!(
        "a call: {few:.0} ns with 4,000 live mappings, {many:.0} ns with 40,000, {:.2} times",
        many / few
    );
}
