//! Whatever goes wrong, every rank gets an error that names the right one, and no result.

use std::process::Command;
use std::time::Duration;

use russet_rdma::{Buffer, Error, Group, Link, Reduction, Result, Topology};

use crate::job::{Job, LINKS, assert_blames};

/// Long enough that a busy machine does not look like a stopped rank.
const DEADLINE: Duration = Duration::from_secs(6);

fn raise(signal: i32) {
    // SAFETY: the call has no preconditions.
    unsafe { libc::raise(signal) };
}

/// Sums until that fails, which it must. Every sum that succeeds is checked.
fn sum_until_failure(group: &Group, bytes: usize) -> Result<()> {
    (0..50).try_for_each(|turn| checked_sum(group, bytes, turn))
}

fn checked_sum(group: &Group, bytes: usize, turn: u32) -> Result<()> {
    let mut buffer = Buffer::new(bytes)?;
    let data = buffer.elements_mut::<u32>();
    data.iter_mut()
        .zip(turn..)
        .for_each(|(element, value)| *element = value);
    group.all_reduce(&mut *data, Reduction::Sum)?;
    assert!(
        data.iter()
            .zip(turn..)
            .all(|(&sum, value)| sum == value * group.size() as u32)
    );
    Ok(())
}

#[test]
fn report_4_a_dead_rank_is_named() {
    for (link, victim) in LINKS.into_iter().flat_map(|link| [(link, 0), (link, 2)]) {
        Job {
            topology: Topology::Ring,
            casualty: Some((victim, libc::SIGKILL)),
            ..Job::new(4, link)
        }
        .run(|rank| {
            let group = rank.join();
            if rank.number == victim {
                raise(libc::SIGKILL);
            }
            assert_blames(sum_until_failure(&group, 1 << 20), victim, "died");
            assert_blames(group.barrier(), victim, "died");
        });
    }
}

#[test]
fn report_4_a_stopped_rank_is_named_even_by_those_not_next_to_it() {
    for (link, victim) in [(Link::SimulatedApple, 2), (Link::Tcp, 0)] {
        Job {
            topology: Topology::Ring,
            timeout: DEADLINE,
            casualty: Some((victim, libc::SIGSTOP)),
            ..Job::new(4, link)
        }
        .run(|rank| {
            let group = rank.join();
            group.barrier().unwrap();
            if rank.number == victim {
                raise(libc::SIGSTOP);
            }
            assert_blames(sum_until_failure(&group, 1 << 20), victim, "did not answer");
            // Rank 0 cannot pass on that we left in order, so stay until the others have their verdict.
            rank.publish(&format!("done-{}", rank.number), "");
            (0..4)
                .filter(|&other| other != victim)
                .for_each(|other| drop(rank.read(&format!("done-{other}"))));
        });
    }
}

#[test]
fn report_4_a_short_stop_is_survived() {
    Job::new(4, Link::SimulatedApple).run(|rank| {
        let group = rank.join();
        if rank.number == 2 {
            Command::new("sh")
                .args(["-c", "kill -STOP $PPID; sleep 2; kill -CONT $PPID"])
                .status()
                .unwrap();
        }
        checked_sum(&group, 16 << 20, 0).unwrap();
    });
}

#[test]
fn report_5_a_pulled_cable_is_named_by_the_survivor() {
    Job {
        casualty: Some((1, libc::SIGSEGV)),
        ..Job::on_mac(2, 1, "unplug=9")
    }
    .run(|rank| {
        assert_blames(sum_until_failure(&rank.join(), 1024), 1, "died");
    });
}

#[test]
fn report_7_a_failed_completion_gives_no_result() {
    Job::on_mac(2, 1, "fail-receive=4").run(|rank| {
        assert_blames(
            sum_until_failure(&rank.join(), 100_000),
            0,
            "a receive completed with status 4",
        );
    });
}

#[test]
fn a_lost_message_gives_no_result() {
    // A header, a middle chunk, and a last chunk that is as long as the header after it.
    for settings in ["lose-message=1", "lose-message=2", "lose-message=4"] {
        Job::on_mac(2, 1, settings).run(|rank| {
            let (group, mut data) = (rank.join(), vec![0u8; (1 << 20) + 64]);
            if rank.number == 0 {
                let outcome = group
                    .send(&data[..], 1)
                    .and_then(|()| group.send(&data[..], 1));
                return assert_blames(outcome.and_then(|()| group.barrier()), 0, "rank 1 reports");
            }
            assert_blames(
                group.receive(&mut data[..], 0),
                0,
                "the link to rank 0 over rdma_en2 failed",
            );
        });
    }
}

