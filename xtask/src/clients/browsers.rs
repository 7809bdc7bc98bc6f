//! WebGL 1 and 2 in both browsers. What reaches the screen must match what llvmpipe puts there.

use anyhow::{Context, Result, ensure};

use super::Rig;
use super::screen::{self, Pixel, WIDTH_PX};
use crate::contender::Contender;
use crate::root;
use crate::shell;

/// Once it has drawn, the page shows a line of this colour above its two canvases.
const MARKER: Pixel = [255, 0, 255];
const SCENE_PX: [usize; 2] = [960, 400];

/// The renderers differ at multisampled edges and in filtering, and nowhere else.
const NOTICEABLE_DIFFERENCE: u8 = 24;
const MOST_NOTICEABLE_SHARE: f64 = 0.01;

const CHROMIUM: &str = r#"
[ "$(id -u)" = 0 ] && root=--no-sandbox
exec chromium $root --disable-quic --no-first-run --disable-background-networking --disable-component-update \
    --disable-sync --user-data-dir=/tmp/profile --enable-logging=stderr --disable-gpu-watchdog \
    --window-position=0,0 --window-size=1024,768 --app="$0" "$@""#;

const FIREFOX: &str = r#"
mkdir /tmp/profile
printf 'user_pref("%s", %s);\n' webgl.sanitize-unmasked-renderer false devtools.console.stdout.content true \
    browser.aboutwelcome.enabled false termsofuse.bypassNotification true \
    datareporting.policy.dataSubmissionEnabled false browser.shell.checkDefaultBrowser false > /tmp/profile/user.js
exec firefox-esr --no-remote --profile /tmp/profile --width 1024 --height 768 "$0""#;

pub fn chromium(rig: &Rig) -> Result<()> {
    compare(
        rig,
        CHROMIUM,
        &["--use-angle=vulkan"],
        &["--use-angle=gles-egl", "--ignore-gpu-blocklist"],
    )
}

pub fn firefox(rig: &Rig) -> Result<()> {
    compare(rig, FIREFOX, &[], &[])
}

fn compare(rig: &Rig, script: &str, options: &[&str], llvmpipe_options: &[&str]) -> Result<()> {
    let root = root::browsers()?;
    let ours = scene(
        &Rig {
            root: &root,
            ..*rig
        },
        script,
        options,
    )?;
    let peer = scene(
        &Rig {
            root: &root,
            gpu: Contender::Llvmpipe,
            ..*rig
        },
        script,
        llvmpipe_options,
    )?;
    let differs = |(a, b): &(&Pixel, &Pixel)| {
        a.iter()
            .zip(*b)
            .any(|(a, b)| a.abs_diff(*b) > NOTICEABLE_DIFFERENCE)
    };
    let share = ours.iter().zip(&peer).filter(differs).count() as f64 / ours.len() as f64;
    println!(
        "{:.2}% of the pixels differ noticeably from llvmpipe's",
        100.0 * share
    );
    ensure!(share <= MOST_NOTICEABLE_SHARE, "the pictures differ");
    Ok(())
}

fn scene(rig: &Rig, script: &str, options: &[&str]) -> Result<Vec<Pixel>> {
    let page = format!(
        "file://{}/xtask/src/clients/scene.html",
        shell::workspace().display()
    );
    let mut previous = Vec::new();
    let (picture, outcome) = screen::watch(
        rig,
        &[&["sh", "-c", script, &page], options].concat(),
        |screen| {
            let picture = crop(screen).context("the page has not drawn")?;
            // The page is white, and nothing in the scene is.
            let blank =
                picture.iter().filter(|&&pixel| pixel == [255; 3]).count() > picture.len() / 100;
            ensure!(
                std::mem::replace(&mut previous, picture.clone()) == picture && !blank,
                "the picture has not settled"
            );
            Ok(picture)
        },
    )?;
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

fn crop(screen: &[Pixel]) -> Option<Vec<Pixel>> {
    let corner = screen.iter().position(|&pixel| pixel == MARKER)? + WIDTH_PX;
    let rows =
        (0..SCENE_PX[1]).map(|row| screen.get(corner + row * WIDTH_PX..)?.get(..SCENE_PX[0]));
    Some(rows.collect::<Option<Vec<_>>>()?.concat())
}
