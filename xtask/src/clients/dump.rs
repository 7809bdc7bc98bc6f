//! `russet dump` on a capture of stock Mesa whose names are markup, and its page in Chromium.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::{Rig, SECONDS_EACH};
use crate::contender::stats_folder;
use crate::{root, shell};

const PROCESS: &str = "<img src=x>&lt;";
const FILE: &str = r#""><marquee onstart='x'>.capture"#;
const ARGUMENT: &str = "</title></dd></style><script>document.write('<iframe>')</script><!--";

/// Says what the browser has made of the page.
const PROBE: &str = r#"<script id="probe">
onload = () => {
  const texts = selector => [...document.querySelectorAll(selector)].map(element => element.textContent);
  const images = [...document.images];
  const found = {
    title: document.title,
    heading: texts("h1")[0],
    facts: texts("dd").join("\n"),
    submission: texts("h2")[0],
    intruders: texts("script:not(#probe), iframe, marquee, :not(figure div) > img").length,
    widths: images.map(image => image.naturalWidth),
    deadLinks: [...document.links].filter(link => !document.getElementById(link.hash.slice(1))).length,
    fetches: performance.getEntriesByType("resource").length,
    traces: texts("summary").filter(text => text.startsWith("trace")).length,
  };
  // Escapes that survive being written out as HTML.
  const json = JSON.stringify(found).replace(/[<>&]/g, letter => "\\u00" + letter.charCodeAt().toString(16));
  document.body.innerHTML = `<pre>found ${json}</pre>`;
};
</script>"#;

const CHROMIUM: &str = r#"
[ "$(id -u)" = 0 ] && root=--no-sandbox
exec chromium $root --headless --disable-gpu --disable-background-networking --user-data-dir=/tmp/profile --dump-dom "$0""#;

pub fn dump(rig: &Rig) -> Result<()> {
    let folder = tempfile::tempdir_in(stats_folder()?)?;
    let [program, capture, page] =
        [PROCESS, FILE, "page.html"].map(|name| folder.path().join(name));
    std::os::unix::fs::symlink("/usr/bin/glmark2-es2", &program)?;
    let [program, capture_name] = [&program, &capture].map(|path| path.to_string_lossy());
    let script = r#"exec "$1" --validate -b texture"#;
    let arguments = ["sh", "-c", script, ARGUMENT, &program];
    let outcome = rig.on_display("", &["--capture", &capture_name], &arguments)?;
    rig.check(&outcome)?;

    let dump = |options: &[&str]| -> Result<Vec<u8>> {
        let output = std::process::Command::new(rig.russet)
            .arg("dump")
            .arg(&capture)
            .args(options)
            .output()?;
        ensure!(
            output.status.success(),
            "{}",
            String::from_utf8_lossy(&output.stderr)
        );
        Ok(output.stdout)
    };
    let profile: Value = serde_json::from_slice(&dump(&["--profile", "--json"])?)?;
    let (profiled, counted) = (
        instructions(&profile["submissions"]),
        &outcome.stats["instructions"],
    );
    ensure!(
        profiled == *counted,
        "the profile has {profiled} instructions, and the run had {counted}"
    );

    // Without its policy, only escaping keeps the page safe.
    let html = String::from_utf8(dump(&["--html", "--pixel", "400,300"])?)?;
    let lines = html
        .lines()
        .filter(|line| !line.contains("Content-Security-Policy"));
    std::fs::write(&page, lines.chain([PROBE]).collect::<Vec<_>>().join("\n"))?;
    let found = browse(&page)?;
    let has = |name: &str, text| {
        found[name]
            .as_str()
            .is_some_and(|found| found.contains(text))
    };
    let widths = found["widths"].as_array().context("no images")?;
    ensure!(
        found["title"] == FILE
            && found["heading"] == FILE
            && has("facts", ARGUMENT)
            && has("submission", PROCESS)
            && ["intruders", "deadLinks", "fetches"]
                .iter()
                .all(|name| found[name] == 0)
            && widths.contains(&json!(800))
            && !widths.contains(&json!(0))
            && found["traces"].as_u64() > Some(0),
        "Chromium found {found}"
    );
    Ok(())
}

/// The sum of the totals of all profiles among these nodes.
fn instructions(nodes: &Value) -> u64 {
    let of_node = |node: &Value| {
        let total = node["rows"]
            .as_array()
            .and_then(|rows| rows.last()?["instructions"].as_u64());
        total.unwrap_or(0) + instructions(&node["children"])
    };
    nodes.as_array().into_iter().flatten().map(of_node).sum()
}

fn browse(page: &Path) -> Result<Value> {
    let mut command = root::browsers()?.limited(SECONDS_EACH);
    let (_, output) = shell::capture(command.args(["sh", "-c", CHROMIUM]).arg(page))?;
    let found = output
        .split_once(r#"<body><pre>found "#)
        .and_then(|(_, rest)| rest.split_once("</pre>"));
    let (found, _) = found.with_context(|| format!("the probe did not run:\n{output:.2000}"))?;
    Ok(serde_json::from_str(found)?)
}
