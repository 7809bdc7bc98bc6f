//! The quality of compiled code, in counts of instructions. They do not depend on the host.

mod frames;
mod kernels;

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::bench::shaders::Source;
use crate::{build, root, shell};

#[derive(Clone, Copy, clap::ValueEnum)]
enum Part {
    /// The instructions executed for a frame of each glmark2 scene, against Honeykrisp's on the M1
    Frames,
    /// The spills in glmark2's shaders
    Spills,
    /// Small kernels, against the code that Apple's compiler made of them
    Kernels,
}

#[derive(clap::Args)]
pub struct Args {
    #[arg(default_values = ["frames", "spills", "kernels"])]
    parts: Vec<Part>,
    /// The recorded kernels
    #[arg(
        long,
        value_name = "FILE",
        default_value = "../shared/reference/apple9-vectors.jsonl"
    )]
    vectors: PathBuf,
    #[command(flatten)]
    build: build::Args,
}

pub fn run(args: &Args) -> Result<()> {
    let (root, russet) = (root::graphics()?, args.build.build()?);
    args.parts.iter().try_for_each(|part| match part {
        Part::Frames => frames::compare(&root, &russet),
        Part::Spills => count_spills(&russet),
        Part::Kernels => kernels::compare(&root, &russet, &shell::workspace().join(&args.vectors)),
    })
}

/// The figure before `label` in what `russet compile` says of a module.
fn statistic(russet: &Path, module: &Path, label: &str) -> Result<u64> {
    let (compiled, output) = shell::capture(Command::new(russet).arg("compile").arg(module))?;
    ensure!(compiled, "{output}");
    let before = output
        .split_once(label)
        .and_then(|(before, _)| before.split_whitespace().next_back());
    before
        .and_then(|figure| figure.parse().ok())
        .with_context(|| format!("no{label} in:\n{output}"))
}

fn count_spills(russet: &Path) -> Result<()> {
    let (mut shaders, mut spilling) = (0, 0);
    for module in Source::Glmark2.collect(russet)?.read_dir()? {
        shaders += 1;
        spilling += usize::from(statistic(russet, &module?.path(), " spills,")? > 0);
    }
    println!("{spilling} of glmark2's {shaders} shaders spill");
    Ok(())
}
