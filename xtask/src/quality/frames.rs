//! The instructions that draws execute, in each scene's setup and its first frame.

use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::bench::suite::scenes;
use crate::contender::Contender;
use crate::root::Root;

#[derive(Clone, Copy)]
struct Counts {
    /// Without those in which the two instruction sets differ.
    compared: f64,
    all: f64,
}

pub fn compare(root: &Root, russet: &Path) -> Result<()> {
    println!(
        "{:<10} {:>10} {:>10} {:>6} {:>10} {:>10} {:>6}",
        "scene", "honeykrisp", "ours", "ratio", "all", "all", "ratio"
    );
    let mut pairs = Vec::new();
    for scene in scenes(None)? {
        let peer = count(root, russet, Contender::M1, "--driver=mesa-vulkan", &scene)?;
        let ours = count(root, russet, Contender::M4, "--driver=russet", &scene)?;
        print_row(scene.split(':').next().unwrap_or(&scene), [peer, ours]);
        pairs.push([peer, ours]);
    }
    let total = |side: usize| Counts {
        compared: pairs.iter().map(|pair| pair[side].compared).sum(),
        all: pairs.iter().map(|pair| pair[side].all).sum(),
    };
    print_row("total", [total(0), total(1)]);
    let logarithms = pairs
        .iter()
        .map(|[peer, ours]| (ours.compared / peer.compared).ln());
    println!(
        "geometric mean {:.2}",
        (logarithms.sum::<f64>() / pairs.len() as f64).exp()
    );
    Ok(())
}

fn print_row(name: &str, [peer, ours]: [Counts; 2]) {
    println!(
        "{name:<10} {:>10} {:>10} {:>6.2} {:>10} {:>10} {:>6.2}",
        peer.compared,
        ours.compared,
        ours.compared / peer.compared,
        peer.all,
        ours.all,
        ours.all / peer.all
    );
}

/// Later frames would differ between the two, since scenes move with the clock.
fn count(root: &Root, russet: &Path, gpu: Contender, driver: &str, scene: &str) -> Result<Counts> {
    let mut command = root.limited(120);
    command.args(["xvfb-run", "--auto-servernum"]);
    let benchmark = format!("{scene}:nframes=1");
    let program = [
        "glmark2-es2",
        "--off-screen",
        "--size",
        "800x600",
        "--benchmark",
        &benchmark,
    ];
    let outcome = gpu.run(command, russet, &[driver.into()], &program)?;
    ensure!(outcome.succeeded, "{}", outcome.output);
    gpu.check_renderer(&outcome.output)?;
    gpu.check_work(&outcome)?;
    let count = |name: &str| {
        outcome.stats[name]
            .as_f64()
            .with_context(|| format!("the statistics lack {name}"))
    };
    let all = count("draw_instructions")?;
    Ok(Counts {
        compared: all - count("interface_instructions")?,
        all,
    })
}
