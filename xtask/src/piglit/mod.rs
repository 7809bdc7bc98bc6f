//! piglit's GLSL shader tests. A test counts if llvmpipe passes it and it needs no missing extension.

mod runner;

pub use runner::{home, program_for};

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};

use crate::contender::Contender;
use crate::root::{self, Root};
use crate::{build, shell};
use runner::{Runner, Verdict};

const SUITES: [&str; 5] = [
    "glsl-1.10",
    "glsl-1.20",
    "glsl-1.30",
    "glsl-es-1.00",
    "glsl-es-3.00",
];

#[derive(clap::Args)]
pub struct Args {
    #[arg(long, default_value = "m4")]
    pub gpu: Contender,
    /// Run about one test in N
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u64).range(1..))]
    pub one_in: u64,
    /// Picks the sample
    #[arg(long, default_value_t = 1)]
    pub seed: u64,
    /// Run only the tests whose path contains one of these
    #[arg(long, value_name = "TEXT")]
    pub only: Vec<String>,
    /// Tests to run at once [default: one for each core]
    #[arg(long)]
    pub jobs: Option<usize>,
    #[command(flatten)]
    pub build: build::Args,
    /// Options for `russet run`
    #[arg(last = true)]
    pub options: Vec<String>,
}

pub fn run(args: &Args) -> Result<()> {
    let (root, russet) = (root::graphics()?, args.build.build()?);
    let jobs = args
        .jobs
        .unwrap_or_else(|| std::thread::available_parallelism().map_or(1, usize::from));
    let runner = |contender| Runner {
        root: &root,
        russet: &russet,
        contender,
        options: &args.options,
        jobs,
    };

    let mut tests = sample(&root, args.one_in, args.seed)?;
    tests.retain(|test| args.only.is_empty() || args.only.iter().any(|text| test.contains(text)));
    let baseline = baseline(&runner(Contender::Llvmpipe), &tests)?;
    tests.retain(|test| baseline[test]);
    ensure!(
        !tests.is_empty(),
        "no test is selected that llvmpipe passes"
    );
    report(args.gpu, &runner(args.gpu).run(&tests)?)
}

/// About one test in `one_in`, by its path within [`home`].
pub fn sample(root: &Root, one_in: u64, seed: u64) -> Result<Vec<String>> {
    let mut tests = Vec::new();
    for folder in ["tests", "generated_tests"] {
        for suite in SUITES {
            find_tests(
                &runner::home_on_host(root),
                &format!("{folder}/spec/{suite}"),
                &mut tests,
            )?;
        }
    }
    tests.sort();
    tests.retain(|test| sample_key(test, seed).is_multiple_of(one_in));
    Ok(tests)
}

fn find_tests(home: &Path, folder: &str, tests: &mut Vec<String>) -> Result<()> {
    for entry in home.join(folder).read_dir().into_iter().flatten() {
        let path = format!("{folder}/{}", entry?.file_name().to_string_lossy());
        if path.ends_with(".shader_test") {
            tests.push(path)
        } else {
            find_tests(home, &path, tests)?
        }
    }
    Ok(())
}

/// FNV-1a, which unlike the standard library's hash gives the same sample for ever.
pub fn sample_key(test: &str, seed: u64) -> u64 {
    let bytes = seed.to_le_bytes().into_iter().chain(test.bytes());
    bytes.fold(0xcbf2_9ce4_8422_2325, |hash: u64, byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
    }) >> 24
}

/// Whether llvmpipe passes each test. The answers are kept with the root that gave them.
fn baseline(llvmpipe: &Runner, tests: &[String]) -> Result<BTreeMap<String, bool>> {
    let path = llvmpipe.root.path.join("llvmpipe-piglit.json");
    let mut known: BTreeMap<String, bool> = fs::read(&path)
        .ok()
        .and_then(|text| serde_json::from_slice(&text).ok())
        .unwrap_or_default();
    let unknown: Vec<_> = tests
        .iter()
        .filter(|test| !known.contains_key(*test))
        .cloned()
        .collect();
    if !unknown.is_empty() {
        known.extend(
            llvmpipe
                .run(&unknown)?
                .into_iter()
                .map(|(test, verdict)| (test, verdict == Verdict::Pass)),
        );
        let file = tempfile::NamedTempFile::new_in(&llvmpipe.root.path)?;
        fs::write(&file, serde_json::to_vec(&known)?)?;
        file.persist(path)?;
    }
    Ok(known)
}

/// Fails on any difference from the list of expected failures, a new pass included.
fn report(gpu: Contender, verdicts: &BTreeMap<String, Verdict>) -> Result<()> {
    let list = format!(
        "xtask/expectations/piglit-{}.txt",
        if gpu == Contender::M1 { "m1" } else { "apple9" }
    );
    let expected = fs::read_to_string(shell::workspace().join(&list))?;
    let expected: Vec<_> = expected.lines().map(str::trim).collect();
    let logs = shell::target_folder().join("piglit").join(gpu.name());
    fs::create_dir_all(&logs)?;
    let (mut passed, mut failed, mut skipped, mut surprises) = (0, 0, 0, 0);
    for (test, verdict) in verdicts {
        let (is_expected, log) = (
            expected.contains(&test.as_str()),
            logs.join(test.replace('/', "@") + ".log"),
        );
        _ = fs::remove_file(&log);
        match verdict {
            Verdict::MissingExtension => skipped += 1,
            Verdict::Pass => passed += 1,
            Verdict::Fail(output) => {
                failed += 1;
                fs::write(log, output)?;
            }
        }
        let may_vary = expected.contains(&format!("? {test}").as_str());
        if !may_vary && is_expected != matches!(verdict, Verdict::Fail(_)) {
            surprises += 1;
            println!(
                "{} {test}",
                if is_expected {
                    "no longer fails:"
                } else {
                    "fails:"
                }
            );
        }
    }
    let rate = 100.0 * f64::from(passed) / f64::from((passed + failed).max(1));
    println!(
        "piglit on {}: {passed} of {} pass ({rate:.2}%); {skipped} need a missing extension",
        gpu.name(),
        passed + failed
    );
    ensure!(
        surprises == 0,
        "{surprises} results differ from {list}; the logs are in {}",
        logs.display()
    );
    Ok(())
}
