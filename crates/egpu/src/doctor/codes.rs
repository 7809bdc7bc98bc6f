//! The names of NVIDIA's numbers, and which firmware first lists a card.

use std::fmt;

use super::text::number;

pub const GSP_INIT_DONE: u32 = 0x1001;
pub const NOCAT_RECORD: u32 = 0x1020;

pub const STATUS_GPU_IS_LOST: u32 = 0x0f;
pub const STATUS_TIMEOUT: u32 = 0x65;
/// What the result field holds until the firmware has answered.
pub const STATUS_PENDING: u32 = u32::MAX;

const CALLS: &str = include_str!("tables/calls.txt");
const STATUSES: &str = include_str!("tables/statuses.txt");

fn rows(table: &'static str) -> impl Iterator<Item = (u32, &'static str)> {
    table.lines().filter_map(|row| {
        let (code, name) = row.split_once(' ')?;
        Some((number(code)?, name))
    })
}

fn describe(kind: &str, table: &'static str, code: u32) -> String {
    let name = rows(table)
        .find(|row| row.0 == code)
        .map_or("unknown to this version of Russet", |row| row.1);
    format!("{kind} {code} ({code:#x}) is {name}")
}

/// A number, or a name in any case.
fn look_up(table: &'static str, text: &str) -> Option<u32> {
    number(text).or_else(|| Some(rows(table).find(|row| row.1.eq_ignore_ascii_case(text))?.0))
}

pub fn call(text: &str) -> Option<u32> {
    look_up(CALLS, text)
}

pub fn status(text: &str) -> Option<u32> {
    look_up(STATUSES, text)
}

pub fn describe_call(code: u32) -> String {
    describe(
        if code >= GSP_INIT_DONE {
            "event"
        } else {
            "call"
        },
        CALLS,
        code,
    )
}

pub fn describe_status(code: u32) -> String {
    describe("status", STATUSES, code)
}

pub fn describe_xid(xid: u32) -> String {
    let meaning = match xid {
        13 => "an exception in the graphics engine",
        31 => "a page fault on the GPU",
        32 => "a corrupt command stream",
        43 | 45 => "the removal of a program's channel",
        48 | 94 | 95 => "an error in video memory",
        61 | 62 => "a halt of one of the card's microcontrollers",
        79 => "the GPU falling off the bus",
        109 => "a timeout in a context switch",
        119 => "a timeout of a call to the GSP firmware",
        120 => "a crash of the GSP firmware",
        143 => "an error while the GPU initialised itself",
        154 => "a change of the recovery action, after an earlier error",
        _ => "unknown to this version of Russet",
    };
    format!("Xid {xid} is {meaning}")
}

/// The first number of `RmInitAdapter failed!`.
pub fn describe_stage(stage: u32) -> String {
    let meaning = match stage {
        0x10..=0x11 => "the set-up of the system",
        0x20..=0x22 => "attaching the GPU",
        0x23..=0x27 => "initialising the GPU's engines",
        0x30..=0x32 => "running the video BIOS",
        0x40..=0x45 => "starting the driver's core",
        0x60 => "choosing the firmware",
        0x61 => "fetching the firmware",
        0x62 => "starting the firmware",
        _ => "unknown to this version of Russet",
    };
    format!("stage {stage:#x} is {meaning}")
}

/// A release of NVIDIA's driver and firmware, without its last number.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub struct Release(pub u32, pub u32);

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}.{}", self.0, self.1)
    }
}

pub const TINYGRAD_FIRMWARE: Release = Release(570, 144);

/// Ids up to this are of generations that [`TINYGRAD_FIRMWARE`] covers.
const LAST_ADA_ID: u16 = 0x28ff;

/// A release whose README lists the card, where [`TINYGRAD_FIRMWARE`] is the oldest considered.
pub fn first_listed(device: u16) -> Option<Release> {
    match device {
        ..=LAST_ADA_ID
        | 0x2901
        | 0x2941
        | 0x2b85
        | 0x2b87
        | 0x2bb1
        | 0x2bb4
        | 0x2c02
        | 0x2c05
        | 0x2c18
        | 0x2c19
        | 0x2c58
        | 0x2c59
        | 0x2f04
        | 0x2f18
        | 0x2f58 => Some(TINYGRAD_FIRMWARE),
        0x2d04 => Some(Release(570, 148)),
        0x2bb3 | 0x2d18 | 0x2d58 => Some(Release(570, 153)),
        0x2c31 | 0x2c34 | 0x2d05 => Some(Release(570, 169)),
        0x2bb5 | 0x2d83 => Some(Release(575, 64)),
        0x2b8c | 0x2c33 | 0x2d30 => Some(Release(580, 95)),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tables_have_no_gaps() {
        assert!(
            rows(CALLS)
                .map(|row| row.0)
                .eq((0..=228).chain(0x1001..=0x1029))
        );
        assert!(rows(STATUSES).map(|row| row.0).take(0x8d).eq(0..=0x8c));
        assert_eq!(call("gsp_rm_alloc"), Some(103));
        assert_eq!(status("NV_ERR_TIMEOUT"), Some(STATUS_TIMEOUT));
    }
}
