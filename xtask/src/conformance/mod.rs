//! Khronos's OpenGL ES tests (dEQP), from the user's own build, driven by `deqp-runner`.

mod ledger;
mod runner;

use std::path::PathBuf;

use anyhow::{Result, ensure};

use self::ledger::Ledger;
use self::runner::Runner;
pub use self::runner::{DEQP_OPTIONS, must_pass};
use crate::contender::Contender;
use crate::piglit::sample_key;
use crate::{build, shell};

#[derive(clap::Args)]
pub struct Args {
    /// Your build folder of VK-GL-CTS, configured for the surfaceless target
    #[arg(long, value_name = "DIR")]
    deqp: PathBuf,
    #[arg(long, default_value = "m4")]
    gpu: Contender,
    #[arg(long, default_value = "gles2,gles3", value_delimiter = ',', value_parser = ["gles2", "gles3", "gles31"])]
    suite: Vec<String>,
    /// Run about one case in N
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u64).range(1..))]
    one_in: u64,
    /// Which of those N shares to run, from 1; give each machine its own
    #[arg(long, value_name = "K", default_value_t = 1, value_parser = clap::value_parser!(u64).range(1..))]
    shard: u64,
    /// Run only the cases whose name contains one of these
    #[arg(long, value_name = "TEXT")]
    only: Vec<String>,
    /// Keep the results in the output folder, and run the cases that have none or that failed
    #[arg(long)]
    resume: bool,
    /// Run nothing; summarise the results in the output folder
    #[arg(long, conflicts_with = "resume")]
    summary: bool,
    /// Failures to expect: the failures.csv of an earlier run
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Cases to run at once [default: one for each core]
    #[arg(long)]
    jobs: Option<usize>,
    /// The longest that one case may take
    #[arg(long, value_name = "SECONDS", default_value_t = 300)]
    timeout: u32,
    /// Where results and logs go [default: target/conformance/GPU]
    #[arg(long, value_name = "DIR")]
    output: Option<PathBuf>,
    #[command(flatten)]
    build: build::Args,
    /// Options for `russet run`
    #[arg(last = true)]
    options: Vec<String>,
}

/// Results are saved after each round, which has this many cases for each job.
const CASES_PER_JOB: usize = 250;

impl Args {
    fn selects(&self, case: &str) -> bool {
        sample_key(case, 0) % self.one_in == self.shard - 1
            && (self.only.is_empty() || self.only.iter().any(|text| case.contains(text)))
    }

    fn cases_per_round(&self) -> usize {
        let cores = || std::thread::available_parallelism().map_or(1, usize::from);
        CASES_PER_JOB * self.jobs.filter(|&jobs| jobs > 0).unwrap_or_else(cores)
    }
}

pub fn run(args: &Args) -> Result<()> {
    ensure!(
        args.shard <= args.one_in,
        "--shard must be at most --one-in"
    );
    let output = std::path::absolute(args.output.clone().unwrap_or_else(|| {
        shell::target_folder()
            .join("conformance")
            .join(args.gpu.name())
    }))?;
    let runner = (!args.summary).then(|| Runner::new(args)).transpose()?;
    let (mut selected, mut unsettled) = (0, 0);
    for suite in &args.suite {
        let list = must_pass(&args.deqp, suite)?;
        let cases = Vec::from_iter(list.split_whitespace().filter(|case| args.selects(case)));
        let folder = output.join(suite);
        let mut ledger = match args.resume || args.summary {
            true => Ledger::open(&folder)?,
            false => Ledger::create(&folder)?,
        };
        if let Some(runner) = &runner {
            let pending = ledger.unsettled(&cases);
            let mut left = pending.len();
            for cases in pending.chunks(args.cases_per_round()) {
                let logs = ledger.next_folder();
                let round = runner.run(suite, cases, &logs)?;
                for (case, result) in round.surprises() {
                    println!("{result}: {case} (see {})", logs.display());
                }
                ledger.add(round)?;
                left -= cases.len();
                println!("{suite}: {left} of {} cases left", pending.len());
            }
        }
        print!("{}", ledger.summary(&cases));
        ensure!(
            args.gpu == Contender::Llvmpipe || cases.is_empty() || ledger.gpu_worked(),
            "the GPU did no work in {suite}"
        );
        selected += cases.len();
        unsettled += ledger.unsettled(&cases).len();
    }
    ensure!(selected > 0, "no case is selected");
    ensure!(unsettled == 0, "{unsettled} cases failed or have not run");
    Ok(())
}
