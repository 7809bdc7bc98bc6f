//! WebGL 1 and 2 in both browsers. What reaches the screen must match what llvmpipe puts there.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::picture::{Picture, Pixel};
use super::{Rig, screen, source};
use crate::contender::Contender;
use crate::root;

/// Once it has drawn, the page shows a line of this colour above its two canvases.
const MARKER: Pixel = [255, 0, 255];
const SCENE_PX: [usize; 2] = [960, 400];

/// DevTools' requests are read from descriptor 3, and its answers written to descriptor 4. Their
/// folder is `$1`.
const CHROMIUM: &str = r#"
[ "$(id -u)" = 0 ] && root=--no-sandbox
cd "$1" && shift && mkfifo requests || exit
exec chromium $root --disable-quic --no-first-run --disable-background-networking --disable-component-update \
    --disable-sync --user-data-dir=/tmp/profile --enable-logging=stderr --disable-gpu-watchdog \
    --window-position=0,0 --window-size=1024,768 --remote-debugging-pipe --app="$0" "$@" 3<> requests 4> answers"#;

pub const FIREFOX: &str = r#"
mkdir /tmp/profile
printf 'user_pref("%s", %s);\n' webgl.sanitize-unmasked-renderer false devtools.console.stdout.content true \
    browser.aboutwelcome.enabled false termsofuse.bypassNotification true \
    datareporting.policy.dataSubmissionEnabled false browser.shell.checkDefaultBrowser false > /tmp/profile/user.js
exec firefox-esr --no-remote --profile /tmp/profile --width 1024 --height 768 "$0""#;

pub fn chromium(rig: &Rig) -> Result<()> {
    compare(rig, "chromium", |rig| {
        let folder = screen::folder()?;
        let path = folder.path().to_string_lossy();
        if rig.gpu == Contender::Llvmpipe {
            let options = [&path, "--use-angle=gles-egl", "--ignore-gpu-blocklist"];
            return scene(rig, CHROMIUM, &options, || Ok(()));
        }
        scene(rig, CHROMIUM, &[&path, "--use-angle=vulkan"], || {
            composites_on_gpu(rig, folder.path())
        })
    })
}

pub fn firefox(rig: &Rig) -> Result<()> {
    compare(rig, "firefox", |rig| scene(rig, FIREFOX, &[], || Ok(())))
}

/// Asks a running Chromium what `chrome://gpu` would show.
fn composites_on_gpu(rig: &Rig, folder: &Path) -> Result<()> {
    let mut requests = File::options()
        .read(true)
        .write(true)
        .open(folder.join("requests"))?;
    requests.write_all(b"{\"id\":1,\"method\":\"SystemInfo.getInfo\"}\0")?;
    let answers = fs::read_to_string(folder.join("answers"))?;
    let (answer, _) = answers
        .split_once('\0')
        .context("DevTools has not answered")?;
    let gpu = &serde_json::from_str::<serde_json::Value>(answer)?["result"]["gpu"];
    let (features, attributes) = (&gpu["featureStatus"], &gpu["auxAttributes"]);
    rig.gpu
        .check_renderer(&attributes["glRenderer"].to_string())?;
    ensure!(
        features["gpu_compositing"] == "enabled" && attributes["processCrashCount"] == 0,
        "Chromium does not composite on the GPU: {gpu}"
    );
    println!(
        "gpu_compositing: {}, rasterization: {}",
        features["gpu_compositing"], features["rasterization"]
    );
    Ok(())
}

fn compare(rig: &Rig, name: &str, draw: impl Fn(&Rig) -> Result<Picture>) -> Result<()> {
    let root = root::browsers()?;
    let rig = Rig {
        root: Some(&root),
        ..*rig
    };
    let ours = draw(&rig)?;
    ours.keep(name)?;
    let percent = ours.resembles(&draw(&Rig {
        gpu: Contender::Llvmpipe,
        ..rig
    })?)?;
    println!("{percent:.2}% of the pixels differ noticeably from llvmpipe's");
    Ok(())
}

/// The page's two canvases, once both are drawn.
pub fn canvases(screen: &Picture) -> Result<Picture> {
    let marker = screen.pixels.iter().position(|&pixel| pixel == MARKER);
    let picture = marker.and_then(|marker| screen.crop(marker + screen.width, SCENE_PX));
    let picture = picture.context("the page has not drawn")?;
    // The page is white, and nothing in the scene is.
    let blank = picture.count(|pixel| pixel == [255; 3]) > picture.pixels.len() / 100;
    ensure!(!blank, "a canvas is blank");
    Ok(picture)
}

/// `inspect` must be content too, while the scene is on the screen.
fn scene(
    rig: &Rig,
    script: &str,
    options: &[&str],
    inspect: impl Fn() -> Result<()>,
) -> Result<Picture> {
    let page = format!("file://{}", source("scene.html").display());
    let mut previous = Picture::default();
    let program = [&["sh", "-c", script, &page], options].concat();
    let (picture, outcome) = screen::watch(rig, &program, |screen| {
        let picture = canvases(screen)?;
        ensure!(
            std::mem::replace(&mut previous, picture.clone()) == picture,
            "the picture has not settled"
        );
        inspect().map(|()| picture)
    })?;
    for api in ["webgl", "webgl2"] {
        let line = outcome
            .output
            .lines()
            .find(|line| line.contains(&format!("{api} renderer:")));
        rig.gpu
            .check_renderer(line.with_context(|| format!("no {api}:\n{}", outcome.output))?)?;
    }
    Ok(picture)
}
