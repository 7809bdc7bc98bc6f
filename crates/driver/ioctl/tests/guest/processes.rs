//! Four processes on one GPU: two that work, one that is killed, and one that faults.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};

use russet_drm::FenceStatus::{Failed, Pending, Signalled};
use russet_drm::{GpuVa, Queue};
use russet_firmware_abi::uat::FIRMWARE_BASE;

use crate::module::Held;
use crate::worker::{WORDS, Worker, expected, words};

const ROLE: &str = "RUSSET_TEST_ROLE";
const TEST: &str = "processes::neither_a_death_nor_a_fault_disturbs_the_others";
/// Beyond all that the faulting process maps.
const DEPTH_BYTES: u64 = 1 << 20;

#[test]
#[ignore = "needs the module"]
fn neither_a_death_nor_a_fault_disturbs_the_others() {
    if let Ok(role) = std::env::var(ROLE) {
        return play(&role);
    }
    let idle = Held::when_idle();
    let mut players = ["1000", "2000", "doomed", "prying"].map(Player::start);
    let addresses = players.each_mut().map(Player::hear);
    assert_eq!(addresses[0], addresses[1], "both use the same addresses");
    players
        .iter_mut()
        .for_each(|player| player.tell(&addresses[0]));
    let [first, second, doomed, prying] = &mut players;
    assert_eq!(doomed.hear(), "busy");
    doomed.0.kill().unwrap();
    doomed.0.wait().unwrap();
    assert_eq!(prying.hear(), "refused");
    for player in [first, second, prying] {
        player.tell("end");
        assert_eq!(player.hear(), "right");
        assert!(player.0.wait().unwrap().success());
    }
    idle.await_pages();
}

fn play(role: &str) {
    let worker = Worker::new().unwrap();
    let mut queue = Queue::new(&worker.device).unwrap();
    let (first, size_bytes) = match role.parse() {
        Ok(first) => (first, DEPTH_BYTES + 4 * WORDS as u64),
        Err(_) => (0, 4 * WORDS as u64),
    };
    let buffer = worker.buffer(size_bytes, first).unwrap();
    say(&(buffer.va().0 + DEPTH_BYTES).to_string());
    let theirs = GpuVa(listen().parse().unwrap());
    match role {
        "doomed" => {
            let mut jobs = Vec::new();
            while jobs.len() < 40 {
                jobs.push(worker.submit(&mut queue, buffer.va(), 50_000, &[]).unwrap());
            }
            // However slow this process is, it is killed with work in flight.
            while jobs.last().unwrap().done.status().unwrap() != Pending {
                jobs.push(
                    worker
                        .submit(&mut queue, buffer.va(), 500_000, &[])
                        .unwrap(),
                );
            }
            say("busy");
            loop {
                jobs.push(worker.submit(&mut queue, buffer.va(), 50_000, &[]).unwrap());
                jobs[jobs.len() - 20].finish().unwrap();
            }
        }
        "prying" => {
            assert_eq!(worker.run(theirs, 1).unwrap(), Failed(libc::EIO));
            assert_eq!(worker.run(buffer.va(), 1).unwrap(), Failed(libc::ECANCELED));
            let firmware = GpuVa(FIRMWARE_BASE + (128 << 10));
            assert_eq!(
                Worker::new().unwrap().run(firmware, 1).unwrap(),
                Failed(libc::EIO)
            );
            say("refused");
            listen();
            assert_eq!(words(&buffer, 0), expected(0, &[]));
        }
        _ => {
            // It works until it is told that the others have done their worst, and once more.
            let (told, mut rounds) = (std::thread::spawn(listen), Vec::new());
            let mut is_last = false;
            while !is_last {
                is_last = told.is_finished();
                let batch = [1, 2, 3].map(|more| rounds.len() as u32 % 7 + more);
                let jobs = batch.map(|it| worker.submit(&mut queue, theirs, it, &[]).unwrap());
                assert_eq!(jobs.map(|job| job.finish().unwrap()), [Signalled; 3]);
                rounds.extend(batch);
            }
            let first = first + DEPTH_BYTES as u32 / 4;
            assert_eq!(words(&buffer, DEPTH_BYTES), expected(first, &rounds));
        }
    }
    say("right");
}

/// On standard error, which the test harness leaves alone.
fn say(line: &str) {
    eprintln!("{line}");
}

fn listen() -> String {
    std::io::stdin().lines().next().unwrap().unwrap()
}

struct Player(Child, BufReader<std::process::ChildStderr>);

impl Player {
    fn start(role: &str) -> Self {
        let mut child = Command::new(std::env::current_exe().unwrap())
            .args(["--ignored", "--nocapture", "--exact", TEST])
            .env(ROLE, role)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let output = BufReader::new(child.stderr.take().unwrap());
        Self(child, output)
    }

    fn tell(&mut self, line: &str) {
        writeln!(self.0.stdin.as_ref().unwrap(), "{line}").unwrap();
    }

    fn hear(&mut self) -> String {
        let mut lines = (&mut self.1).lines().map(Result::unwrap);
        let line = lines.next().unwrap_or_default();
        // A panic starts with an empty line.
        assert!(!line.is_empty(), "{:#?}", lines.collect::<Vec<_>>());
        line
    }
}

impl Drop for Player {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}
