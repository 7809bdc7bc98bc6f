//! The rendezvous admits the job's own ranks, at the given address only.

use std::io::Write;
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::time::Duration;

use russet_rdma::{Cabling, Config, Group, Link};

use crate::job::{Job, assert_blames, noise};

#[test]
fn strangers_and_garbage_are_refused_and_the_job_goes_on() {
    Job::new(2, Link::Tcp).run(|mut rank| {
        rank.config.token = "secret".into();
        let mut callers = Vec::new();
        if rank.number == 1 {
            rank.publish("started-1", "");
            let coordinator = rank.read("group");
            for bytes in [0, 1, 55, 56, 57, 100_000] {
                let mut stream = TcpStream::connect(&coordinator).unwrap();
                _ = stream.write_all(&noise(bytes, bytes));
                callers.push(stream);
            }
            let valid = Config {
                coordinator,
                cabling: Cabling::Automatic,
                ..rank.config.clone()
            };
            assert_blames(
                Group::join(&Config {
                    token: "guess".into(),
                    ..valid.clone()
                }),
                0,
                "its token differs",
            );
            assert_blames(Group::join(&Config { size: 3, ..valid }), 0, "another size");
        }
        rank.join().barrier().unwrap();
    });
}

fn impatient(rank: usize, coordinator: impl Into<String>) -> Config {
    Config {
        link: Link::Tcp,
        timeout: Duration::from_millis(200),
        ..Config::new(rank, 2, coordinator)
    }
}

#[test]
fn rank_0_listens_only_where_it_is_told_and_names_who_never_came() {
    let outcome = Group::join_announcing(&impatient(0, "127.0.0.1:0"), |address| {
        assert_eq!(address.ip().to_string(), "127.0.0.1");
        // A wildcard listener would hold the port on every address.
        if cfg!(target_os = "linux") {
            TcpListener::bind(SocketAddr::from(([127, 0, 0, 2], address.port()))).unwrap();
        }
    });
    assert_blames(outcome, 1, "did not join");
}

#[test]
fn a_coordinator_that_is_mute_or_foreign_is_an_error() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    assert_blames(
        Group::join(&impatient(1, listener.local_addr().unwrap().to_string())),
        0,
        "cannot be joined",
    );

    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let config = Config {
        timeout: Duration::from_secs(60),
        ..impatient(1, listener.local_addr().unwrap().to_string())
    };
    let server = std::thread::spawn(move || {
        listener
            .accept()
            .unwrap()
            .0
            .write_all(&[b'x'; 100])
            .unwrap()
    });
    assert_blames(Group::join(&config), 0, "not this version of Russet");
    server.join().unwrap();
}

#[test]
fn ranks_on_different_links_are_told_so() {
    Job::new(2, Link::Tcp).run(|mut rank| {
        rank.config.link = [Link::Tcp, Link::SimulatedApple][rank.number];
        assert_blames(
            rank.join_as("group"),
            1 - rank.number,
            "over simulated-apple",
        );
    });
}

#[test]
fn ranks_with_different_chunks_settle_on_one() {
    Job::new(2, Link::SimulatedApple).run(|mut rank| {
        rank.config.chunk_bytes = [4096, 1 << 20][rank.number];
        let mut data = noise(rank.number, 100_000);
        rank.join().broadcast(&mut data[..], 1).unwrap();
        assert!(data == noise(1, 100_000));
    });
}
