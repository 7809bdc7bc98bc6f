//! The Vulkan programs of `crates/programs/workloads`.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::case::{Case, Figure};
use super::timing::Timer;
use crate::root::Root;
use crate::{build, shell};

const PACKAGE: &str = "russet-workloads";

pub struct Workloads {
    program: PathBuf,
    shaders: PathBuf,
    seconds: f32,
}

pub fn glslang(root: &Root, source: &Path, output: &Path) -> Result<()> {
    let options = ["glslang", "-V", "--target-env", "vulkan1.1", "-o"];
    shell::run_quietly(root.command().args(options).args([output, source]))
}

impl Workloads {
    pub fn build(timer: &Timer) -> Result<Self> {
        let mut cargo = shell::cargo();
        let program =
            build::executable(cargo.args(["build", "--release", "-p", PACKAGE]), PACKAGE)?;
        let shaders = shell::target_folder().join("workloads");
        fs::create_dir_all(&shaders)?;
        for shader in fs::read_dir(shell::workspace().join("crates/programs/workloads/shaders"))? {
            let shader = shader?;
            let output = shaders.join(shader.file_name()).with_added_extension("spv");
            glslang(&timer.root, &shader.path(), &output)?;
        }
        Ok(Self {
            program,
            shaders,
            seconds: timer.seconds,
        })
    }

    pub fn case(&self, name: &str) -> Case {
        let [program, shaders] = [&self.program, &self.shaders].map(|path| path.to_string_lossy());
        Case {
            unchecked: Some("unchecked"),
            ..Case::new(name, &[&program, name, &shaders, &self.seconds.to_string()])
        }
    }

    /// Creates the pipelines of the modules in a folder, with no cache on disk.
    pub fn pipelines(&self, name: &str, modules: &Path) -> Case {
        let [program, modules] = [&self.program, modules].map(|path| path.to_string_lossy());
        let words = [
            "env",
            "MESA_SHADER_CACHE_DISABLE=true",
            &program,
            "pipelines",
            &modules,
            "0",
        ];
        Case {
            figure: Figure::CompileTime,
            ..Case::new(name, &words)
        }
    }
}
