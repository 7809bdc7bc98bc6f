//! An OpenGL program with one bad draw among many shrinks to that draw. It runs on Mesa's Asahi
//! driver, since ours keeps every store inside its buffer.

use std::fmt::Write;
use std::process::Command;

use anyhow::{Result, ensure};

use super::Rig;
use crate::contender::Contender;
use crate::shell;

const SIDE: u32 = 16;
const BAD_DRAW: u32 = 217;

const SHADERS: &str = "\
[require]
GL ES >= 3.1
GLSL ES >= 3.10

[vertex shader]
#version 310 es
in vec4 piglit_vertex;
void main() { gl_Position = piglit_vertex; }

[fragment shader]
#version 310 es
precision highp float;
layout(std430, binding = 0) buffer Marks { uint marks[]; };
uniform highp uint slot;
out vec4 colour;
void main() { marks[slot] = slot; colour = vec4(0.0, 1.0, 0.0, 1.0); }

[test]
ssbo 0 1024
";

/// Each draw is a square that marks a slot of a buffer. One slot lies far past the buffer's end.
fn script() -> Result<String> {
    let (mut script, size) = (SHADERS.to_owned(), 2.0 / SIDE as f32);
    for draw in 0..SIDE * SIDE {
        let slot = if draw == BAD_DRAW { 1 << 29 } else { draw };
        let [x, y] = [draw % SIDE, draw / SIDE].map(|place| place as f32 * size - 1.0);
        writeln!(
            script,
            "uniform uint slot {slot}\ndraw rect {x} {y} {size} {size}"
        )?;
    }
    Ok(script + "probe all rgba 0 1 0 1\n")
}

pub fn bad_store(rig: &Rig) -> Result<()> {
    let [test, capture, small] =
        ["bad.shader_test", "bad.capture", "bad.min.capture"].map(|name| rig.path(name));
    std::fs::write(&test, script()?)?;
    let runner = format!("/{}/bin/shader_runner_gles3", crate::piglit::home());
    let program = [
        "env",
        "PIGLIT_PLATFORM=surfaceless_egl",
        &runner,
        &test.to_string_lossy(),
        "-auto",
        "-fbo",
    ];
    let outcome = rig.record(Contender::M1, &capture, &["--driver=mesa-gl"], &program)?;
    ensure!(
        outcome.stats["faults"] == 1,
        "{}\n{}",
        outcome.stats,
        outcome.output
    );
    let report = rig.russet(&["minimise"], &capture)?;
    let size_bytes = small.metadata()?.len();
    ensure!(
        report.contains("1 draw of 256")
            && report.contains("writes unmapped address")
            && size_bytes < 1_000_000,
        "{report}"
    );
    let (_, replay) = shell::capture(Command::new(&rig.russet).arg("replay").arg(&small))?;
    ensure!(replay.contains("GPU fault, as recorded"), "{replay}");
    println!("minimise: 256 draws to 1, in {size_bytes} bytes");
    Ok(())
}
