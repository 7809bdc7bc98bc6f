//! Programs that use Vulkan itself.

use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::picture::Picture;
use super::screen::{self, FILE_NAME};
use super::{Rig, source};
use crate::contender::Contender;
use crate::shell;

/// vkmark's default list.
const VKMARK_SCENES: usize = 13;
const VKMARK_PX: [usize; 2] = [400, 300];
/// Six types of weights, each with one token and with many.
const GGML_CASES: usize = 12;

pub fn vulkaninfo(rig: &Rig) -> Result<()> {
    let outcome = rig.on_display("", &[], &["vulkaninfo", "--show-formats"])?;
    rig.gpu.check_renderer(&outcome.output)?;
    let version = outcome
        .output
        .lines()
        .find(|line| line.contains("apiVersion"));
    ensure!(
        outcome.succeeded
            && version.is_some_and(|line| line.contains("= 1.3."))
            && outcome.output.contains("FORMAT_B8G8R8A8_SRGB")
            && !["ERROR", "russet:"]
                .iter()
                .any(|word| outcome.output.contains(word)),
        "{}",
        outcome.output
    );
    Ok(())
}

/// Builds a C file in the root.
fn compile(rig: &Rig, source: &Path, output: &Path, options: &[&str]) -> Result<()> {
    let mut cc = rig.command();
    shell::run(
        cc.args(["cc", "-O2", "-o"])
            .args([output, source])
            .args(options),
    )
}

/// The program compares each result with the CPU's.
pub fn ggml(rig: &Rig) -> Result<()> {
    let folder = screen::folder()?;
    let (source, program) = (
        shell::workspace().join("docs/examples/ggml-layer.c"),
        folder.path().join("layer"),
    );
    compile(rig, &source, &program, &["-lggml", "-lggml-base", "-lm"])?;
    let outcome = rig.headless(&[&program.to_string_lossy()])?;
    rig.check(&outcome)?;
    ensure!(
        outcome.succeeded && outcome.output.matches(", ok\n").count() == GGML_CASES,
        "{}",
        outcome.output
    );
    Ok(())
}

/// Each scene, stopped at the same instant, must look as it does on lavapipe.
pub fn vkmark(rig: &Rig) -> Result<()> {
    let peer = vkmark_scenes(&Rig {
        gpu: Contender::Llvmpipe,
        ..*rig
    })?;
    let mut worst = 0f64;
    for (scene, (ours, peer)) in vkmark_scenes(rig)?.iter().zip(&peer).enumerate() {
        ours.keep(&format!("vkmark-{scene}"))?;
        ensure!(
            peer.count(|pixel| pixel != [0; 3]) > 1000,
            "scene {scene} is blank on llvmpipe"
        );
        worst = worst.max(
            ours.resembles(peer)
                .with_context(|| format!("scene {scene}"))?,
        );
    }
    println!("in the worst scene, {worst:.2}% of the pixels differ noticeably from llvmpipe's");
    Ok(())
}

fn vkmark_scenes(rig: &Rig) -> Result<Vec<Picture>> {
    let folder = screen::folder()?;
    let (clock, screen) = (
        folder.path().join("clock.so"),
        folder.path().join(FILE_NAME),
    );
    compile(
        rig,
        &source("vkmark_clock.c"),
        &clock,
        &["-shared", "-fPIC"],
    )?;
    let [width, height] = VKMARK_PX;
    let script = format!(
        r#"LD_PRELOAD="$0:$LD_PRELOAD" SCREEN=$1 exec vkmark --winsys xcb -p fifo -s {width}x{height}"#
    );
    let program = [
        "sh",
        "-c",
        &script,
        &clock.to_string_lossy(),
        &screen.to_string_lossy(),
    ];
    let outcome = rig.on_display(&screen::server_options(&folder), &[], &program)?;
    rig.check(&outcome)?;
    ensure!(
        outcome.succeeded && outcome.output.matches("FPS:").count() == VKMARK_SCENES,
        "{}",
        outcome.output
    );
    let scene = |number: usize| {
        let picture = Picture::read_xwd(&screen.with_extension(number.to_string()))?;
        picture
            .crop(0, VKMARK_PX)
            .context("the screen is too small")
    };
    (0..VKMARK_SCENES).map(scene).collect()
}
