//! A game and a browser. Each script starts its program, waits for it to settle, and copies the screen.

use super::case::Case;
use super::timing::Timer;
use crate::clients::{self, browsers, luanti};

/// Runs in the folder `$0`, which keeps the world `$1` from run to run, and measures for `$2`
/// seconds. Mesa's head-up display counts the frames.
pub const LUANTI: &str = r#"cd "$0" || exit
[ -d world ] || { cp -r "$1" world && printf 'fps_max%s = 1000\n' '' _unfocused >> world/luanti.conf; }
GALLIUM_HUD=stdout,fps GALLIUM_HUD_VISIBLE=false GALLIUM_HUD_PERIOD=0.5 stdbuf -oL /usr/games/luanti \
    --config world/luanti.conf --world world --go --info --logfile '' > rates 2> log &
until grep -qs 'The world is generated' log; do kill -0 $! && sleep 0.2 || exit; done
# The client has yet to receive the blocks, and to make their meshes.
sleep 10
settled=$(wc -l < rates)
sleep "$2"
tail -n "+$((settled + 1))" rates | awk '{ sum += $NF } END { print "FrameTime:", 1000 * NR / sum }'
grep -A1 'Using renderer' log
cp Xvfb_screen0 picture
kill $!
wait"#;

/// Runs the script `$1` on the page `$2`, in the folder `$0`.
const PAGE: &str = r#"cd "$0" && : > log || exit
sh -c "$1" "$2" >> log 2>&1 &
until grep -q FrameTime: log; do kill -0 $! && sleep 0.2 || break; done
cp Xvfb_screen0 picture
cat log
kill $!"#;

pub fn luanti(timer: &Timer) -> Case {
    let (folder, world) = (
        timer.scratch.path().to_string_lossy(),
        clients::source("luanti"),
    );
    let program = [
        "sh",
        "-c",
        LUANTI,
        &folder,
        &world.to_string_lossy(),
        &timer.seconds.to_string(),
    ];
    Case {
        check_screen: Some(|screen| screen.shows(&luanti::WORLD)),
        ..Case::new("luanti", &program)
    }
}

pub fn three_js(timer: &Timer) -> Case {
    let (folder, page) = (
        timer.scratch.path().to_string_lossy(),
        clients::source("scene.html"),
    );
    let page = format!("file://{}?seconds={}", page.display(), timer.seconds);
    Case {
        check_screen: Some(|screen| browsers::canvases(screen).map(drop)),
        ..Case::new(
            "three.js",
            &["sh", "-c", PAGE, &folder, browsers::FIREFOX, &page],
        )
    }
}
