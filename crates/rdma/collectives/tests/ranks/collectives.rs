//! Every collective gives the right result, on every link and topology, for awkward lengths.

use russet_rdma::{
    Buffer, ElementType, Error, Group, Link, Message, Reduction, Topology, ViewMut, bf16, f16,
};
use zerocopy::IntoBytes;

use crate::job::{Job, LINKS, noise};

/// Around a header's room, a frame, the one-step limit, a stripe and a chunk, and in no order.
const LENGTHS: [usize; 14] = [
    4033, 0, 1, 140_001, 4032, 3, 4096, 0, 8193, 1008, 1009, 2, 4097, 32_769,
];
/// Several chunks and blocks for each rank, with a tail shorter than a header.
const LONG: usize = (1 << 20) + 5;

fn in_arena(bytes: &[u8]) -> Buffer {
    let mut buffer = Buffer::new(bytes.len()).unwrap();
    buffer.copy_from_slice(bytes);
    buffer
}

/// Runs `call` on `initial` in the arena or on the heap. Neighbours choose differently.
fn outcome(group: &Group, initial: &[u8], call: impl FnOnce(&mut [u8])) -> Vec<u8> {
    let (mut heap, mut arena) = (initial.to_vec(), in_arena(initial));
    let data = if (group.rank() + initial.len() / 3).is_multiple_of(2) {
        &mut heap[..]
    } else {
        &mut arena[..]
    };
    call(data);
    data.to_vec()
}

fn check_all(group: &Group, lengths: &[usize]) {
    let (rank, size) = (group.rank(), group.size());
    let (next, previous) = ((rank + 1) % size, (rank + size - 1) % size);
    for (turn, &length) in lengths.iter().enumerate() {
        let share = |rank: usize, bytes| noise(turn * size + rank, bytes);
        let own = share(rank, length);

        let passed = outcome(group, &own, |data| match rank {
            0 => group
                .send(&own[..], next)
                .and_then(|()| group.receive(data, previous))
                .unwrap(),
            _ => group
                .receive(data, previous)
                .and_then(|()| group.send(&own[..], next))
                .unwrap(),
        });
        assert!(passed == share(previous, length), "send of {length}");

        let root = turn % size;
        assert!(
            outcome(group, &own, |data| group.broadcast(data, root).unwrap())
                == share(root, length),
            "broadcast of {length}"
        );

        let gathered = outcome(group, &own.repeat(size), |data| {
            group.all_gather(data).unwrap()
        });
        assert!(
            gathered
                == (0..size)
                    .map(|rank| share(rank, length))
                    .collect::<Vec<_>>()
                    .concat(),
            "all-gather of {length}"
        );

        let words = |rank, count: usize| {
            share(rank, 4 * count)
                .as_chunks()
                .0
                .iter()
                .map(|&word| u32::from_ne_bytes(word))
                .collect::<Vec<_>>()
        };
        let sum = |count| {
            (0..size)
                .map(|rank| words(rank, count))
                .reduce(|a, b| a.iter().zip(b).map(|(a, b)| a.wrapping_add(b)).collect())
                .unwrap()
        };
        let reduced = outcome(group, words(rank, length).as_bytes(), |data| {
            group
                .all_reduce(
                    ViewMut::new(ElementType::U32, data).unwrap(),
                    Reduction::Sum,
                )
                .unwrap();
        });
        assert!(reduced == sum(length).as_bytes(), "all-reduce of {length}");

        let mut part = vec![0u32; length.div_ceil(3)];
        group
            .reduce_scatter(
                &words(rank, size * part.len())[..],
                &mut part[..],
                Reduction::Sum,
            )
            .unwrap();
        assert!(
            part == sum(size * part.len())[rank * part.len()..][..part.len()],
            "reduce-scatter of {length}"
        );
        group.barrier().unwrap();
    }
}

fn check_types(group: &Group) {
    macro_rules! check {
        ($($convert:expr),*) => {$(
            for (reduction, count) in Reduction::ALL.into_iter().zip([33_000, 5, 700, 9001]) {
                let value = |rank: usize, index: usize| ((rank * 5 + index) % 3 + 1) as u8;
                let combine = [|a, b| a + b, |a, b| a * b, u8::min, u8::max][reduction as usize];
                let mut data: Vec<_> = (0..count).map(|index| $convert(value(group.rank(), index))).collect();
                group.all_reduce(&mut data[..], reduction).unwrap();
                let expected = |index| $convert((0..group.size()).map(|rank| value(rank, index)).reduce(combine).unwrap());
                assert!(data == (0..count).map(expected).collect::<Vec<_>>(), "{reduction:?} by {}", stringify!($convert));
            }
        )*};
    }
    check!(
        u8::cast_signed,
        u8::from,
        i16::from,
        u16::from,
        i32::from,
        u32::from,
        i64::from,
        u64::from,
        f16::from,
        bf16::from,
        f32::from,
        f64::from
    );
}

