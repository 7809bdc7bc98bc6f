//! The programs that are timed. Each prints its renderer's name and `FrameTime:` in milliseconds.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};

use super::Args;
use super::timing::Timer;
use crate::{build, shell};

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Suite {
    /// glmark2's scenes at 800x600, off screen
    Glmark2,
    /// A tiled matrix product, a reduction and the Mandelbrot set, in Vulkan
    Compute,
    /// 10,000 Vulkan draws, with another pipeline and descriptor set for each
    Draws,
}

pub struct Case {
    pub name: String,
    pub program: Vec<String>,
    /// What makes the program accept wrong results, if it checks them.
    pub unchecked: Option<&'static str>,
}

impl Suite {
    pub fn cases(self, args: &Args, timer: &Timer) -> Result<Vec<Case>> {
        match self {
            Self::Glmark2 => {
                let ours = shell::workspace().join("xtask/scenes.txt");
                glmark2(args.scenes.as_ref().unwrap_or(&ours), timer)
            }
            Self::Compute => workloads(&["matrix", "reduction", "mandelbrot"], timer),
            Self::Draws => workloads(&["draws"], timer),
        }
    }
}

fn glmark2(list: &Path, timer: &Timer) -> Result<Vec<Case>> {
    let scenes =
        fs::read_to_string(list).with_context(|| format!("cannot read {}", list.display()))?;
    let length = match timer.frames {
        Some(frames) => format!("duration={}:nframes={frames}", timer.limit_seconds()),
        None => format!("duration={}", timer.seconds),
    };
    let case = |scene: &str| {
        let words = "glmark2-es2 --off-screen --size 800x600 --benchmark".split(' ');
        Case {
            name: scene.into(),
            program: Vec::from_iter(words.map(String::from).chain([format!("{scene}:{length}")])),
            unchecked: None,
        }
    };
    let scenes = scenes.trim_start_matches('\u{feff}').lines().map(str::trim);
    Ok(scenes.filter(|line| !line.is_empty()).map(case).collect())
}

/// Builds `crates/programs/workloads` and its shaders.
fn workloads(names: &[&str], timer: &Timer) -> Result<Vec<Case>> {
    const PACKAGE: &str = "russet-workloads";
    let mut cargo = shell::cargo();
    let program = build::executable(cargo.args(["build", "--release", "-p", PACKAGE]), PACKAGE)?;
    let folder = shell::target_folder().join("workloads");
    fs::create_dir_all(&folder)?;
    for shader in fs::read_dir(shell::workspace().join("crates/programs/workloads/shaders"))? {
        let shader = shader?;
        let output = folder.join(shader.file_name()).with_added_extension("spv");
        let mut glslang = timer.root.command();
        shell::run_quietly(
            glslang
                .args(["glslang", "-V", "-o"])
                .args([output, shader.path()]),
        )?;
    }
    let case = |&name: &&str| Case {
        name: name.into(),
        program: vec![
            program.to_string_lossy().into(),
            name.into(),
            folder.to_string_lossy().into(),
            timer.seconds.to_string(),
        ],
        unchecked: Some("unchecked"),
    };
    Ok(names.iter().map(case).collect())
}
