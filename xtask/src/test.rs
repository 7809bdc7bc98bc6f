//! Everything that CI runs, quickest first.

use std::time::Instant;

use anyhow::{Context, Result};

use crate::contender::Contender;
use crate::package::routes::{self, Route};
use crate::{build, clients, cross, egpu, lint, piglit, shell};

/// CI runs one piglit test in this many.
const PIGLIT_SAMPLE: u64 = 10;

type Step = fn() -> Result<()>;

const STEPS: [(&str, Step); 13] = [
    ("format", lint::format),
    ("clippy", lint::clippy),
    ("lint", lint::other_languages),
    ("unit", unit_tests),
    ("vulkan", crate::validation::run),
    ("install", || {
        routes::check(&[Route::Prefix, Route::Deb, Route::Wheel])
    }),
    ("clients", real_programs),
    ("captures", crate::captures::test),
    ("piglit", shader_tests),
    ("cross", cross::run),
    ("rdma", crate::rdma::test),
    ("egpu", || egpu::run(&[])),
    ("vm", crate::vm::test),
];

#[derive(clap::Args)]
pub struct Args {
    /// Run only these steps
    #[arg(value_parser = STEPS.map(|(name, _)| name))]
    steps: Vec<String>,
}

pub fn run(args: &Args) -> Result<()> {
    for (name, step) in STEPS
        .iter()
        .filter(|(name, _)| args.steps.is_empty() || args.steps.iter().any(|step| step == name))
    {
        eprintln!("== {name}");
        let started = Instant::now();
        step().with_context(|| {
            format!("the step \"{name}\" failed; `cargo xtask test {name}` runs it alone")
        })?;
        eprintln!("== {name} took {} s", started.elapsed().as_secs());
    }
    Ok(())
}

fn unit_tests() -> Result<()> {
    // The command's tests need the libraries beside it, which `cargo test` does not put there.
    shell::run(shell::cargo().args(["build", "--workspace", "--exclude", "xtask"]))?;
    shell::run(shell::cargo().args([
        "test",
        "--workspace",
        "--exclude",
        "xtask",
        "--no-fail-fast",
    ]))
}

fn real_programs() -> Result<()> {
    let gpu = vec![Contender::M4, Contender::A18Pro, Contender::M1];
    clients::run(&clients::Args {
        gpu,
        only: String::new(),
        build: build::Args::with_profile("release"),
    })
}

fn shader_tests() -> Result<()> {
    [Contender::M4, Contender::A18Pro, Contender::M1]
        .into_iter()
        .try_for_each(|gpu| {
            let build = build::Args::with_profile("release");
            piglit::run(&piglit::Args {
                gpu,
                one_in: PIGLIT_SAMPLE,
                seed: 1,
                only: Vec::new(),
                jobs: None,
                build,
                options: Vec::new(),
            })
        })
}
