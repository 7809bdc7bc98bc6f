//! Tests, which start often and draw little, timed from start to exit.

use std::fs;
use std::path::Path;

use anyhow::Result;

use super::case::{Case, Figure};
use super::timing::Timer;
use crate::{conformance, piglit, shell};

/// The share of dEQP-GLES3 that is timed.
const ONE_IN: u64 = 100;

/// Prints the renderer that a log names, and fails with the tests.
const DEQP: &str = r#"cd "$(dirname "$1")" && "$@" --deqp-log-filename=/tmp/log | tail -n 8
grep -m1 'sessionInfo renderer' /tmp/log && ! grep -q 'StatusCode="Fail"' /tmp/log"#;

pub fn cases(deqp: Option<&Path>, timer: &Timer) -> Result<Vec<Case>> {
    let mut cases = vec![triangle(timer)?];
    cases.extend(deqp.map(|deqp| sample(deqp, timer)).transpose()?);
    Ok(cases)
}

fn triangle(timer: &Timer) -> Result<Case> {
    let (source, program) = (
        shell::workspace().join("xtask/src/bench/triangle.c"),
        timer.scratch.path().join("triangle"),
    );
    let libraries = ["-lEGL", "-lGLESv2"];
    shell::run_quietly(
        timer
            .root
            .command()
            .args(["gcc", "-O2", "-o"])
            .args([&program, &source])
            .args(libraries),
    )?;
    Ok(test("triangle", &[&program.to_string_lossy()]))
}

fn sample(deqp: &Path, timer: &Timer) -> Result<Case> {
    let (all, list) = (
        conformance::must_pass(deqp, "gles3")?,
        timer.scratch.path().join("cases.txt"),
    );
    let cases = all
        .split_whitespace()
        .filter(|case| piglit::sample_key(case, 0).is_multiple_of(ONE_IN));
    fs::write(&list, Vec::from_iter(cases).join("\n"))?;
    let program = deqp.canonicalize()?.join("modules/gles3/deqp-gles3");
    let list = format!("--deqp-caselist-file={}", list.display());
    let words = ["sh", "-c", DEQP, "sh", &program.to_string_lossy(), &list];
    Ok(test(
        "gles3",
        &[&words[..], &conformance::DEQP_OPTIONS].concat(),
    ))
}

/// As in CI, shaders are compiled afresh.
fn test(name: &str, program: &[&str]) -> Case {
    let environment = [
        "env",
        "EGL_PLATFORM=surfaceless",
        "MESA_SHADER_CACHE_DISABLE=true",
    ];
    Case {
        figure: Figure::Elapsed,
        ..Case::new(name, &[&environment, program].concat())
    }
}
