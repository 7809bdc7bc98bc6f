//! Real programs on each virtual GPU. Each check covers the renderer's name, the pixels and the work done.

mod browsers;
mod screen;
mod window;

use std::path::Path;

use anyhow::{Result, ensure};

use crate::build;
use crate::contender::{Contender, Outcome};
use crate::root::{self, Root};

/// The scenes that have reference pixels; glmark2 calls the other six "Unknown".
const GLMARK2_SUCCESSES: usize = 27;
const SECONDS_EACH: u32 = 300;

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

struct Rig<'a> {
    root: &'a Root,
    russet: &'a Path,
    gpu: Contender,
}

type Check = fn(&Rig) -> Result<()>;

/// The browsers take long, so they run on the default chip alone.
const CHECKS: [(&str, Check, Option<Contender>); 8] = [
    ("glmark2", |rig| glmark2(rig, &[]).map(drop), None),
    ("partial-renders", partial_renders, None),
    ("crowded-tile", crowded_tile, Some(Contender::A18Pro)),
    ("vkcube", window::vkcube, None),
    ("es2gears", window::es2gears, None),
    ("no-fallback", no_fallback, None),
    ("chromium", browsers::chromium, Some(Contender::M4)),
    ("firefox", browsers::firefox, Some(Contender::M4)),
];

pub fn run(args: &Args) -> Result<()> {
    let (root, russet) = (root::graphics()?, args.build.build()?);
    let (mut passed, mut failed) = (0, 0);
    for &gpu in &args.gpu {
        for (name, check, _) in CHECKS.iter().filter(|(name, _, chip)| {
            name.contains(&args.only) && chip.is_none_or(|chip| chip == gpu)
        }) {
            let result = check(&Rig {
                root: &root,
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
    ensure!(failed == 0, "some clients failed");
    Ok(())
}

impl Rig<'_> {
    /// Runs a program on a display of its own.
    fn on_display(
        &self,
        server_options: &str,
        options: &[&str],
        program: &[&str],
    ) -> Result<Outcome> {
        let mut command = self.root.limited(SECONDS_EACH);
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
    let test = crate::shell::workspace().join("xtask/src/clients/crowded_tile.shader_test");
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
