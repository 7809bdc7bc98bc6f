//! Khronos's OpenGL ES tests (dEQP), from the user's own build, driven by `deqp-runner`.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::contender::Contender;
use crate::root::Root;
use crate::{build, shell};

const RUNNER_VERSION: &str = "0.24.0";
const MUST_PASS: &str = "external/openglcts/data/gl_cts/data/mustpass/gles/aosp_mustpass/main";
const SURFACE: [&str; 5] = [
    "--deqp-surface-type=pbuffer",
    "--deqp-surface-width=256",
    "--deqp-surface-height=256",
    "--deqp-gl-config-name=rgba8888d24s8ms0",
    "--deqp-visibility=hidden",
];

#[derive(clap::Args)]
pub struct Args {
    /// Your build folder of VK-GL-CTS, configured for the surfaceless target
    #[arg(long, value_name = "DIR")]
    deqp: PathBuf,
    #[arg(long, default_value = "m4")]
    gpu: Contender,
    #[arg(long, default_value = "gles2,gles3", value_delimiter = ',', value_parser = ["gles2", "gles3", "gles31"])]
    suite: Vec<String>,
    /// Run one test in N
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..))]
    one_in: u32,
    /// Which of those N shares to run, from 1; give each machine its own
    #[arg(long, value_name = "K", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..))]
    shard: u32,
    /// Run only the tests that match this regular expression
    #[arg(long, value_name = "REGEX")]
    only: Option<String>,
    /// Failures to expect: the failures.csv of an earlier run
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Tests to run at once [default: one for each core]
    #[arg(long)]
    jobs: Option<usize>,
    /// Where results and logs go [default: target/conformance/GPU]
    #[arg(long, value_name = "DIR")]
    output: Option<PathBuf>,
    #[command(flatten)]
    build: build::Args,
    /// Options for `russet run`
    #[arg(last = true)]
    options: Vec<String>,
}

pub fn run(args: &Args) -> Result<()> {
    ensure!(
        args.shard <= args.one_in,
        "--shard must be at most --one-in"
    );
    let deqp = args
        .deqp
        .canonicalize()
        .with_context(|| format!("cannot open {}", args.deqp.display()))?;
    let lists = source_folder(&deqp)?.join(MUST_PASS);
    let (root, russet, runner) = (Root::ensure()?, args.build.build()?, install_runner()?);
    let output = args.output.clone().unwrap_or_else(|| {
        shell::target_folder()
            .join("conformance")
            .join(args.gpu.name())
    });
    let (output, baseline) = (
        std::path::absolute(output)?,
        args.baseline
            .as_deref()
            .map(Path::canonicalize)
            .transpose()?,
    );
    fs::create_dir_all(&output)?;
    link_development_names(&root)?;
    let visible: Vec<&Path> = [&deqp, &lists, &runner, &output]
        .into_iter()
        .chain(&baseline)
        .map(PathBuf::as_path)
        .collect();
    let command = || {
        let mut command = root.command_with(&visible);
        command.args([
            "env",
            "EGL_PLATFORM=surfaceless",
            "MESA_SHADER_CACHE_DISABLE=true",
        ]);
        command
    };
    let renderer = args.gpu.run(
        command(),
        &russet,
        &args.options,
        &["eglinfo", "-B", "-p", "surfaceless"],
    )?;
    args.gpu.check_renderer(&renderer.output)?;

    let mut all_passed = true;
    for suite in &args.suite {
        let (binary, results) = (
            deqp.join(format!("modules/{suite}/deqp-{suite}")),
            output.join(suite),
        );
        ensure!(
            binary.exists(),
            "{} is missing; build the target deqp-{suite}",
            binary.display()
        );
        let path = |name: &str, path: &Path| format!("--{name}={}", path.display());
        let mut program = vec![
            runner.to_string_lossy().into_owned(),
            "run".into(),
            path("deqp", &binary),
            path("output", &results),
        ];
        program.push(path("caselist", &lists.join(format!("{suite}-main.txt"))));
        program.extend([
            format!("--fraction={}", args.one_in),
            format!("--fraction-start={}", args.shard),
        ]);
        program.extend(baseline.as_deref().map(|file| path("baseline", file)));
        program.extend(
            args.only
                .as_ref()
                .map(|pattern| format!("--include-tests={pattern}")),
        );
        program.extend(args.jobs.map(|jobs| format!("--jobs={jobs}")));
        let program: Vec<_> = program
            .iter()
            .map(String::as_str)
            .chain(["--"])
            .chain(SURFACE)
            .collect();
        _ = fs::remove_file(results.join("results.csv"));
        // The runner shows its own progress.
        let outcome =
            args.gpu
                .run_with(command(), &russet, &args.options, &program, |command| {
                    Ok((command.status()?.success(), String::new()))
                })?;
        print!(
            "{}",
            summary(
                &fs::read_to_string(results.join("results.csv"))
                    .context("deqp-runner wrote no results")?
            )
        );
        println!(
            "{suite} on {}: {}; the logs are in {}",
            args.gpu.name(),
            outcome.stats,
            results.display()
        );
        all_passed &= outcome.succeeded && args.gpu.check_work(&outcome).is_ok();
    }
    ensure!(all_passed, "there are failures, or the GPU complained");
    Ok(())
}

