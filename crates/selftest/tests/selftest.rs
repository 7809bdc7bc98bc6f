//! The self-test against a virtual M4 in this process.

use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};

use russet_preload as _;
use russet_selftest::{Ending, Error, Report, Selftest};

/// Runs the steps of one group, and gives the names of those that it started.
fn run(progress: &Path, only: &str) -> (Report, Vec<String>) {
    let mut started = Vec::new();
    let report = Selftest::new(progress, only)
        .unwrap()
        .run(|step| started.push(step.to_owned()));
    (report.unwrap(), started)
}

fn rust_files(folder: &Path) -> Vec<PathBuf> {
    let paths = folder
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path());
    paths
        .flat_map(|path| {
            if path.is_dir() {
                rust_files(&path)
            } else {
                vec![path]
            }
        })
        .collect()
}

#[test]
fn the_steps_pass_and_run_every_form_that_the_encoder_can_choose() {
    let folder = tempfile::tempdir().unwrap();
    let (report, started) = run(&folder.path().join("progress"), "");
    assert!(report.passes(), "{report}");
    let untested: Vec<_> = report
        .untested_forms()
        .iter()
        .map(ToString::to_string)
        .collect();
    assert_eq!(untested, [""; 0]);
    assert_eq!(BTreeSet::from_iter(&started).len(), started.len());
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}

/// With the test above, this proves that the steps hold every form that the compiler emits.
#[test]
fn the_compiler_has_no_way_to_a_form_of_weaker_evidence() {
    let files =
        rust_files(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../driver/compiler/codegen/src"));
    let source: String = files
        .iter()
        .map(|file| std::fs::read_to_string(file).unwrap())
        .collect();
    assert!(source.contains(".encode()"));
    assert!(!source.contains("encode_with") && !source.contains("assemble"));
}

/// Leaves the file as it is while the GPU has the second step.
fn stop_in_second_step(progress: &Path) -> String {
    let selftest = Selftest::new(progress, "first/").unwrap();
    let stopped = catch_unwind(AssertUnwindSafe(|| {
        selftest.run(|step| assert_ne!(step, "first/preamble"))
    }));
    assert!(stopped.is_err());
    let saved = std::fs::read_to_string(progress).unwrap();
    saved.replace(
        r#""first/load","ending":"Ran""#,
        r#""first/load","ending":"Begun""#,
    )
}

#[test]
fn an_interrupted_step_runs_again() {
    let folder = tempfile::tempdir().unwrap();
    let progress = folder.path().join("progress");
    std::fs::write(&progress, stop_in_second_step(&progress)).unwrap();
    let (report, started) = run(&progress, "first/");
    assert_eq!(started, ["first/load", "first/preamble"]);
    assert!(report.passes() && report.outcomes.len() == 3);
}

#[test]
fn a_step_that_needed_a_reboot_is_reported_and_skipped() {
    let folder = tempfile::tempdir().unwrap();
    let progress = folder.path().join("progress");
    let saved = stop_in_second_step(&progress).replace(r#""boot":""#, r#""boot":"another "#);
    std::fs::write(&progress, saved).unwrap();
    let (report, started) = run(&progress, "first/");
    assert_eq!(started, ["first/preamble"]);
    assert_eq!(report.outcomes[1].ending, Ending::Begun);
    assert!(
        !report.passes()
            && report
                .to_string()
                .contains("first/load: THE MACHINE STOPPED")
    );
}

#[test]
fn another_file_in_the_place_of_the_progress_is_left_alone() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "notes").unwrap();
    assert!(matches!(
        Selftest::new(file.path(), ""),
        Err(Error::ForeignProgress(_))
    ));
    assert_eq!(std::fs::read_to_string(&file).unwrap(), "notes");
}
