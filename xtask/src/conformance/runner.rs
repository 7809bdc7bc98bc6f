//! Runs a list of dEQP cases under `deqp-runner`, in the test root.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::Args;
use super::ledger::Round;
use crate::root::{self, Root};
use crate::shell;

const RUNNER_VERSION: &str = "0.24.0";
const MUST_PASS: &str = "external/openglcts/data/gl_cts/data/mustpass/gles/aosp_mustpass/main";
pub const DEQP_OPTIONS: [&str; 6] = [
    "--deqp-surface-type=pbuffer",
    "--deqp-surface-width=256",
    "--deqp-surface-height=256",
    "--deqp-gl-config-name=rgba8888d24s8ms0",
    "--deqp-visibility=hidden",
    "--deqp-log-images=disable",
];

pub struct Runner<'a> {
    args: &'a Args,
    root: Root,
    russet: PathBuf,
    deqp_runner: PathBuf,
    deqp: PathBuf,
    baseline: Option<PathBuf>,
    /// For `russet run`.
    options: Vec<String>,
}

impl<'a> Runner<'a> {
    /// Builds and installs what is needed, and checks that the right renderer answers.
    pub fn new(args: &'a Args) -> Result<Self> {
        let open = |path: &Path| {
            path.canonicalize()
                .with_context(|| format!("cannot open {}", path.display()))
        };
        let runner = Self {
            args,
            deqp: open(&args.deqp)?,
            baseline: args.baseline.as_deref().map(open).transpose()?,
            root: root::graphics()?,
            russet: args.build.build()?,
            deqp_runner: install_runner()?,
            // So a case that makes the model complain counts as a crash, whatever it drew.
            options: [&["--abort-on-fault".into()], &args.options[..]].concat(),
        };
        let renderer = args.gpu.run(
            runner.command(&[]),
            &runner.russet,
            &runner.options,
            &["eglinfo", "-B", "-p", "surfaceless"],
        )?;
        args.gpu.check_renderer(&renderer.output)?;
        Ok(runner)
    }

    fn command(&self, visible: &[&Path]) -> Command {
        let mut command = self.root.command_with(visible);
        command.args([
            "env",
            "EGL_PLATFORM=surfaceless",
            "MESA_SHADER_CACHE_DISABLE=true",
        ]);
        command
    }

    /// Runs `cases`, and leaves the logs of failures in `folder`.
    pub fn run(&self, suite: &str, cases: &[&str], folder: &Path) -> Result<Round> {
        let binary = self.deqp.join(format!("modules/{suite}/deqp-{suite}"));
        ensure!(
            binary.exists(),
            "{} is missing; build the target deqp-{suite}",
            binary.display()
        );
        _ = fs::remove_dir_all(folder);
        fs::create_dir_all(folder)?;
        let list = folder.join("cases.txt");
        fs::write(&list, cases.join("\n"))?;

        let path = |name: &str, path: &Path| format!("--{name}={}", path.display());
        let mut program = vec![
            self.deqp_runner.to_string_lossy().into_owned(),
            "run".into(),
            path("deqp", &binary),
            path("output", folder),
            path("caselist", &list),
            format!("--timeout={}", self.args.timeout),
        ];
        program.extend(self.baseline.as_deref().map(|file| path("baseline", file)));
        program.extend(self.args.jobs.map(|jobs| format!("--jobs={jobs}")));
        let program: Vec<_> = program
            .iter()
            .map(String::as_str)
            .chain(["--"])
            .chain(DEQP_OPTIONS)
            .collect();
        let mut visible = vec![&*self.deqp, &self.deqp_runner, folder];
        visible.extend(self.baseline.as_deref());
        let outcome = self.args.gpu.run(
            self.command(&visible),
            &self.russet,
            &self.options,
            &program,
        )?;
        let results = fs::read_to_string(folder.join("results.csv"))
            .with_context(|| format!("deqp-runner wrote no results:\n{}", outcome.output))?;
        Ok(Round::new(&results, &outcome.stats))
    }
}

/// A suite's must-pass list, from the source of the build in `deqp`.
pub fn must_pass(deqp: &Path, suite: &str) -> Result<String> {
    let list = source_folder(deqp)?.join(format!("{MUST_PASS}/{suite}-main.txt"));
    fs::read_to_string(&list).with_context(|| format!("cannot read {}", list.display()))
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
