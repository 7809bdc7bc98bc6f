//! `russet run` with programs that need no graphics.

use std::process::{Command, Output};

fn run(arguments: &[&str]) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_russet"));
    for name in ["DISPLAY", "WAYLAND_DISPLAY", "EGL_PLATFORM"] {
        command.env_remove(name);
    }
    command.arg("run").args(arguments).output().unwrap()
}

#[test]
fn the_status_is_the_programs() {
    for (script, status) in [("true", 0), ("exit 7", 7), ("kill -KILL $$", 137)] {
        assert_eq!(run(&["--", "sh", "-c", script]).status.code(), Some(status));
    }
    assert_eq!(run(&["--", "/no/such/program"]).status.code(), Some(127));
}

#[test]
fn children_see_the_node_and_only_the_node() {
    let output = run(&[
        "--",
        "sh",
        "-c",
        "test -c /dev/dri/renderD128 && ls /dev/dri",
    ]);
    assert_eq!(String::from_utf8_lossy(&output.stdout), "renderD128\n");
}

#[test]
fn statistics_sum_over_processes_and_outlast_a_kill() {
    let folder = tempfile::tempdir().unwrap();
    let [stats, picture] =
        ["stats.json", "picture.png"].map(|name| folder.path().join(name).display().to_string());
    let renders = |script: &str| {
        let script =
            format!(r#"draw() {{ "$0" demo --gpu hardware --size 64x32 -o "$1"; }}; {script}"#);
        run(&[
            "--stats",
            &stats,
            "--",
            "sh",
            "-c",
            &script,
            env!("CARGO_BIN_EXE_russet"),
            &picture,
        ]);
        let stats: serde_json::Value =
            serde_json::from_slice(&std::fs::read(&stats).unwrap()).unwrap();
        assert_eq!(
            (stats["gpu"].as_str(), stats["faults"].as_u64()),
            (Some("m4"), Some(0))
        );
        stats["renders"].as_u64().unwrap()
    };
    let once = renders(r#"draw "$1""#);
    assert!(once > 0);
    assert_eq!(renders(r#"draw "$1"; draw "$1"; kill -KILL $$"#), 2 * once);
}

#[test]
fn a_failure_with_no_display_gets_the_command_that_starts_one() {
    assert!(String::from_utf8_lossy(&run(&["--", "false"]).stderr).contains("xvfb-run"));
}

#[test]
fn impossible_options_are_refused() {
    for (options, cause) in [
        (["--gpu=m1", "--driver=russet"], "for the M4"),
        (["--gpu=m4", "--driver=mesa-gl"], "--gpu m1"),
        (
            ["--gpu=m4", "--stats=/no/such/folder/stats.json"],
            "/no/such/folder",
        ),
    ] {
        let output = run(&[&options[..], &["--", "true"]].concat());
        assert!(
            !output.status.success() && String::from_utf8_lossy(&output.stderr).contains(cause),
            "{output:?}"
        );
    }
}
