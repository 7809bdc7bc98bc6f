//! The Vulkan driver's tests in the graphics root, which has glslang and Khronos's validation layer.

use std::process::Stdio;

use anyhow::{Context, Result, ensure};

use crate::{root, shell};

const SECONDS: u32 = 1200;

pub fn run() -> Result<()> {
    // The unit tests' packages, so that what they built is used again.
    let built = shell::cargo()
        .args([
            "test",
            "--workspace",
            "--exclude",
            "xtask",
            "--test",
            "vulkan",
        ])
        .args(["--no-run", "--message-format=json-render-diagnostics"])
        .stderr(Stdio::inherit())
        .output()?;
    ensure!(built.status.success(), "the tests do not build");
    let program = serde_json::Deserializer::from_slice(&built.stdout)
        .into_iter::<serde_json::Value>()
        .flatten()
        .filter(|message| message["target"]["name"] == "vulkan")
        .find_map(|message| message["executable"].as_str().map(str::to_owned))
        .context("Cargo named no test program")?;
    let mut command = root::graphics()?.limited(SECONDS);
    shell::run(command.args([
        "env",
        "RUSSET_TEST_VALIDATION=1",
        &program,
        "--include-ignored",
        // It takes long, and does not use the layer.
        "--skip=a_hundred_thousand_pipelines",
    ]))
}
