//! Runs shader tests, many to a process. A test that does not plainly pass is run again alone.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use anyhow::Result;

use crate::contender::{Contender, Outcome};
use crate::root::Root;

const TESTS_PER_PROCESS: usize = 40;
const SECONDS_PER_PROCESS: u32 = 120;

#[derive(PartialEq, Eq)]
pub enum Verdict {
    Pass,
    MissingExtension,
    /// With the test's output. A skip for a missing version is a failure.
    Fail(String),
}

pub struct Runner<'a> {
    pub root: &'a Root,
    pub russet: &'a Path,
    pub contender: Contender,
    pub options: &'a [String],
    pub jobs: usize,
}

pub fn home() -> String {
    format!("usr/lib/{}-linux-gnu/piglit", std::env::consts::ARCH)
}

pub fn home_on_host(root: &Root) -> PathBuf {
    root.path.join(home())
}

impl Runner<'_> {
    pub fn run(&self, tests: &[String]) -> Result<BTreeMap<String, Verdict>> {
        self.contender
            .check_renderer(&self.start(&["eglinfo", "-B", "-p", "surfaceless"])?.output)?;
        let mut by_program: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for test in tests {
            by_program
                .entry(program_for(&std::fs::read(
                    home_on_host(self.root).join(test),
                )?))
                .or_default()
                .push(test.as_str());
        }
        let batches = by_program.iter().flat_map(|(&program, tests)| {
            tests
                .chunks(TESTS_PER_PROCESS)
                .map(move |batch| (program, batch))
        });
        let batches = Mutex::new(batches);
        let next = || batches.lock().ok()?.next();
        let work = || -> Result<Vec<_>> {
            std::iter::from_fn(next)
                .map(|(program, batch)| self.run_batch(program, batch))
                .collect()
        };
        std::thread::scope(|scope| {
            let workers: Vec<_> = (0..self.jobs.max(1)).map(|_| scope.spawn(work)).collect();
            let done = workers
                .into_iter()
                .map(|worker| worker.join().expect("workers do not panic"));
            Ok(done
                .collect::<Result<Vec<_>>>()?
                .into_iter()
                .flatten()
                .flatten()
                .collect())
        })
    }

    fn run_batch(&self, program: &str, batch: &[&str]) -> Result<Vec<(String, Verdict)>> {
        let outcome =
            self.start(&[&[program], batch, &["-auto", "-fbo", "-report-subtests"]].concat())?;
        let clean = self.contender.check_work(&outcome).is_ok();
        let mut results = outcome
            .output
            .lines()
            .filter(|line| line.starts_with(r#"PIGLIT: {"subtest""#));
        let verdict = |&test: &&str| {
            let name = Path::new(test)
                .file_stem()
                .unwrap_or_default()
                .to_string_lossy();
            let passed = results
                .next()
                .is_some_and(|line| line.contains(&format!(r#""{name}" : "pass""#)));
            Ok((
                test.to_owned(),
                if passed && clean {
                    Verdict::Pass
                } else {
                    self.run_alone(program, test)?
                },
            ))
        };
        batch.iter().map(verdict).collect()
    }

    fn run_alone(&self, program: &str, test: &str) -> Result<Verdict> {
        let Outcome { output, stats, .. } = self.start(&[program, test, "-auto", "-fbo"])?;
        let result = |result: &str| output.contains(&format!(r#"PIGLIT: {{"result": "{result}""#));
        // A test of the linker draws nothing, so only complaints count here.
        let complained = ["faults", "warnings"]
            .iter()
            .any(|name| stats[name].as_u64() > Some(0));
        Ok(match () {
            () if result("pass") && !complained => Verdict::Pass,
            () if result("skip") && output.contains("unsupported extension") => {
                Verdict::MissingExtension
            }
            () => Verdict::Fail(output),
        })
    }

    fn start(&self, program: &[&str]) -> Result<Outcome> {
        let (mut command, home) = (self.root.limited(SECONDS_PER_PROCESS), home());
        command.args([
            "env",
            &format!("--chdir=/{home}"),
            &format!("PATH=/usr/bin:/{home}/bin"),
            "MESA_SHADER_CACHE_DISABLE=true",
        ]);
        command.args([
            "PIGLIT_PLATFORM=surfaceless_egl",
            "EGL_PLATFORM=surfaceless",
        ]);
        self.contender
            .run(command, self.russet, self.options, program)
    }
}

/// The runner for the API that a test requires.
pub fn program_for(test: &[u8]) -> &'static str {
    let text = String::from_utf8_lossy(test);
    let requirements = text
        .split("[require]")
        .nth(1)
        .and_then(|rest| rest.split("\n[").next())
        .unwrap_or_default();
    let es_version = requirements
        .lines()
        .find_map(|line| line.strip_prefix("GL ES").or(line.strip_prefix("GLSL ES")));
    match es_version {
        Some(version) if version.contains('3') => "shader_runner_gles3",
        Some(_) => "shader_runner_gles2",
        None => "shader_runner",
    }
}