#[test]
fn a_cable_that_falls_silent_meets_the_deadline() {
    Job {
        timeout: DEADLINE,
        ..Job::on_mac(2, 1, "idle-ms=0")
    }
    .run(|rank| {
        let error = rank.join().barrier().unwrap_err();
        assert!(
            error.rank().is_some() && error.to_string().contains("its cable is silent"),
            "{error}"
        );
    });
}

#[test]
fn ranks_that_disagree_are_told_how() {
    type Call = fn(&Group) -> Result<()>;
    let usual: Call = |group| group.all_reduce(&mut [0f32; 100][..], Reduction::Sum);
    let cases: [(Call, Call, &str); 6] = [
        (
            usual,
            |group| group.all_reduce(&mut [0f32; 101][..], Reduction::Sum),
            "101 float32",
        ),
        (
            usual,
            |group| group.all_reduce(&mut vec![0f32; 1 << 20][..], Reduction::Sum),
            "1048576 float32",
        ),
        (
            usual,
            |group| group.all_reduce(&mut [0i32; 100][..], Reduction::Sum),
            "100 int32",
        ),
        (
            usual,
            |group| group.all_reduce(&mut [0f32; 100][..], Reduction::Max),
            "(max)",
        ),
        (usual, Group::barrier, "a barrier"),
        (
            |group| group.broadcast(&mut [0u8][..], 0),
            |group| group.broadcast(&mut [0u8][..], 2),
            "from rank 2",
        ),
    ];
    for (link, (most, odd, words)) in LINKS
        .into_iter()
        .flat_map(|link| cases.map(|case| (link, case)))
    {
        Job::new(3, link).run(|rank| {
            let error = if rank.number == 2 { odd } else { most }(&rank.join())
                .unwrap_err()
                .to_string();
            assert!(
                (rank.number == 2 || error.contains("rank 2"))
                    && error.contains("disagrees")
                    && error.contains(words),
                "{error}"
            );
        });
    }
}

#[test]
fn a_rank_that_leaves_early_is_named() {
    for link in LINKS {
        Job::new(2, link).run(|rank| {
            let group = rank.join();
            if rank.number == 0 {
                assert_blames(group.barrier(), 1, "left the group");
            }
        });
    }
}

#[test]
fn a_wait_can_be_interrupted() {
    Job::new(2, Link::SimulatedApple).run(|rank| {
        let group = rank.join();
        group.set_interrupt(move || rank.number == 0);
        let outcome = group.receive(&mut [0u8][..], 1 - rank.number);
        if rank.number == 0 {
            assert!(matches!(outcome, Err(Error::Interrupted)))
        } else {
            assert_blames(outcome, 0, "interrupted")
        }
    });
}

#[test]
fn reports_1_3_and_9_a_link_that_cannot_start_is_explained() {
    let cases = [
        ("no-ipv4", "the interface en3 has no IPv4 address"),
        ("devices=0", "no RDMA device. A Mac needs"),
        (
            "devices=1",
            "no RDMA device is named rdma_en3; this machine has rdma_en2",
        ),
        ("port-down", "the port of rdma_en3 is down"),
        ("leaked-domains=11", "macOS leaks protection domains"),
    ];
    for (settings, words) in cases {
        Job {
            timeout: DEADLINE,
            ..Job::on_mac(2, 0, settings)
        }
        .run(|rank| {
            let error = rank.join_as("group").err().unwrap();
            assert!(
                if rank.number == 0 {
                    error.to_string().contains(words)
                } else {
                    error.rank() == Some(0)
                },
                "{error}"
            );
            assert_eq!(rank.count("queue-pair"), rank.number);
        });
    }
    Job::on_mac(2, 0, "unreachable").run(|rank| {
        let error = rank.join_as("group").err().unwrap();
        assert!(
            error.rank().is_some() && error.to_string().contains("check the device file"),
            "{error}"
        );
    });
}
