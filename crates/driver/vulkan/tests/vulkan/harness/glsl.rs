//! Compiles the GLSL that tests write, with Khronos's glslang.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::process::Command;

use ash::vk::{self, ShaderStageFlags as Stage};

use super::Gpu;

const PRELUDE: &str = include_str!("../shaders/prelude.glsl");
/// glslang's own limit is below the device's.
const WIDER_LIMITS: &str = "MaxTransformFeedbackInterleavedComponents 4096";

fn glslang(folder: &Path, arguments: &[&str]) -> Result<String, String> {
    let ended = Command::new("glslang")
        .current_dir(folder)
        .args(arguments)
        .output();
    let ended = ended.expect("glslang is installed; `cargo xtask test vulkan` brings it");
    let log = String::from_utf8_lossy(&ended.stdout).into_owned();
    if ended.status.success() {
        Ok(log)
    } else {
        Err(log)
    }
}

/// glslang is slow to start, so its results are kept in the target folder.
fn compile(stage: Stage, source: &str) -> Vec<u32> {
    let (folder, mut hasher) = (Path::new(env!("CARGO_TARGET_TMPDIR")), DefaultHasher::new());
    (stage, PRELUDE, source).hash(&mut hasher);
    let kept = folder.join(format!("{:016x}.spv", hasher.finish()));
    if !kept.exists() {
        let work = tempfile::tempdir_in(folder).unwrap();
        let (work, name) = (
            work.path(),
            match stage {
                Stage::VERTEX => "test.vert",
                Stage::FRAGMENT => "test.frag",
                _ => "test.comp",
            },
        );
        fs::write(
            work.join("limits.conf"),
            glslang(work, &["-c"]).unwrap() + WIDER_LIMITS,
        )
        .unwrap();
        fs::write(work.join(name), format!("{PRELUDE}{source}")).unwrap();
        glslang(
            work,
            &[
                "--target-env",
                "vulkan1.3",
                "limits.conf",
                name,
                "-o",
                "test.spv",
            ],
        )
        .unwrap_or_else(|log| panic!("{log}{source}"));
        fs::rename(work.join("test.spv"), &kept).unwrap();
    }
    ash::util::read_spv(&mut File::open(kept).unwrap()).unwrap()
}

impl Gpu {
    /// A stage from GLSL, which follows `shaders/prelude.glsl`.
    pub fn glsl(&self, stage: Stage, source: &str) -> vk::PipelineShaderStageCreateInfo<'static> {
        self.stage(stage, &compile(stage, source))
    }
}
