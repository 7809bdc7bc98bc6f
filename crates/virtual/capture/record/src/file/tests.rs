//! Files read back as they were written, and no damage gets past the reader or upsets it.

use std::fs::File;
use std::sync::Arc;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use russet_firmware_abi::uat::Physical;
use russet_memory::{Access, GpuVa, PAGE_BYTES};
use russet_uapi::Chip;
use tempfile::NamedTempFile;

use super::wire::Output;
use super::{BLOCKS, FIRST_RECORD, SIGNATURE, item, record};
use crate::limits::*;
use crate::*;

fn page(fill: u8) -> Option<Page> {
    Page::new(&[fill; _])
}

/// For each of a few buffers, its pages' fill bytes and how it is bound.
fn any_memory() -> impl Strategy<Value = Snapshot> {
    let buffer = (prop::collection::vec(0..4u8, 1..4), any::<[bool; 3]>());
    (prop::collection::btree_map(1..5u32, buffer, 0..4), 0..2u64).prop_map(|(buffers, kernel)| {
        let mut memory = Snapshot {
            kernel_range: kernel..2 * kernel,
            ..Snapshot::default()
        };
        for (id, (fills, [is_bound, writable, single_page])) in buffers {
            let (buffer, size_bytes) = (BufferId(id), fills.len() as u64 * PAGE_BYTES);
            let pages = (0..)
                .zip(fills)
                .filter_map(|(index, fill)| Some((index, page(fill)?)));
            Arc::make_mut(&mut memory.buffers).insert(
                buffer,
                Buffer {
                    size_bytes,
                    pages: Arc::new(pages.collect()),
                },
            );
            let access = if writable {
                Access::ReadWrite
            } else {
                Access::ReadOnly
            };
            let binding = Binding {
                size_bytes: PAGE_BYTES,
                buffer,
                offset_bytes: 0,
                access,
                single_page,
            };
            Arc::make_mut(&mut memory.bindings)
                .extend(is_bound.then_some((GpuVa(u64::from(id) << 20), binding)));
        }
        memory
    })
}

fn every_event() -> Vec<BusEvent> {
    let (at, offset, value) = (Physical(1 << 40), 0x8808, u64::MAX);
    vec![
        BusEvent::Allocate {
            at,
            size_bytes: PAGE_BYTES,
        },
        BusEvent::Attach {
            at,
            buffer: BufferId(1),
        },
        BusEvent::Write {
            at,
            bytes: vec![1, 2, 3],
        },
        BusEvent::WriteRegister {
            block: BLOCKS[0],
            offset,
            value,
        },
        BusEvent::Invalidate {
            context: 3,
            va: 4,
            size_bytes: 5,
        },
        BusEvent::Run,
        BusEvent::Interrupt,
        BusEvent::ReadRegister {
            block: BLOCKS[2],
            offset,
            value,
        },
        BusEvent::Idle,
        BusEvent::Detach { at },
    ]
}

fn any_command() -> impl Strategy<Value = Command> {
    (any_memory(), any::<[bool; 3]>(), 0..6u8).prop_map(
        |(memory, [renders, faults, has_bus], fill)| {
            let work = if renders {
                Work::Render(Box::default())
            } else {
                Work::Compute(Default::default())
            };
            let write = |&buffer| PageWrite {
                buffer,
                index: 0,
                page: page(fill),
            };
            Command {
                results: memory.buffers.keys().take(2).map(write).collect(),
                fault: faults.then(|| "a fault".into()),
                bus: if has_bus { every_event() } else { Vec::new() },
                ..Command::new(work, GpuVa(1 << 40), memory)
            }
        },
    )
}

/// Two processes take turns.
fn any_submissions() -> impl Strategy<Value = Vec<Submission>> {
    prop::collection::vec(prop::collection::vec(any_command(), 1..3), 1..5).prop_map(|lists| {
        let submission = |(index, commands): (u32, _)| Submission {
            process: index % 2 + 1,
            process_name: format!("program {}", index % 2),
            number: u64::from(index) + 1,
            frame: index.into(),
            commands,
        };
        (0..).zip(lists).map(submission).collect()
    })
}

