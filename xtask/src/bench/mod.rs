//! Speeds as ratios to a peer's. Contenders take turns, so that a busy machine slows them alike,
//! and each figure is a median.

mod applications;
mod case;
pub mod shaders;
pub mod suite;
mod tests;
mod timing;
pub mod workloads;

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use self::suite::Suite;
use self::timing::{Entrant, Sample, Timer};
use crate::contender::Contender;
use crate::{build, shell};

#[derive(clap::Args)]
pub struct Args {
    #[arg(default_value = "glmark2")]
    suite: Suite,
    /// What to compare with the peer
    #[arg(long, default_value = "m4", value_delimiter = ',')]
    gpu: Vec<Contender>,
    #[arg(long, default_value = "llvmpipe")]
    peer: Peer,
    /// A file with one glmark2 scene on each line [default: xtask/scenes.txt]
    #[arg(long, value_name = "FILE")]
    scenes: Option<PathBuf>,
    /// Your build folder of VK-GL-CTS, for the suite `tests`
    #[arg(long, value_name = "DIR")]
    deqp: Option<PathBuf>,
    /// Run only the cases that contain one of these
    #[arg(long, value_name = "TEXT", value_delimiter = ',')]
    only: Vec<String>,
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u16).range(1..))]
    rounds: u16,
    /// How long each case runs in each round
    #[arg(long, default_value_t = 2.0)]
    seconds: f32,
    /// End each glmark2 scene after this many frames instead, so that every contender does the same work
    #[arg(long, conflicts_with = "seconds")]
    frames: Option<u32>,
    /// The Cargo profile
    #[arg(long, default_value = "release")]
    profile: String,
    /// Use what was built before
    #[arg(long)]
    no_build: bool,
    /// Options for `russet run`
    #[arg(last = true)]
    options: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
enum Peer {
    /// Mesa's software renderers, llvmpipe and lavapipe
    Llvmpipe,
    /// Mesa's Vulkan driver on the M1. Neither GPU executes anything, so only the drivers are timed
    Honeykrisp,
    /// The same GPU without the kernel core and the firmware model
    Direct,
    /// The same GPU without `--capture`, which ours then gets
    Uncaptured,
    /// The same GPU on one thread
    OneThread,
}

impl Args {
    /// The peer, and ours.
    fn pair(&self, gpu: Contender, capture: &Path) -> [Entrant; 2] {
        let entrant = |gpu, more: &[&str], executes| Entrant {
            gpu,
            options: Vec::from_iter(
                (self.options.iter().cloned()).chain(more.iter().map(|&option| option.into())),
            ),
            executes,
            is_peer: false,
        };
        let plain = entrant(gpu, &[], true);
        let [peer, ours] = match self.peer {
            _ if self.suite == Suite::Scale => [entrant(gpu, &[], true), plain],
            Peer::Llvmpipe => [entrant(Contender::Llvmpipe, &[], true), plain],
            Peer::Honeykrisp => [
                entrant(Contender::M1, &["--driver=mesa-vulkan"], false),
                entrant(gpu, &["--direct"], false),
            ],
            Peer::Direct => [entrant(gpu, &["--direct"], true), plain],
            Peer::Uncaptured => {
                let option = format!("--capture={}", capture.display());
                [plain, entrant(gpu, &[&option], true)]
            }
            Peer::OneThread => [entrant(gpu, &["--cpu-threads=1"], true), plain],
        };
        [
            Entrant {
                is_peer: true,
                ..peer
            },
            ours,
        ]
    }
}

pub fn run(args: &Args) -> Result<()> {
    let build = build::Args {
        profile: args.profile.clone(),
        no_build: args.no_build,
    };
    let timer = Timer {
        root: args.suite.root(args)?,
        russet: build.build()?,
        seconds: args.seconds,
        frames: args.frames,
        scratch: tempfile::tempdir_in(shell::target_folder())?,
    };
    let mut cases = args.suite.cases(args, &timer)?;
    cases.retain(|case| {
        args.only.is_empty() || args.only.iter().any(|text| case.name.contains(text))
    });
    ensure!(!cases.is_empty(), "no case is selected");
    let capture = tempfile::NamedTempFile::new_in(shell::target_folder())?;
    let pairs = Vec::from_iter(args.gpu.iter().map(|&gpu| args.pair(gpu, capture.path())));

    println!(
        "{:<10} {:<7} {:>9} {:>9} {:>6} {:>13} {:>7} {:>10}",
        "case", "gpu", "peer", "frames/s", "ratio", "spread", "memory", "cpu/frame"
    );
    let mut ratios = vec![Vec::new(); pairs.len()];
    for case in &cases {
        for (pair, ratios) in pairs.iter().zip(&mut ratios) {
            for entrant in pair {
                timer.warm_up(case, entrant)?;
            }
            let round = |_| Ok([timer.time(case, &pair[0])?, timer.time(case, &pair[1])?]);
            let rounds: Vec<_> = (0..args.rounds).map(round).collect::<Result<_>>()?;
            ratios.push(print_row(&case.name, pair[1].gpu, &rounds));
        }
    }
    for (gpu, ratios) in args.gpu.iter().zip(ratios) {
        let mean = (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp();
        println!("{}: geometric mean {mean:.2}", gpu.name());
    }
    Ok(())
}

/// Gives the median ratio of frame rates.
fn print_row(case: &str, gpu: Contender, rounds: &[[Sample; 2]]) -> f64 {
    let sorted = |figure: &dyn Fn(Sample, Sample) -> f64| {
        let mut figures = Vec::from_iter(rounds.iter().map(|&[peer, ours]| figure(peer, ours)));
        figures.sort_by(f64::total_cmp);
        figures
    };
    let middle = rounds.len() / 2;
    let speed = sorted(&|peer, ours| ours.frames_per_second / peer.frames_per_second);
    println!(
        "{:<10} {:<7} {:>9.1} {:>9.1} {:>6.3} {:>13} {:>7.2} {:>10.2}",
        case.split(':').next().unwrap_or(case),
        gpu.name(),
        sorted(&|peer, _| peer.frames_per_second)[middle],
        sorted(&|_, ours| ours.frames_per_second)[middle],
        speed[middle],
        format!("{:.2} to {:.2}", speed[0], speed[speed.len() - 1]),
        sorted(&|peer, ours| ours.peak_kib / peer.peak_kib)[middle],
        sorted(&|peer, ours| ours.cpu_seconds_per_frame / peer.cpu_seconds_per_frame)[middle],
    );
    speed[middle]
}
