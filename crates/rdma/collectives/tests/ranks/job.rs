//! Runs the body of a test once for each rank, by starting the test again in child processes.

use std::cell::Cell;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs};

use russet_rdma::{Cabling, Config, Group, Link, Result, Topology};

pub const LINKS: [Link; 2] = [Link::SimulatedApple, Link::Tcp];
const PATIENCE: Duration = Duration::from_secs(180);

thread_local! {
    /// Counts the jobs of a test, so that a child can find its own.
    static JOBS: Cell<usize> = const { Cell::new(0) };
}

#[derive(Clone, Debug)]
pub struct Job {
    pub size: usize,
    pub link: Link,
    pub topology: Topology,
    pub cables: usize,
    pub timeout: Duration,
    /// A rank, and the settings of its simulated Mac.
    pub mac: Option<(usize, &'static str)>,
    /// A rank that does not come to an end by itself, and the signal that ends it.
    pub casualty: Option<(usize, i32)>,
}

pub struct Rank {
    pub config: Config,
    pub number: usize,
    folder: PathBuf,
}

/// What a simulated device saw.
pub struct Event {
    pub kind: String,
    pub address: usize,
    pub bytes: usize,
}

impl Job {
    pub fn new(size: usize, link: Link) -> Self {
        Self {
            size,
            link,
            topology: Topology::Mesh,
            cables: 1,
            timeout: PATIENCE,
            mac: None,
            casualty: None,
        }
    }

    pub fn on_mac(size: usize, rank: usize, settings: &'static str) -> Self {
        Self {
            mac: Some((rank, settings)),
            ..Self::new(size, Link::SimulatedApple)
        }
    }

    /// The body must be a closure written in the test function, whose name it reveals.
    pub fn run<Body: FnOnce(Rank)>(&self, body: Body) {
        let job = JOBS.replace(JOBS.get() + 1);
        let variable = |name| env::var(name).ok()?.parse::<usize>().ok();
        match (
            variable("TEST_JOB"),
            variable("TEST_RANK"),
            env::var_os("TEST_FOLDER"),
        ) {
            (Some(own), Some(number), Some(folder)) if own == job => {
                body(Rank {
                    config: self.config(number),
                    number,
                    folder: folder.into(),
                });
                std::process::exit(SUCCESS);
            }
            (Some(_), ..) => {}
            _ => {
                let path = std::any::type_name::<Body>().trim_end_matches("::{{closure}}");
                self.supervise(path.split_once("::").unwrap().1, job);
            }
        }
    }

    fn config(&self, rank: usize) -> Config {
        let device = |peer: usize, cable: usize| match self.link {
            Link::Verbs => "rxe0".to_owned(),
            _ => format!("rdma_en{}", 2 + peer * self.cables + cable),
        };
        let row: Vec<Vec<_>> = (0..self.size)
            .map(|peer| (0..self.cables).map(|cable| device(peer, cable)).collect())
            .collect();
        let mut config = Config::new(rank, self.size, "127.0.0.1:0");
        (config.link, config.timeout, config.topology) =
            (self.link, self.timeout, Some(self.topology));
        config.cabling = Cabling::Matrix(vec![row; self.size]);
        config
    }

    fn supervise(&self, test: &str, job: usize) {
        let folder = tempfile::tempdir().unwrap();
        let start = |rank: usize| {
            let settings = self.mac.filter(|mac| mac.0 == rank).map_or("", |mac| mac.1);
            let mut command = Command::new(env::current_exe().unwrap());
            command
                .args([test, "--exact", "--include-ignored", "--nocapture"])
                .stdout(Stdio::null());
            command
                .env("TEST_JOB", job.to_string())
                .env("TEST_RANK", rank.to_string())
                .env("TEST_FOLDER", folder.path());
            command.env(
                "RUSSET_SIMULATED_APPLE",
                format!(
                    "{settings},trace={}",
                    trace_path(folder.path(), rank).display()
                ),
            );
            Process(command.spawn().unwrap())
        };
        let mut ranks: Vec<_> = (0..self.size).map(start).collect();
        for (rank, Process(child)) in ranks.iter_mut().enumerate() {
            let signal = self
                .casualty
                .filter(|casualty| casualty.0 == rank)
                .map(|casualty| casualty.1);
            if signal != Some(libc::SIGSTOP) {
                let status = wait_for(|| child.try_wait().unwrap());
                assert_eq!(
                    (status.code(), status.signal()),
                    (signal.xor(Some(SUCCESS)), signal),
                    "rank {rank} of {self:?}"
                );
            }
        }
    }
}

/// Not zero, which a child that ran no test would give too.
const SUCCESS: i32 = 42;

struct Process(Child);

impl Drop for Process {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

fn trace_path(folder: &Path, rank: usize) -> PathBuf {
    folder.join(format!("trace-{rank}"))
}

pub fn wait_for<T>(mut poll: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(value) = poll() {
            return value;
        }
        assert!(started.elapsed() < 2 * PATIENCE, "gave up waiting");
        std::thread::sleep(Duration::from_millis(3));
    }
}

impl Rank {
    pub fn publish(&self, name: &str, text: impl ToString) {
        let partial = self.folder.join(format!("{name}-{}.partial", self.number));
        fs::write(&partial, text.to_string()).unwrap();
        fs::rename(partial, self.folder.join(name)).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        wait_for(|| fs::read_to_string(self.folder.join(name)).ok())
    }

    /// Joins the group of this name. No deadline starts until all the processes are running.
    pub fn join_as(&self, name: &str) -> Result<Group> {
        self.publish(&format!("started-{}", self.number), "");
        (0..self.config.size).for_each(|rank| drop(self.read(&format!("started-{rank}"))));
        let mut config = self.config.clone();
        if self.number != 0 {
            config.coordinator = self.read(name);
        }
        Group::join_announcing(&config, |address| self.publish(name, address))
    }

    pub fn join(&self) -> Group {
        self.join_as("group").unwrap()
    }

    pub fn events(&self) -> Vec<Event> {
        let event = |line: &str| {
            let words: Vec<_> = line.split(' ').collect();
            Event {
                kind: words[0].into(),
                address: words[2].parse().unwrap(),
                bytes: words[3].parse().unwrap(),
            }
        };
        fs::read_to_string(trace_path(&self.folder, self.number))
            .unwrap()
            .lines()
            .map(event)
            .collect()
    }

    pub fn count(&self, kind: &str) -> usize {
        self.events()
            .iter()
            .filter(|event| event.kind == kind)
            .count()
    }
}

/// Bytes that differ for every seed and position.
pub fn noise(seed: usize, bytes: usize) -> Vec<u8> {
    let word = |index: usize| {
        let mixed = ((seed as u64) << 32 | index as u64)
            .wrapping_add(1)
            .wrapping_mul(0x9e37_79b9_7f4a_7c15);
        (mixed ^ mixed >> 29)
            .wrapping_mul(0xbf58_476d_1ce4_e5b9)
            .to_be_bytes()
    };
    let mut noise = (0..bytes.div_ceil(8))
        .map(word)
        .collect::<Vec<_>>()
        .into_flattened();
    noise.truncate(bytes);
    noise
}

#[track_caller]
pub fn assert_blames<T>(result: Result<T>, rank: usize, words: &str) {
    let error = result.err().expect("the call should fail");
    assert!(
        error.rank() == Some(rank) && error.to_string().contains(&format!("rank {rank}")),
        "{error}"
    );
    assert!(error.to_string().contains(words), "{error}");
}