fn info() -> Info {
    Info {
        lenient: true,
        vertex_buffer_bytes: Some(0),
        program: vec!["<é>".into(), String::new()],
        ..Info::new(Chip::M1)
    }
}

/// The file, and its length after each submission.
fn written(submissions: &[Submission]) -> (Vec<u8>, Vec<usize>) {
    let file = NamedTempFile::new().unwrap();
    let mut writer = Writer::create(file.path(), &info()).unwrap();
    let append = |submission| {
        writer.append(submission).unwrap();
        file.path().metadata().unwrap().len() as usize
    };
    let ends = submissions.iter().map(append).collect();
    writer.finish().unwrap();
    (std::fs::read(file.path()).unwrap(), ends)
}

fn read(bytes: &[u8]) -> Result<(Capture, Vec<Submission>)> {
    let file = NamedTempFile::new().unwrap();
    std::fs::write(file.path(), bytes).unwrap();
    let capture = Capture::open(file.path())?;
    let submissions = capture.submissions().collect::<Result<_>>()?;
    Ok((capture, submissions))
}

fn framed(kind: u32, payload: &[u8]) -> Vec<u8> {
    [&record::header(kind, payload).unwrap(), payload].concat()
}

/// A file whose second submission has these items, and right checksums.
fn forged(items: &[u8]) -> Vec<u8> {
    let mut payload = Output::default();
    payload
        .u32(1)
        .u64(2)
        .u64(1)
        .u32(items.len() as u32)
        .0
        .extend(lz4_flex::block::compress(items));
    let (mut file, ends) = written(&[one_page(7)]);
    file.truncate(ends[0]);
    [file, framed(record::SUBMISSION, &payload.0)].concat()
}

fn one_page(fill: u8) -> Submission {
    let mut space = russet_memory::AddressSpace::default();
    space.map_bytes(GpuVa(0), &[fill; 100]).unwrap();
    let command = Command::new(
        Work::Compute(Default::default()),
        GpuVa(0),
        Snapshot::of(&space, 0..0),
    );
    Submission {
        process: 1,
        number: 1,
        commands: vec![command],
        ..Submission::default()
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 128, ..ProptestConfig::default() })]

    #[test]
    fn submissions_read_back(submissions in any_submissions()) {
        let (capture, read) = read(&written(&submissions).0)?;
        prop_assert_eq!((capture.info, capture.cut), (info(), None));
        for buffer in read.iter().flat_map(|submission| submission.commands[0].memory.buffers.values()) {
            for stored in buffer.pages.values() {
                prop_assert_eq!(Page::new(&Page::bytes(Some(stored))?), Some(stored.clone()));
            }
        }
        prop_assert_eq!(read, submissions);
    }

    #[test]
    fn a_cut_keeps_exactly_the_whole_submissions(submissions in any_submissions(), cut: prop::sample::Index) {
        let (file, ends) = written(&submissions);
        for length in ends.iter().flat_map(|end| [end - 1, *end]).chain([1 + cut.index(file.len() - 1)]) {
            let whole = ends.iter().filter(|end| **end <= length).count();
            match read(&file[..length]) {
                Ok((capture, read)) => prop_assert!(capture.cut.is_some() && read == submissions[..whole]),
                Err(error) => prop_assert!(whole == 0 && matches!(error, Error::Truncated(_))),
            }
        }
    }

    #[test]
    fn items_with_right_checksums_never_panic(
        items in prop::collection::vec((0..43u8, prop::collection::vec(prop_oneof![4 => Just(0u8), 1 => Just(1), 1 => any::<u8>()], 0..30)), 1..4),
    ) {
        let items: Vec<u8> = items.into_iter().flat_map(|(item, fields)| [vec![item], fields].concat()).collect();
        let outcome = read(&forged(&items)).map(drop);
        prop_assert!(matches!(outcome, Ok(()) | Err(Error::Corrupt { .. } | Error::Oversized(_))), "{outcome:?}");
    }
}

