//! Real programs on each virtual GPU. Each check covers the renderer's name, the pixels and the work done.

pub mod browsers;
mod dump;
pub mod luanti;
pub mod picture;
pub mod screen;
mod vulkan;
mod weston;
mod window;
mod zink;

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};

use crate::contender::{Contender, Outcome};
use crate::root::{self, Root};
use crate::{build, shell};

/// The scenes that have reference pixels; glmark2 calls the other six "Unknown".
const GLMARK2_SUCCESSES: usize = 27;
const SECONDS_EACH: u32 = 600;

#[derive(clap::Args)]
pub struct Args {
    #[arg(long, default_value = "m4,a18pro,m1", value_delimiter = ',')]
    pub gpu: Vec<Contender>,
    /// Run only the checks whose name contains this
    #[arg(long, value_name = "TEXT", default_value = "")]
    pub only: String,
    #[command(flatten)]
    pub build: build::Args,
}

pub struct Rig<'a> {
    /// With none, programs are the host's own.
    root: Option<&'a Root>,
    russet: &'a Path,
    gpu: Contender,
}

type Check = fn(&Rig) -> Result<()>;

/// Takes minutes, so it runs only when it is named.
const BY_HAND: &str = "luanti";

/// Those that take long run on one chip alone.
const CHECKS: [(&str, Check, Option<Contender>); 17] = [
    ("glmark2", |rig| glmark2(rig, &[]).map(drop), None),
    ("partial-renders", partial_renders, None),
    ("crowded-tile", crowded_tile, Some(Contender::M4)),
    ("crowded-tile", crowded_tile, Some(Contender::A18Pro)),
    ("vkcube", window::vkcube, None),
    ("es2gears", window::es2gears, None),
    ("no-fallback", no_fallback, None),
    ("vulkaninfo", vulkan::vulkaninfo, Some(Contender::M4)),
    ("vkmark", vulkan::vkmark, Some(Contender::M4)),
    ("ggml", vulkan::ggml, Some(Contender::M4)),
    ("zink-in-root", zink::versions, Some(Contender::M4)),
    ("zink-on-host", zink::on_host, Some(Contender::M4)),
    ("weston", weston::weston, Some(Contender::M4)),
    (BY_HAND, luanti::luanti, Some(Contender::M4)),
    ("dump", dump::dump, Some(Contender::M1)),
    ("chromium", browsers::chromium, Some(Contender::M4)),
    ("firefox", browsers::firefox, Some(Contender::M4)),
];

pub fn run(args: &Args) -> Result<()> {
    let (root, russet) = (root::graphics()?, args.build.build()?);
    let (mut passed, mut failed) = (0, 0);
    for &gpu in &args.gpu {
        for (name, check, _) in CHECKS.iter().filter(|(name, _, chip)| {
            name.contains(&args.only)
                && (*name != BY_HAND || args.only == BY_HAND)
                && chip.is_none_or(|chip| chip == gpu)
        }) {
            let result = check(&Rig {
                root: Some(&root),
                russet: &russet,
                gpu,
            });
            println!(
                "{name} on {}: {}",
                gpu.name(),
                result
                    .as_ref()
                    .map_or_else(|error| format!("FAILED: {error:#}"), |()| "ok".into())
            );
            *if result.is_ok() {
                &mut passed
            } else {
                &mut failed
            } += 1;
        }
    }
    println!("clients: {passed} passed, {failed} failed");
    ensure!(
        passed + failed > 0,
        "no check has such a name on these GPUs"
    );
    ensure!(failed == 0, "some clients failed");
    Ok(())
}

/// A file beside this one.
pub fn source(name: &str) -> PathBuf {
    shell::workspace().join("xtask/src/clients").join(name)
}

impl Rig<'_> {
    /// A command whose next argument is the program, which is killed if it runs for too long.
    fn command(&self) -> Command {
        self.root.map_or_else(
            || {
                let mut command = Command::new("timeout");
                command.args(["--signal=KILL", &SECONDS_EACH.to_string()]);
                command
            },
            |root| root.limited(SECONDS_EACH),
        )
    }

    fn headless(&self, program: &[&str]) -> Result<Outcome> {
        self.gpu.run(self.command(), self.russet, &[], program)
    }

    /// Runs a program on a display of its own.
    fn on_display(
        &self,
        server_options: &str,
        options: &[&str],
        program: &[&str],
    ) -> Result<Outcome> {
        let mut command = self.command();
        command.args([
            "xvfb-run",
            "--auto-servernum",
            &format!(
                "--server-args=-screen 0 {}x{}x24 {server_options}",
                screen::WIDTH_PX,
                screen::HEIGHT_PX
            ),
        ]);
        self.gpu.run(
            command,
            self.russet,
            &options
                .iter()
                .map(|&option| option.into())
                .collect::<Vec<_>>(),
            program,
        )
    }

    fn check(&self, outcome: &Outcome) -> Result<()> {
        self.gpu.check_renderer(&outcome.output)?;
        self.gpu.check_work(outcome)
    }
}

fn glmark2(rig: &Rig, options: &[&str]) -> Result<Outcome> {
    let outcome = rig.on_display("", options, &["glmark2-es2", "--validate"])?;
    rig.check(&outcome)?;
    let count = |verdict| {
        outcome
            .output
            .matches(&format!("Validation: {verdict}"))
            .count()
    };
    ensure!(
        outcome.succeeded && count("Success") == GLMARK2_SUCCESSES && count("Failure") == 0,
        "{}",
        outcome.output
    );
    Ok(outcome)
}

fn partial_renders(rig: &Rig) -> Result<()> {
    let outcome = glmark2(rig, &["--vertex-buffer", "65536"])?;
    ensure!(
        outcome.stats["partial_renders"].as_u64() > Some(0),
        "no partial render ran: {}",
        outcome.stats
    );
    Ok(())
}

/// The same pixels whether the kernel grows the vertex buffer or refuses to.
fn crowded_tile(rig: &Rig) -> Result<()> {
    let runner = format!("/{}/bin/shader_runner", crate::piglit::home());
    let test = source("crowded_tile.shader_test");
    let program = [
        "env",
        "PIGLIT_PLATFORM=surfaceless_egl",
        "EGL_PLATFORM=surfaceless",
        &runner,
        &test.to_string_lossy(),
        "-auto",
        "-fbo",
    ];
    // The size that a buffer starts with, so that the first run can pass only by growing.
    for (options, is_partial) in [(&[][..], false), (&["--vertex-buffer", "4194304"], true)] {
        let outcome = rig.on_display("", options, &program)?;
        rig.gpu.check_work(&outcome)?;
        let partial_renders = outcome.stats["partial_renders"].as_u64();
        ensure!(
            outcome.output.contains(r#""result": "pass""#)
                && (partial_renders > Some(0)) == is_partial,
            "{}\n{}",
            outcome.stats,
            outcome.output
        );
    }
    Ok(())
}

/// With the Vulkan driver gone, Zink cannot start, and the program must fail.
fn no_fallback(rig: &Rig) -> Result<()> {
    let program = [
        "env",
        "VK_DRIVER_FILES=/none.json",
        "VK_ICD_FILENAMES=/none.json",
        "glmark2-es2",
        "--validate",
    ];
    let outcome = rig.on_display("", &[], &program)?;
    ensure!(
        !outcome.succeeded && !outcome.output.contains("llvmpipe"),
        "{}",
        outcome.output
    );
    Ok(())
}
