//! The benchmark's figures that do not depend on time.

#[path = "../../benches/mapper/workloads.rs"]
mod workloads;

use russet_egpu::dma::Limits;
use workloads::{FixedWindows, Ours};

#[test]
fn scattered_pages_hold_eight_times_the_payload_of_fixed_windows() {
    for ram_bytes in [16 << 30, 64 << 30] {
        let ours = workloads::payload_held(Ours::new(Limits::DART), ram_bytes);
        let fixed = workloads::payload_held(FixedWindows::new(Limits::DART), ram_bytes);
        assert!(ours >= 8 * fixed, "{ours} against {fixed}");
    }
}

#[test]
fn pages_that_share_blocks_by_chance_are_not_taken_for_clusters() {
    let held = |ram_bytes| workloads::payload_held(Ours::new(Limits::DART), ram_bytes);
    assert!(held(4 << 30) >= held(64 << 30));
}

#[test]
fn clustered_pages_take_no_more_host_calls_than_fixed_windows() {
    for (groups, interleaved, live) in [
        (3000, 1, usize::MAX),
        (3000, 16, usize::MAX),
        (10_000, 16, 4096),
    ] {
        let pages = workloads::clustered(groups, interleaved);
        let ours = workloads::host_maps(Ours::new(Limits::DART), &pages, live);
        let fixed = workloads::host_maps(FixedWindows::new(Limits::DART), &pages, live);
        assert!(ours <= fixed, "{ours} against {fixed}");
    }
}
