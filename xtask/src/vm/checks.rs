//! What is checked in the guests. `russet vm` itself fails unless the module unloads with no bug in the kernel's log.

use std::fs::{self, File};
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};

use super::rig::Rig;
use crate::{build, cross, piglit, shell};

/// A small part of DART's, so that the programs must take turns in it.
const BUDGET_BYTES: u64 = 128 << 20;

pub fn graphics(rig: &Rig) -> Result<()> {
    let output = draw(rig, &mut rig.vm())?;
    rig.check_work(output)
}

/// The same, with the GPU passed through `russet egpu`.
pub fn dart(rig: &Rig) -> Result<()> {
    let server = rig.serve(BUDGET_BYTES)?;
    let output = draw(rig, rig.russet("vm --egpu").arg(&server.socket))?;
    drop(server);
    let stats = rig.stats()?;
    let bytes = |name: &str| stats[name].as_u64().unwrap_or(0);
    ensure!(
        stats["refusals"] == 0
            && stats["simulated"]["host_panics"] == 0
            && stats["simulated"]["mappings_left"] == 0
            && bytes("peak_bytes") <= BUDGET_BYTES
            && bytes("served_bytes") > BUDGET_BYTES,
        "{stats}"
    );
    rig.check_work(output)
}

fn draw(rig: &Rig, vm: &mut Command) -> Result<String> {
    let compute = build::beside_tests("--example", "compute")?;
    fs::write(
        rig.file("texture.shader_test"),
        include_str!("texture.shader_test"),
    )?;
    let piglit = Path::new("/").join(piglit::home());
    let output = rig.script(vm, include_str!("graphics.sh"), &[&compute, &piglit])?;
    check_compute(rig, &output)?;
    let zink = output.lines().find(|line| line.contains("renderer: zink"));
    rig.gpu.check_renderer(zink.unwrap_or_default())?;
    ensure!(output.contains(r#""result": "pass""#), "{output}");

    let words = format!("demo --gpu {} --size 320x160 -o host.png", rig.gpu.name());
    shell::run_quietly(&mut rig.russet(&words))?;
    ensure!(
        fs::read(rig.file("guest.png"))? == fs::read(rig.file("host.png"))?,
        "the guest's picture differs from the one drawn with no guest"
    );
    Ok(output)
}

fn check_compute(rig: &Rig, output: &str) -> Result<()> {
    let verdict = output.lines().find(|line| line.ends_with("words rightly"));
    rig.gpu.check_renderer(verdict.unwrap_or_default())
}

/// Processes that share the GPU, fault and are killed; failing allocations; random ioctls; a crash.
pub fn module(rig: &Rig) -> Result<()> {
    let tests = build::beside_tests("--test", "guest")?;
    let output = rig.script(
        &mut rig.vm(),
        r#""$2" --ignored --test-threads 1"#,
        &[&tests],
    )?;
    let stats = rig.stats()?;
    ensure!(
        output.contains("test result: ok")
            && stats["dispatches"].as_u64() > Some(0)
            && stats["faults"].as_u64() > Some(0),
        "{stats}\n{output}"
    );
    Ok(())
}

/// The host's own `russet selftest` passes on the module's node, and finds a planted defect.
pub fn selftest(rig: &Rig) -> Result<()> {
    let run = |options: &[&str], only| {
        let mut vm = rig.vm();
        vm.args(options).arg("--").arg(rig.program);
        shell::capture(vm.args(["selftest", "--yes", "--restart", "--only", only]))
    };
    let (succeeded, output) = run(&[], "")?;
    ensure!(succeeded && output.contains("Result: PASS"), "{output}");
    ensure!(rig.stats()?["renders"].as_u64() > Some(0), "{output}");
    let (succeeded, output) = run(&["--inject", "wrong-result"], "float/f")?;
    ensure!(
        !succeeded && output.contains("float/ffloor: DIFFERS"),
        "{output}"
    );
    Ok(())
}

/// A program of the host's gets its arguments, input and folder, and gives back both streams and its status.
pub fn command(rig: &Rig) -> Result<()> {
    const TEXT: &str = "it's $(not) `run`; *\n\"é\" \\";
    let script = r#"printf %s "$1"; cat > copy; ls /sys/class/net >&2; sleep 9999 & exit 42"#;
    let input: Vec<u8> = (0..1 << 20).map(|index| (index % 251) as u8).collect();
    fs::write(rig.file("input"), &input)?;
    let mut vm = rig.vm();
    vm.args(["--", "sh", "-c", script, "sh", TEXT])
        .stdin(File::open(rig.file("input"))?);
    let output = vm.output()?;
    ensure!(
        output.status.code() == Some(42)
            && output.stdout == TEXT.as_bytes()
            && String::from_utf8_lossy(&output.stderr)
                .lines()
                .filter(|line| !line.ends_with("once."))
                .eq(["lo"])
            && fs::read(rig.file("copy"))? == input,
        "{output:?}"
    );
    Ok(())
}

/// The compute test on Debian's kernel with pages of 16 KiB.
pub fn arm64(rig: &Rig) -> Result<()> {
    let mut cargo = cross::cargo()?;
    cargo.args(["--package", "russet-vulkan", "--example", "compute"]);
    fs::copy(
        build::executable(&mut cargo, "compute")?,
        rig.file("compute"),
    )?;
    let script = "busybox uname -r && ./compute";
    let (succeeded, output) = shell::capture(rig.vm().args(["--arm64", "--", "sh", "-c", script]))?;
    ensure!(succeeded && output.contains("-arm64-16k"), "{output}");
    check_compute(rig, &output)?;
    rig.check_work(output)
}
