//! Frame rates on glmark2's scenes, as ratios to llvmpipe's. Contenders take turns, so that a busy
//! machine slows them alike, and each figure is a median.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::contender::Contender;
use crate::root::{self, Root};
use crate::{build, shell};

#[derive(clap::Args)]
pub struct Args {
    /// What to compare with llvmpipe
    #[arg(long, default_value = "m4", value_delimiter = ',')]
    gpu: Vec<Contender>,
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
    /// Use what was built before with the `fast` profile
    #[arg(long)]
    no_build: bool,
    /// Options for `russet run`
    #[arg(last = true)]
    options: Vec<String>,
}

#[derive(Clone, Copy)]
struct Sample {
    frames_per_second: f64,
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
    let contenders: Vec<_> = [Contender::Llvmpipe]
        .into_iter()
        .chain(args.gpu.iter().copied())
        .collect();

    println!(
        "{:<10} {:<7} {:>9} {:>9} {:>6} {:>13} {:>7}",
        "scene", "gpu", "llvmpipe", "frames/s", "ratio", "spread", "memory"
    );
    let mut ratios = vec![Vec::new(); args.gpu.len()];
    for scene in scenes {
        let round = |_| {
            contenders
                .iter()
                .map(|&contender| measure(&root, &russet, contender, scene, args))
                .collect()
        };
        let rounds: Vec<Vec<Sample>> = (0..args.rounds).map(round).collect::<Result<_>>()?;
        for (index, gpu) in args.gpu.iter().enumerate() {
            let sorted = |figure: &dyn Fn(Sample, Sample) -> f64| {
                let mut figures: Vec<_> = rounds
                    .iter()
                    .map(|round| figure(round[0], round[index + 1]))
                    .collect();
                figures.sort_by(f64::total_cmp);
                figures
            };
            let middle = rounds.len() / 2;
            let speed = sorted(&|peer, ours| ours.frames_per_second / peer.frames_per_second);
            println!(
                "{:<10} {:<7} {:>9.1} {:>9.1} {:>6.2} {:>13} {:>7.2}",
                scene.split(':').next().unwrap_or(scene),
                gpu.name(),
                sorted(&|peer, _| peer.frames_per_second)[middle],
                sorted(&|_, ours| ours.frames_per_second)[middle],
                speed[middle],
                format!("{:.2} to {:.2}", speed[0], speed[speed.len() - 1]),
                sorted(&|peer, ours| ours.peak_kib / peer.peak_kib)[middle],
            );
            ratios[index].push(speed[middle]);
        }
    }
    for (gpu, ratios) in args.gpu.iter().zip(ratios) {
        let mean = (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp();
        println!(
            "{}: geometric mean {mean:.2} of llvmpipe's frame rate",
            gpu.name()
        );
    }
    Ok(())
}

fn measure(
    root: &Root,
    russet: &Path,
    contender: Contender,
    scene: &str,
    args: &Args,
) -> Result<Sample> {
    let mut command = root.limited(120 + args.seconds as u32);
    command.args([
        "xvfb-run",
        "--auto-servernum",
        "time",
        "--format=PeakKiB: %M",
    ]);
    let scene = format!("{scene}:duration={}", args.seconds);
    let outcome = contender.run(
        command,
        russet,
        &args.options,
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
    Ok(Sample {
        frames_per_second: 1000.0 / figure("FrameTime:")?,
        peak_kib: figure("PeakKiB:")?,
    })
}