/// Sums whose rounding depends on the order must still agree.
fn check_same_bits(group: &Group) {
    for count in [100, 70_000] {
        let mut data: Vec<_> = noise(group.rank(), count)
            .into_iter()
            .map(|byte| (f32::from(byte) / 9.0).exp())
            .collect();
        group.all_reduce(&mut data[..], Reduction::Sum).unwrap();
        let mut of_rank_0 = data.clone();
        group.broadcast(&mut of_rank_0[..], 0).unwrap();
        assert!(data.as_bytes() == of_rank_0.as_bytes());
    }
}

fn shapes(link: Link) -> Vec<Job> {
    let shapes = [
        (2, Topology::Mesh, 1),
        (3, Topology::Mesh, 2),
        (4, Topology::Mesh, 1),
        (2, Topology::Ring, 3),
        (3, Topology::Ring, 1),
        (4, Topology::Ring, 2),
    ];
    shapes
        .map(|(size, topology, cables)| Job {
            topology,
            cables,
            ..Job::new(size, link)
        })
        .into()
}

#[test]
fn every_collective_is_right_for_any_length() {
    for job in LINKS.into_iter().flat_map(shapes) {
        job.run(|rank| {
            let group = rank.join();
            check_all(&group, &LENGTHS);
            check_all(&group, &[LONG, 7]);
            check_types(&group);
            check_same_bits(&group);
        });
    }
}

#[test]
#[ignore = "needs soft-RoCE; `cargo xtask rdma soft-roce` runs it"]
fn soft_roce_carries_every_collective() {
    for job in shapes(Link::Verbs) {
        job.run(|mut rank| {
            // Short chunks bring their edges within the reach of an emulated machine.
            rank.config.chunk_bytes = 32 << 10;
            let group = rank.join();
            check_all(&group, &LENGTHS[..if job.size == 2 { 11 } else { 5 }]);
        });
    }
}

#[test]
#[ignore = "needs soft-RoCE; `cargo xtask rdma soft-roce` runs it"]
fn soft_roce_report_11_a_send_waits_for_a_late_receive() {
    Job::new(2, Link::Verbs).run(|rank| {
        let (group, mut data) = (rank.join(), noise(rank.number, 50_000));
        if rank.number == 0 {
            rank.publish("sending", "");
            return group.send(&data[..], 1).unwrap();
        }
        rank.read("sending");
        std::thread::sleep(std::time::Duration::from_millis(300));
        group.receive(&mut data[..], 0).unwrap();
        assert!(data == noise(0, 50_000));
    });
}

#[test]
fn report_8_sums_are_exact_when_receives_complete_late() {
    Job::on_mac(2, 1, "late-receives").run(|rank| check_all(&rank.join(), &[512 << 10]));
}

#[test]
fn report_10_many_queued_messages_keep_to_the_frame_budget() {
    for settings in ["accepts-overflow", "macos=27,needs-remote-access"] {
        Job::on_mac(2, 1, settings).run(|rank| {
            let (group, peer) = (rank.join(), 1 - rank.number);
            for (count, bytes) in [(128, 64 << 10), (2000, 4096)] {
                let (outgoing, mut incoming) = (
                    noise(rank.number, count * bytes),
                    Buffer::new(count * bytes).unwrap(),
                );
                let sends: Vec<_> = outgoing
                    .chunks(bytes)
                    .map(|data| Message {
                        peer,
                        tag: 0,
                        data: data.into(),
                    })
                    .collect();
                let mut receives: Vec<_> = incoming
                    .chunks_mut(bytes)
                    .map(|data| Message {
                        peer,
                        tag: 0,
                        data: data.into(),
                    })
                    .collect();
                group.exchange(&sends, &mut receives).unwrap();
                assert!(*incoming == noise(peer, count * bytes));
            }
        });
    }
}

#[test]
fn subgroups_share_the_cables_and_bad_arguments_do_no_harm() {
    Job {
        topology: Topology::Ring,
        ..Job::new(4, Link::SimulatedApple)
    }
    .run(|rank| {
        let (group, own) = (rank.join(), rank.number);
        let refusals = [
            group.subgroup(&[own, (own + 2) % 4]).map(drop),
            group.subgroup(&[own, own]).map(drop),
            group.send(&[0u8][..], (own + 2) % 4),
            group.send(&[0u8][..], own),
            group.broadcast(&mut [0u8][..], 4),
            group.all_gather(&mut [0u8; 5][..]),
            group.reduce_scatter(&[0u8; 4][..], &mut [0i8][..], Reduction::Sum),
        ];
        assert!(
            refusals
                .iter()
                .all(|refusal| matches!(refusal, Err(Error::Invalid(_)))),
            "{refusals:?}"
        );
        check_all(&group.subgroup(&[own | 1, own & !1]).unwrap(), &[5000]);
        check_all(&group.subgroup(&[3, 2, 1, 0]).unwrap(), &[5000]);
        let mut alone = [own as u32];
        group
            .subgroup(&[own])
            .unwrap()
            .all_reduce(&mut alone[..], Reduction::Sum)
            .unwrap();
        assert_eq!(alone, [own as u32]);
    });
}
