//! The sets of programs that are timed.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};

use super::case::Case;
use super::timing::Timer;
use super::workloads::Workloads;
use super::{Args, applications, shaders, tests};
use crate::root::{self, Root};
use crate::shell;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Suite {
    /// glmark2's scenes at 800x600, off screen
    Glmark2,
    /// Luanti, and a three.js scene in Firefox
    Applications,
    /// A tiled matrix product, a reduction and the Mandelbrot set, in Vulkan
    Compute,
    /// 10,000 Vulkan draws, with another pipeline and descriptor set for each
    Draws,
    /// Cold pipelines, of the SPIR-V that Zink makes for glmark2, Luanti and a sample of piglit
    Pipelines,
    /// Ten times the pixels, triangles, draws and shader code. The peer is the same GPU with a tenth
    Scale,
    /// A one-triangle test from start to exit, and with --deqp a sample of dEQP-GLES3
    Tests,
}

impl Suite {
    pub fn root(self, args: &Args) -> Result<Root> {
        let mut root = if self == Self::Applications {
            root::browsers()
        } else {
            root::graphics()
        }?;
        root.folders
            .extend(args.deqp.as_deref().map(fs::canonicalize).transpose()?);
        Ok(root)
    }

    pub fn cases(self, args: &Args, timer: &Timer) -> Result<Vec<Case>> {
        match self {
            Self::Glmark2 => {
                let case = |scene: &String| glmark2(scene, "800x600", timer);
                Ok(scenes(args.scenes.as_deref())?.iter().map(case).collect())
            }
            Self::Applications => Ok(vec![
                applications::luanti(timer),
                applications::three_js(timer),
            ]),
            Self::Compute => {
                let workloads = Workloads::build(timer)?;
                Ok(["matrix", "reduction", "mandelbrot"]
                    .map(|name| workloads.case(name))
                    .into())
            }
            Self::Draws => Ok(vec![Workloads::build(timer)?.case("draws")]),
            Self::Pipelines => {
                let workloads = Workloads::build(timer)?;
                let case = |source: shaders::Source| {
                    Ok(workloads.pipelines(source.name(), &source.collect(&timer.russet)?))
                };
                shaders::Source::ALL.into_iter().map(case).collect()
            }
            Self::Scale => scale(timer),
            Self::Tests => tests::cases(args.deqp.as_deref(), timer),
        }
    }
}

/// The lines of a list of glmark2's scenes, or of ours.
pub fn scenes(list: Option<&Path>) -> Result<Vec<String>> {
    let ours = shell::workspace().join("xtask/scenes.txt");
    let list = list.unwrap_or(&ours);
    let scenes =
        fs::read_to_string(list).with_context(|| format!("cannot read {}", list.display()))?;
    let scenes = scenes.trim_start_matches('\u{feff}').lines().map(str::trim);
    Ok(scenes
        .filter(|line| !line.is_empty())
        .map(String::from)
        .collect())
}

fn glmark2(scene: &str, size: &str, timer: &Timer) -> Case {
    let benchmark = match timer.frames {
        Some(frames) => format!(
            "{scene}:duration={}:nframes={frames}",
            timer.limit_seconds()
        ),
        None => format!("{scene}:duration={}", timer.seconds),
    };
    Case::new(
        scene,
        &[
            "glmark2-es2",
            "--off-screen",
            "--size",
            size,
            "--benchmark",
            &benchmark,
        ],
    )
}

fn scale(timer: &Timer) -> Result<Vec<Case>> {
    let workloads = Workloads::build(timer)?;
    let pixels = |size| glmark2("jellyfish", size, timer);
    // The side of a square with ten times the cells.
    let grid = |name: &str| {
        workloads
            .case(&format!("{name}:316"))
            .against(name, workloads.case(&format!("{name}:100")))
    };
    let code = |steps| anyhow::Ok(workloads.pipelines("code", &shaders::generate(steps, timer)?));
    Ok(vec![
        pixels("2530x1897").against("pixels", pixels("800x600")),
        grid("triangles"),
        grid("draws"),
        code(1000)?.against("code", code(100)?),
    ])
}