#[test]
fn every_flipped_byte_is_refused() {
    let (file, _) = written(&[one_page(1)]);
    for index in 0..file.len() {
        let mut damaged = file.clone();
        damaged[index] ^= 0x10;
        match read(&damaged).map(drop) {
            Err(Error::NotACapture) if index < SIGNATURE.len() => {}
            Err(Error::Newer(_)) if index < FIRST_RECORD as usize => {}
            Err(Error::Corrupt { .. }) => {}
            other => panic!("byte {index}: {other:?}"),
        }
    }
}

#[test]
fn a_small_file_that_asks_for_too_much_is_refused() {
    let items = |build: &dyn Fn(&mut Output)| {
        let mut items = Output::default();
        build(&mut items);
        items.0
    };
    let huge_buffer = items(&|out| _ = out.u8(item::CREATE).u32(9).u64(1 << 60));
    let many_buffers =
        items(&|out| (2..1 << 17).for_each(|id| _ = out.u8(item::CREATE).u32(id).u64(PAGE_BYTES)));
    let one_page_everywhere = items(&|out| {
        out.u8(item::CREATE).u32(9).u64(BUFFER_BYTES.most);
        (0..LIVE_PAGES.most as u32)
            .for_each(|index| _ = out.u8(item::INPUT).u32(9).u32(index).u32(1));
    });
    let many_commands =
        items(&|out| (0..65).for_each(|_| _ = out.u8(item::COMPUTE).u64(0).bytes(&[0; 64])));
    for (items, limit) in [
        (huge_buffer, BUFFER_BYTES),
        (many_buffers, LIVE_BUFFERS),
        (one_page_everywhere, LIVE_PAGES),
        (many_commands, COMMANDS),
        (vec![0; RECORD_BYTES.most as usize + 1], RECORD_BYTES),
    ] {
        let outcome = read(&forged(&items)).map(drop);
        assert!(
            matches!(outcome, Err(Error::Oversized(found)) if found == limit),
            "{limit:?}: {outcome:?}"
        );
    }
}

#[test]
fn only_optional_records_may_be_unknown() {
    let (file, ends) = written(&[one_page(1)]);
    let with = |kind| [&file[..ends[0]], &framed(kind, b"later"), &file[ends[0]..]].concat();
    assert_eq!(read(&with(record::OPTIONAL | 77)).unwrap().1, [one_page(1)]);
    assert!(matches!(read(&with(77)), Err(Error::Corrupt { .. })));
}

#[test]
fn names_cannot_steer_a_terminal() {
    let submission = Submission {
        process_name: "a\x1b[2J\nb".into(),
        ..one_page(1)
    };
    assert_eq!(
        read(&written(&[submission]).0).unwrap().1[0].process_name,
        "a\u{fffd}[2J\u{fffd}b"
    );
}

#[test]
fn writers_share_pages_and_outlive_one_that_was_killed() {
    let file = NamedTempFile::new().unwrap();
    let length = || file.path().metadata().unwrap().len();
    let run = Writer::create(file.path(), &info()).unwrap();
    let join = || {
        Writer::join(
            File::options()
                .read(true)
                .write(true)
                .open(file.path())
                .unwrap(),
        )
    };
    join().append(&one_page(1)).unwrap();
    join().append(&one_page(2)).unwrap();
    file.as_file().set_len(length() - 5).unwrap();
    join().append(&one_page(2)).unwrap();
    join().append(&one_page(1)).unwrap();
    assert_eq!(run.finish().unwrap(), 3);
    assert!(matches!(join().append(&one_page(3)), Err(Error::Finished)));

    let bytes = std::fs::read(file.path()).unwrap();
    let commands = read(&bytes)
        .unwrap()
        .1
        .into_iter()
        .map(|submission| submission.commands);
    assert!(commands.eq([1, 2, 1].map(|fill| one_page(fill).commands)));
    for fill in [1, 2] {
        let hash = one_page(fill).commands[0]
            .memory
            .page(BufferId(1), 0)
            .unwrap()
            .hash;
        assert_eq!(
            bytes
                .windows(16)
                .filter(|bytes| **bytes == hash.to_le_bytes())
                .count(),
            1
        );
    }
}
