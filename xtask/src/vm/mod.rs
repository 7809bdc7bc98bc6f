//! Tests the Linux module and the Vulkan driver on it, in guests of `russet vm`.

mod checks;
mod rig;

use std::time::Instant;

use anyhow::{Context, Result, ensure};

use crate::contender::Contender;
use crate::{build, captures};
use rig::Rig;

type Check = fn(&Rig) -> Result<()>;

/// Each takes a boot, so CI spreads them over the two chips.
const CHECKS: [(&str, Check, Contender); 6] = [
    ("graphics", checks::graphics, Contender::M4),
    ("dart", checks::dart, Contender::A18Pro),
    ("module", checks::module, Contender::M4),
    ("selftest", checks::selftest, Contender::M4),
    ("command", checks::command, Contender::M4),
    (BY_HAND, checks::arm64, Contender::M4),
];
/// It needs a second kernel, and a cross build.
const BY_HAND: &str = "arm64";

#[derive(clap::Args)]
pub struct Args {
    /// [default: all but arm64]
    #[arg(value_parser = CHECKS.map(|(name, ..)| name))]
    checks: Vec<String>,
    /// Run every check on this chip
    #[arg(long)]
    gpu: Option<Contender>,
    #[command(flatten)]
    build: build::Args,
}

/// With the binary that is installed, which carries its own libraries.
pub fn test() -> Result<()> {
    let build = build::Args::with_profile("release");
    run(&Args {
        checks: Vec::new(),
        gpu: None,
        build: build.clone(),
    })?;
    let parts = vec![captures::Part::Vm];
    captures::run(&captures::Args { parts, build })
}

pub fn run(args: &Args) -> Result<()> {
    ensure!(
        matches!(args.gpu, None | Some(Contender::M4 | Contender::A18Pro)),
        "the module drives only the M4 and the A18 Pro"
    );
    let russet = args.build.build()?;
    let is_wanted = |name: &str| match args.checks.is_empty() {
        true => name != BY_HAND,
        false => args.checks.iter().any(|check| check == name),
    };
    for (name, check, gpu) in CHECKS.into_iter().filter(|(name, ..)| is_wanted(name)) {
        let (gpu, started) = (args.gpu.unwrap_or(gpu), Instant::now());
        let title = format!("{name} on {}", gpu.name());
        check(&Rig::new(&russet, gpu)?).with_context(|| title.clone())?;
        println!("{title}: ok in {} s", started.elapsed().as_secs());
    }
    Ok(())
}
