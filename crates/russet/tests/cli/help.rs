//! `--help`, the manual pages and the completions.

use std::process::Command;

fn output(arguments: &[&str]) -> String {
    let output = Command::new(env!("CARGO_BIN_EXE_russet"))
        .args(arguments)
        .output()
        .unwrap();
    assert!(output.status.success(), "{arguments:?}: {output:?}");
    String::from_utf8(output.stdout).unwrap()
}

fn commands() -> Vec<String> {
    let help = output(&["--help"]);
    let lines = help.lines().skip_while(|line| *line != "Commands:").skip(1);
    let names: Vec<_> = lines
        .map_while(|line| line.split_whitespace().next())
        .filter(|name| *name != "help")
        .map(str::to_owned)
        .collect();
    assert!(names.iter().any(|name| name == "run"), "{help}");
    names
}

#[test]
fn every_command_with_arguments_shows_an_example() {
    for name in commands().iter().filter(|name| *name != "doctor") {
        let help = output(&[name, "--help"]);
        let examples = help.split_once("\nExample").map_or("", |(_, rest)| rest);
        assert!(examples.contains(&format!("russet {name}")), "{help}");
    }
}

#[test]
fn every_command_has_a_manual_page() {
    let folder = tempfile::tempdir().unwrap();
    output(&["man", "--out", folder.path().to_str().unwrap()]);
    let read = |name: &str| std::fs::read_to_string(folder.path().join(name)).unwrap();
    assert_eq!(read("russet.1"), output(&["man"]));
    for name in commands().iter().map(String::as_str).chain(["egpu-doctor"]) {
        assert!(read(&format!("russet-{name}.1")).contains(".SH SYNOPSIS"));
    }
}

#[test]
fn bash_completes_a_chip() {
    let script = output(&["completions", "bash"]);
    let complete =
        "COMP_WORDS=(russet run --gpu a1) COMP_CWORD=3; _russet russet a1 --gpu; echo $COMPREPLY";
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("script");
    std::fs::write(&path, format!("{script}\n{complete}")).unwrap();
    let completed = Command::new("bash").arg(path).output().unwrap();
    assert_eq!(completed.stdout, b"a18pro\n");
}
