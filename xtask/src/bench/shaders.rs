//! Folders of SPIR-V, in which each pipeline's fragment shader follows its vertex shader.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::applications::LUANTI;
use super::timing::Timer;
use super::workloads::glslang;
use crate::contender::Contender;
use crate::{clients, piglit, root, shell};

/// The sample that CI runs.
const PIGLIT_ONE_IN: u64 = 10;
const TESTS_PER_PROCESS: usize = 40;

/// A program whose shaders Zink is asked to write out, as it runs on our driver.
#[derive(Clone, Copy)]
pub enum Source {
    Glmark2,
    Luanti,
    Piglit,
}

impl Source {
    pub const ALL: [Self; 3] = [Self::Glmark2, Self::Luanti, Self::Piglit];

    pub fn name(self) -> &'static str {
        match self {
            Self::Glmark2 => "glmark2",
            Self::Luanti => "luanti",
            Self::Piglit => "piglit",
        }
    }

    /// Gives the folder, which is kept for later runs.
    pub fn collect(self, russet: &Path) -> Result<PathBuf> {
        let folder = shell::target_folder()
            .join("zink-shaders")
            .join(self.name());
        if folder.exists() {
            return Ok(folder);
        }
        let root = if matches!(self, Self::Luanti) {
            root::browsers()
        } else {
            root::graphics()
        }?;
        let (all, mut count) = (tempfile::tempdir_in(shell::target_folder())?, 0);
        for program in self.programs(&root)? {
            let scratch = tempfile::tempdir_in(shell::target_folder())?;
            let mut command = root.limited(600);
            command.args(["env", &format!("--chdir={}", scratch.path().display())]);
            command.args([
                "ZINK_DEBUG=spirv",
                "MESA_SHADER_CACHE_DISABLE=true",
                "PIGLIT_PLATFORM=surfaceless_egl",
            ]);
            command.args(["xvfb-run", "--auto-servernum"]);
            let program = Vec::from_iter(program.iter().map(String::as_str));
            Contender::M4.run(command, russet, &[], &program)?;
            let dumps = (0..).map(|number| scratch.path().join(format!("dump{number:02}.spv")));
            for dump in dumps.take_while(|dump| dump.exists()) {
                fs::rename(dump, all.path().join(format!("{count:05}.spv")))?;
                count += 1;
            }
        }
        ensure!(count > 0, "Zink wrote no shader of {}", self.name());
        fs::create_dir_all(&folder)?;
        fs::rename(all.keep(), &folder)?;
        Ok(folder)
    }

    fn programs(self, root: &root::Root) -> Result<Vec<Vec<String>>> {
        let words = |words: &[&str]| Vec::from_iter(words.iter().map(|&word| word.into()));
        Ok(match self {
            Self::Glmark2 => vec![words(&["glmark2-es2", "--validate"])],
            Self::Luanti => vec![words(&[
                "sh",
                "-c",
                LUANTI,
                ".",
                &clients::source("luanti").to_string_lossy(),
                "1",
            ])],
            Self::Piglit => {
                let (home, mut tests) = (piglit::home(), Vec::new());
                for test in piglit::sample(root, PIGLIT_ONE_IN, 1)? {
                    let runner = piglit::program_for(&fs::read(root.path.join(&home).join(&test))?);
                    tests.push((format!("/{home}/bin/{runner}"), format!("/{home}/{test}")));
                }
                tests.sort();
                let batches = tests
                    .chunk_by(|a, b| a.0 == b.0)
                    .flat_map(|tests| tests.chunks(TESTS_PER_PROCESS));
                let program = |batch: &[(String, String)]| {
                    let tests = Vec::from_iter(batch.iter().map(|(_, test)| test.as_str()));
                    words(&[&[batch[0].0.as_str()], &tests[..], &["-auto", "-fbo"]].concat())
                };
                batches.map(program).collect()
            }
        })
    }
}

const VERTEX: &str = "#version 450
layout(location = 0) in vec4 corner;
layout(location = 0) out vec4 place;
void main() { gl_Position = place = corner; }";

const FRAGMENT_START: &str = "#version 450
layout(binding = 0) uniform sampler2D image;
layout(binding = 1) uniform Constants { vec4 factors[64]; };
layout(location = 0) in vec4 place;
layout(location = 0) out vec4 colour;
void main() {
    vec4 a = place, b = place.wzyx;";

/// Each is given a number in place of `N`.
const STEPS: [&str; 5] = [
    "a = a * factors[N % 64] + b.yzwx;",
    "b = mix(b, texture(image, a.xy + N.0), a.z);",
    "if (a.x > b.y + N.0) { b = normalize(a + b); } else { a.zw = sin(b.xy); }",
    "a = max(a - b * N.5, dot(a, b));",
    "for (int i = 0; i < int(a.w); i++) { b += a / float(i + N); }",
];

/// Gives a folder with one pipeline, whose fragment shader has this many steps.
pub fn generate(steps: usize, timer: &Timer) -> Result<PathBuf> {
    let folder = timer.scratch.path().join(format!("steps-{steps}"));
    fs::create_dir_all(&folder)?;
    let body: String = (0..steps)
        .map(|step| STEPS[step % STEPS.len()].replace('N', &step.to_string()) + "\n")
        .collect();
    let fragment = format!("{FRAGMENT_START}\n{body}colour = a + b; }}");
    for (name, text) in [("0.vert", VERTEX), ("1.frag", &fragment)] {
        let source = timer.scratch.path().join(name);
        fs::write(&source, text)?;
        glslang(
            &timer.root,
            &source,
            &folder.join(name).with_extension("spv"),
        )?;
    }
    Ok(folder)
}
