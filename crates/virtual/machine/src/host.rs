//! Running the host's programs.

use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

pub fn run(command: &mut Command) -> Result<()> {
    let status = command
        .status()
        .with_context(|| format!("cannot start {}", command.get_program().display()))?;
    ensure!(
        status.success(),
        "{} ended with {status}",
        command.get_program().display()
    );
    Ok(())
}

/// Runs a program in silence. If it fails, the error holds what it wrote.
pub fn run_quietly(command: &mut Command) -> Result<()> {
    let (succeeded, output) = capture(command)?;
    ensure!(succeeded, "{}", output.trim());
    Ok(())
}

/// What a program wrote, standard output first, and whether it succeeded.
pub fn capture(command: &mut Command) -> Result<(bool, String)> {
    let output = command.stdin(Stdio::null()).output();
    let output =
        output.with_context(|| format!("cannot start {}", command.get_program().display()))?;
    Ok((
        output.status.success(),
        String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned(),
    ))
}

pub fn is_installed(program: &str) -> bool {
    std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default())
        .any(|folder| folder.join(program).is_file())
}

/// Installs Debian packages on the host.
pub fn install_packages(packages: &[&str]) -> Result<()> {
    ensure!(
        is_installed("apt-get"),
        "please install {}",
        packages.join(", ")
    );
    eprintln!("Installing {} with apt.", packages.join(", "));
    let is_root = capture(Command::new("id").arg("-u"))?.1.trim() == "0";
    let apt = || {
        let mut command = Command::new(if is_root { "env" } else { "sudo" });
        command.args(["DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]);
        command.stdout(std::io::stderr());
        command
    };
    // One unreachable source fails the update, yet the packages may come from another.
    _ = run(apt().arg("update"));
    run(apt()
        .args(["install", "--yes", "--no-install-recommends"])
        .args(packages))
}

pub fn ensure_bubblewrap() -> Result<()> {
    if is_installed("bwrap") {
        Ok(())
    } else {
        install_packages(&["bubblewrap"])
    }
}
