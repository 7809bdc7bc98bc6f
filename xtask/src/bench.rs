//! Frame rates on glmark2's scenes, as ratios to a peer's. Contenders take turns, so that a busy
//! machine slows them alike, and each figure is a median.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::contender::Contender;
use crate::root::{self, Root};
use crate::{build, shell};

#[derive(clap::Args)]
pub struct Args {
    /// What to compare with the peer
    #[arg(long, default_value = "m4", value_delimiter = ',')]
    gpu: Vec<Contender>,
    #[arg(long, default_value = "llvmpipe")]
    peer: Peer,
    /// A file with one glmark2 scene on each line [default: xtask/scenes.txt]
    #[arg(long, value_name = "FILE")]
    scenes: Option<PathBuf>,
    /// Run only the scenes that contain one of these
    #[arg(long, value_name = "TEXT", value_delimiter = ',')]
    only: Vec<String>,
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u16).range(1..))]
    rounds: u16,
    /// How long each scene runs in each round
    #[arg(long, default_value_t = 2.0)]
    seconds: f32,
    /// End each scene after this many frames instead, so that every contender does the same work
    #[arg(long, conflicts_with = "seconds")]
    frames: Option<u32>,
    /// Use what was built before with the `fast` profile
    #[arg(long)]
    no_build: bool,
    /// Options for `russet run`
    #[arg(last = true)]
    options: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Peer {
    Llvmpipe,
    /// The same GPU without the kernel core and the firmware model
    Direct,
    /// The same GPU without `--capture`, which ours then gets
    Uncaptured,
}

#[derive(Clone, Copy)]
struct Sample {
    frames_per_second: f64,
    /// Of the whole run, its start included.
    cpu_seconds_per_frame: f64,
    peak_kib: f64,
}

pub fn run(args: &Args) -> Result<()> {
    let root = root::graphics()?;
    let russet = build::Args {
        no_build: args.no_build,
        ..build::Args::with_profile("fast")
    }
    .build()?;
    let path = args
        .scenes
        .clone()
        .unwrap_or_else(|| shell::workspace().join("xtask/scenes.txt"));
    let scenes = std::fs::read_to_string(&path)
        .with_context(|| format!("cannot read {}", path.display()))?;
    let scenes = scenes
        .trim_start_matches('\u{feff}')
        .lines()
        .map(str::trim)
        .filter(|line| !line.is_empty());
    let scenes: Vec<_> = scenes
        .filter(|scene| args.only.is_empty() || args.only.iter().any(|text| scene.contains(text)))
        .collect();
    ensure!(!scenes.is_empty(), "no scene is selected");
    let peer = match args.peer {
        Peer::Llvmpipe => "llvmpipe",
        Peer::Direct => "direct",
        Peer::Uncaptured => "uncaptured",
    };
    let capture = tempfile::NamedTempFile::new_in(shell::target_folder())?;
    let (mut our_options, mut peer_options) = (args.options.clone(), args.options.clone());
    match args.peer {
        Peer::Llvmpipe => {}
        Peer::Direct => peer_options.push("--direct".into()),
        Peer::Uncaptured => our_options.push(format!("--capture={}", capture.path().display())),
    }
    println!(
        "{:<10} {:<7} {:>9} {:>9} {:>6} {:>13} {:>7} {:>10}",
        "scene", "gpu", peer, "frames/s", "ratio", "spread", "memory", "cpu/frame"
    );
    let mut ratios = vec![Vec::new(); args.gpu.len()];
    for scene in scenes {
        let run = |contender, options: &[String]| {
            measure(&root, &russet, contender, options, scene, args)
        };
        // For each GPU, the peer's sample and its own.
        let round = |_| -> Result<Vec<[Sample; 2]>> {
            let llvmpipe = (args.peer == Peer::Llvmpipe)
                .then(|| run(Contender::Llvmpipe, &[]))
                .transpose()?;
            let pair = |&gpu| {
                Ok([
                    llvmpipe.map_or_else(|| run(gpu, &peer_options), Ok)?,
                    run(gpu, &our_options)?,
                ])
            };
            args.gpu.iter().map(pair).collect()
        };
        let rounds: Vec<_> = (0..args.rounds).map(round).collect::<Result<_>>()?;
        for (index, gpu) in args.gpu.iter().enumerate() {
            let sorted = |figure: &dyn Fn(Sample, Sample) -> f64| {
                let mut figures: Vec<_> = rounds
                    .iter()
                    .map(|round| figure(round[index][0], round[index][1]))
                    .collect();
                figures.sort_by(f64::total_cmp);
                figures
            };
            let middle = rounds.len() / 2;
            let speed = sorted(&|peer, ours| ours.frames_per_second / peer.frames_per_second);
            println!(
                "{:<10} {:<7} {:>9.1} {:>9.1} {:>6.2} {:>13} {:>7.2} {:>10.2}",
                scene.split(':').next().unwrap_or(scene),
                gpu.name(),
                sorted(&|peer, _| peer.frames_per_second)[middle],
                sorted(&|_, ours| ours.frames_per_second)[middle],
                speed[middle],
                format!("{:.2} to {:.2}", speed[0], speed[speed.len() - 1]),
                sorted(&|peer, ours| ours.peak_kib / peer.peak_kib)[middle],
                sorted(&|peer, ours| ours.cpu_seconds_per_frame / peer.cpu_seconds_per_frame)
                    [middle],
            );
            ratios[index].push(speed[middle]);
        }
    }
    for (gpu, ratios) in args.gpu.iter().zip(ratios) {
        let mean = (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp();
        println!(
            "{}: geometric mean {mean:.2} of {peer}'s frame rate",
            gpu.name()
        );
    }
    Ok(())
}

fn measure(
    root: &Root,
    russet: &Path,
    contender: Contender,
    options: &[String],
    scene: &str,
    args: &Args,
) -> Result<Sample> {
    let limit_seconds = 120 + args.seconds as u32;
    let mut command = root.limited(limit_seconds);
    command.args([
        "xvfb-run",
        "--auto-servernum",
        "time",
        "--format=PeakKiB: %M UserSeconds: %U SystemSeconds: %S",
    ]);
    let scene = match args.frames {
        Some(frames) => format!("{scene}:duration={limit_seconds}:nframes={frames}"),
        None => format!("{scene}:duration={}", args.seconds),
    };
    let outcome = contender.run(
        command,
        russet,
        options,
        &[
            "glmark2-es2",
            "--off-screen",
            "--size",
            "800x600",
            "--benchmark",
            &scene,
        ],
    )?;
    contender.check_renderer(&outcome.output)?;
    contender.check_work(&outcome)?;
    let figure = |label: &str| -> Result<f64> {
        let after = outcome
            .output
            .split(label)
            .nth(1)
            .and_then(|rest| rest.split_whitespace().next());
        after
            .and_then(|number| number.parse().ok())
            .with_context(|| format!("no {label} in:\n{}", outcome.output))
    };
    // The frame time has more digits than the frame rate.
    let frames_per_second = 1000.0 / figure("FrameTime:")?;
    let frames = args
        .frames
        .map_or(frames_per_second * f64::from(args.seconds), f64::from);
    Ok(Sample {
        frames_per_second,
        cpu_seconds_per_frame: (figure("UserSeconds:")? + figure("SystemSeconds:")?) / frames,
        peak_kib: figure("PeakKiB:")?,
    })
}
