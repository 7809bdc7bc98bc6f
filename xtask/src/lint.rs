//! Formatters and linters. The Python package's run with its tests, which have its environment.

use std::process::Command;

use anyhow::{Result, ensure};

use crate::shell;

/// Each linter with its options, and the files that it reads.
const OTHER_LANGUAGES: [(&str, &[&str], &[&str]); 2] = [
    ("shellcheck", &[], &["*.sh", ".ci/run"]),
    (
        "cppcheck",
        &[
            "--quiet",
            "--error-exitcode=1",
            "--enable=warning,portability",
            "-DCONFIG_DMA_OPS",
            "-Dfor_each_sg(...)=for(;;)",
            "-Dfor_each_pci_dev(...)=for(;;)",
        ],
        &["*.c", "*.cc"],
    ),
];

pub fn format() -> Result<()> {
    shell::run(shell::cargo().args(["fmt", "--all", "--check"]))?;
    // The kernel's build compiles these, not Cargo.
    let module = ["linux/gpu/src/main.rs", "linux/gpu/zerocopy_with_derive.rs"];
    shell::run(
        Command::new("rustfmt")
            .args(["--check", "--edition", "2021", "--style-edition", "2024"])
            .args(module)
            .current_dir(shell::workspace()),
    )
}

pub fn clippy() -> Result<()> {
    let scope = ["--locked", "--workspace", "--all-targets"];
    shell::run(
        shell::cargo()
            .arg("clippy")
            .args(scope)
            .args(["--", "-D", "warnings"]),
    )
}

pub fn other_languages() -> Result<()> {
    for (linter, options, patterns) in OTHER_LANGUAGES {
        if !shell::is_installed(linter) {
            shell::install_packages(&[linter])?;
        }
        let (listed, files) = shell::capture(
            Command::new("git")
                .arg("ls-files")
                .args(patterns)
                .current_dir(shell::workspace()),
        )?;
        ensure!(listed, "git cannot list the sources: {files}");
        shell::run(
            Command::new(linter)
                .args(options)
                .args(files.lines())
                .current_dir(shell::workspace()),
        )?;
    }
    Ok(())
}