/// dEQP opens libraries by the names that only their development packages have.
fn link_development_names(root: &Root) -> Result<()> {
    let folder = root
        .path
        .join(format!("usr/lib/{}-linux-gnu", std::env::consts::ARCH));
    for (name, version) in [("libEGL.so", 1), ("libGLESv2.so", 2)] {
        if !folder.join(name).is_symlink() {
            std::os::unix::fs::symlink(format!("{name}.{version}"), folder.join(name))?;
        }
    }
    Ok(())
}

/// The source tree that a CMake build folder was configured from.
fn source_folder(build: &Path) -> Result<PathBuf> {
    let cache = fs::read_to_string(build.join("CMakeCache.txt"))
        .with_context(|| format!("{} is not a CMake build folder", build.display()))?;
    let source = cache
        .lines()
        .find_map(|line| line.strip_prefix("CMAKE_HOME_DIRECTORY:INTERNAL="));
    source
        .map(PathBuf::from)
        .context("CMakeCache.txt names no source folder")
}

fn install_runner() -> Result<PathBuf> {
    let prefix = shell::cache_folder()?.join(format!("deqp-runner-{RUNNER_VERSION}"));
    let runner = prefix.join("bin/deqp-runner");
    if !runner.exists() {
        let package = format!("deqp-runner@{RUNNER_VERSION}");
        shell::run(
            shell::cargo()
                .args([
                    "install",
                    "--locked",
                    "--bin",
                    "deqp-runner",
                    &package,
                    "--root",
                ])
                .arg(prefix),
        )?;
    }
    Ok(runner)
}

/// Counts each result in each group, such as `dEQP-GLES3.functional.texture`.
fn summary(results: &str) -> String {
    let mut groups: BTreeMap<String, BTreeMap<&str, usize>> = BTreeMap::new();
    for line in results.lines() {
        let [test, result, ..] = line.split(',').collect::<Vec<_>>()[..] else {
            continue;
        };
        for group in [
            test.split('.').take(3).collect::<Vec<_>>().join("."),
            "total".into(),
        ] {
            *groups.entry(group).or_default().entry(result).or_default() += 1;
        }
    }
    let row = |(group, counts): (String, BTreeMap<&str, usize>)| {
        let counts: Vec<_> = counts
            .iter()
            .map(|(result, count)| format!("{count} {result}"))
            .collect();
        format!("{group:<56} {}\n", counts.join(", "))
    };
    groups.into_iter().map(row).collect()
}
