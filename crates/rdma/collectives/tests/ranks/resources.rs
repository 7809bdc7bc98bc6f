//! What the simulated device sees: the caller's own addresses, and few regions and domains.

use std::ops::Range;

use russet_rdma::{Buffer, Group, Link, Reduction, Registration, Topology};
use russet_verbs::FRAME_BYTES;

use crate::job::{Job, Rank, noise};
use crate::simulator::map_across_4_gib;

/// Sends, receives, broadcasts and gathers `data`, and checks that only headers lay outside it.
fn assert_nothing_is_copied(rank: &Rank, group: &Group, data: &mut [u8]) {
    let Range { start, end } = data.as_ptr_range();
    group.broadcast(&mut *data, 1).unwrap();
    group.all_gather(&mut *data).unwrap();
    match rank.number {
        0 => group.send(&*data, 1).unwrap(),
        1 => group.receive(&mut *data, 0).unwrap(),
        _ => {}
    }
    let transfers = rank
        .events()
        .into_iter()
        .filter(|event| matches!(&*event.kind, "send" | "receive"));
    let (inside, outside): (Vec<_>, Vec<_>) =
        transfers.partition(|event| (start as usize..end as usize).contains(&event.address));
    let traffic = group.traffic();
    assert_eq!(
        inside.iter().map(|event| event.bytes as u64).sum::<u64>(),
        traffic.sent_bytes + traffic.received_bytes
    );
    assert!(outside.iter().all(|event| event.bytes
        == if event.kind == "send" {
            64
        } else {
            FRAME_BYTES
        }));
    assert!(traffic.sent_bytes > 0 && traffic.staged_bytes == 0);
}

#[test]
fn arena_buffers_are_not_copied() {
    for (topology, cables) in [(Topology::Mesh, 1), (Topology::Ring, 2)] {
        Job {
            topology,
            cables,
            ..Job::new(4, Link::SimulatedApple)
        }
        .run(|rank| {
            assert_nothing_is_copied(&rank, &rank.join(), &mut Buffer::new(3_000_004).unwrap());
        });
    }
}

#[test]
fn registered_memory_is_not_copied_and_other_memory_is() {
    Job::new(2, Link::SimulatedApple).run(|rank| {
        let (group, mut data) = (rank.join(), noise(0, 1_200_000));
        // SAFETY: the vector outlives the registration.
        let registration = unsafe { Registration::new(data.as_mut_ptr(), data.len()) }.unwrap();
        assert_nothing_is_copied(&rank, &group, &mut data);
        drop(registration);
        group.broadcast(&mut data[..], 0).unwrap();
        assert_eq!(group.traffic().staged_bytes, 1_200_000);
    });
}

#[test]
fn memory_across_a_4_gib_boundary_arrives_where_it_should() {
    Job::new(2, Link::SimulatedApple).run(|rank| {
        let (group, data) = (rank.join(), &mut map_across_4_gib(1 << 20).1[1000..]);
        // SAFETY: the mapping is never removed.
        let _registration = unsafe { Registration::new(data.as_mut_ptr(), data.len()) }.unwrap();
        data.copy_from_slice(&noise(rank.number, data.len()));
        group.broadcast(&mut *data, 0).unwrap();
        assert!(*data == noise(0, data.len()));
        assert_eq!(group.traffic().staged_bytes, rank.config.chunk_bytes as u64);
    });
}

#[test]
fn report_6_a_thousand_buffers_take_few_regions() {
    Job::new(2, Link::SimulatedApple).run(|rank| {
        let group = rank.join();
        let mut buffers: Vec<_> = (0..1000)
            .map(|index| Buffer::new(if index <= 100 { 512 << 10 } else { 20_000 }).unwrap())
            .collect();
        for (index, buffer) in buffers.iter_mut().enumerate() {
            buffer.elements_mut::<u32>()[0] = (index + rank.number) as u32;
            group.broadcast(&mut buffer[..], 1).unwrap();
            assert_eq!(buffer.elements::<u32>()[0], index as u32 + 1);
        }
        assert_eq!((rank.count("region"), group.traffic().staged_bytes), (2, 0));
    });
}

#[test]
fn report_6_the_eleventh_queue_pair_is_explained() {
    Job::new(2, Link::SimulatedApple).run(|rank| {
        let groups: Vec<_> = (0..10)
            .map(|index| rank.join_as(&index.to_string()).unwrap())
            .collect();
        let error = rank.join_as("eleventh").err().unwrap().to_string();
        assert!(
            error.contains("errno 16") && error.contains("trying again will not help"),
            "{error}"
        );
        groups.iter().for_each(|group| group.barrier().unwrap());
    });
}

#[test]
fn report_9_a_hundred_groups_take_one_domain() {
    Job::new(2, Link::SimulatedApple).run(|rank| {
        let check = |group: &Group| {
            let mut sum = [1u8];
            group.all_reduce(&mut sum[..], Reduction::Sum).unwrap();
            assert_eq!(sum, [2]);
        };
        (0..100).for_each(|index| check(&rank.join_as(&index.to_string()).unwrap()));
        let group = rank.join();
        let at_once: Vec<_> = (0..100).map(|_| group.subgroup(&[0, 1]).unwrap()).collect();
        at_once.iter().for_each(check);
        assert_eq!(
            ["domain", "region", "queue-pair"].map(|kind| rank.count(kind)),
            [1, 1, 101]
        );
    });
}

#[test]
fn a_reused_buffer_is_zero_and_an_absurd_one_is_refused() {
    Buffer::new(5000).unwrap().fill(1);
    assert_eq!(*Buffer::new(5000).unwrap(), [0; 5000]);
    assert!(Buffer::new(usize::MAX).is_err());
}
