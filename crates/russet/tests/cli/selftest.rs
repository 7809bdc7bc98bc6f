//! `russet selftest` on the preloaded node. The steps themselves are tested in their own crate.

use crate::captures::Shell;

#[test]
fn it_warns_first_and_passes_through_the_firmware_model() {
    let shell = Shell::new();
    let output = shell.expect(
        "russet run --gpu a18pro -- russet selftest --only first/",
        0,
        &["reboot"],
    );
    assert!(output.starts_with("WARNING"));
    let pieces = [
        "Apple A18 Pro",
        "PASS; 3 of 3 steps",
        "weakest evidence",
        "zero.10",
    ];
    shell.expect(
        "cat russet-selftest.txt && ! test -e russet-selftest.txt.progress",
        0,
        &pieces,
    );
}

#[test]
fn a_gpu_that_does_nothing_is_reported_with_nothing_personal() {
    let shell = Shell::new();
    shell.expect(
        "russet run --engine none -- russet selftest --only first/store -o \"$PWD/report\"",
        3,
        &[],
    );
    let line = "GPU deadbeef, model 00000005: result 0 of thread 5";
    let report = shell.expect(
        "cat report",
        0,
        &["FAIL; 0 of 1", "different words: 256", line, "and 224 more"],
    );
    let personal = shell.expect(
        "pwd; uname -n; uname -r; date +%Y-; cat /proc/sys/kernel/random/boot_id",
        0,
        &[],
    );
    // A very short host name can be part of any word.
    assert!(
        personal
            .lines()
            .all(|fact| fact.len() < 5 || !report.contains(fact)),
        "{report}"
    );
}
