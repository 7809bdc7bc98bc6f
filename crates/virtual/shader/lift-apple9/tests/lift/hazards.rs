//! Missing waits and reads after release are found in exactly the lanes that commit them.

use russet_lanes::Effect;

use crate::harness::{fault, lifted, run, run_code, wrap};

const LOAD: &str = "device_load r4, u0d, r8 element=i32 mask=3 shift=4 slot=3\n";
const IF_LOW: &str = "compare p0, r0, 5 condition=ult\nif p0\n";

fn has_checks(body: &str) -> bool {
    lifted(body)
        .effects()
        .any(|effect| matches!(effect, Effect::Hazard(_)))
}

#[test]
fn mistakes_name_the_register() {
    assert_eq!(
        fault(&format!("{LOAD}iadd r1, r5, 1 wait=2")),
        "reads r5 without waiting for slot 3"
    );
    assert_eq!(
        fault(&format!("{LOAD}mov r5, 1")),
        "writes r5 without waiting for slot 3"
    );
    assert_eq!(
        fault("iadd r4, r1.release, 1"),
        "reads r1 after its release"
    );
    assert_eq!(
        fault("mov r4l, r1h.release\nmov r1l, 0"),
        "reads r1 after its release"
    );
    assert_eq!(
        fault("mov e2, r0 slot=4\nblock_store e0 mode=0x5a8"),
        "reads e2 without waiting for slot 4"
    );
}

#[test]
fn clean_code_has_no_checks() {
    assert!(!has_checks(&format!(
        "{LOAD}iadd r1, r5.release, r4.release wait=3"
    )));
    assert!(!has_checks(&format!(
        "{IF_LOW}iadd r1, r1.release, r4.release\nelse p6\niadd r1, r1, r4.release\npop"
    )));
    assert!(!has_checks(&format!(
        "mov r4, r1.release\n{IF_LOW}mov r1, 1\nelse p6\nmov r1, 2\npop"
    )));
}

#[test]
fn a_write_mends_only_the_active_lanes() {
    let body = format!("mov r4, r1.release\n{IF_LOW}mov r1, 1\npop");
    assert_eq!(fault(&body), "reads r1 after its release");
    assert_eq!(run(&body, |_| [4, 7, 0, 0])[31], [4, 1, 0, 0]);
}

#[test]
fn a_suspect_read_that_no_lane_commits_passes() {
    let body = format!(
        "mov r4, 9\n{IF_LOW}mov r1, r4.release\npop\ncompare p1, r0, 4 condition=ugt\nif p1\nmov r2, r4\npop"
    );
    assert!(has_checks(&body));
    let results = run(&body, |lane| [lane as u32, 0, 0, 0]);
    assert_eq!([results[4], results[5]], [[4, 9, 0, 0], [5, 0, 9, 0]]);
}

#[test]
fn a_lenient_run_warns_and_does_as_silicon_does() {
    let body = format!("mov r4, 7\n{LOAD}mov r1, r4\nmov r2, r4.release wait=3\nmov r3, r4");
    let (results, mut warnings) = run_code(&wrap(&body), &[[42, 1, 1, 1]; 32], true).unwrap();
    assert_eq!(results[0], [42, 7, 42, 0]);
    warnings.dedup();
    assert_eq!(
        warnings,
        [
            "reads r4 without waiting for slot 3",
            "reads r4 after its release"
        ]
    );
}

#[test]
fn unusual_bits_warn() {
    let (results, warnings) = run_code(
        &wrap("iadd r0, r0, 1 unknown_18=0x11"),
        &[[1; 4]; 32],
        false,
    )
    .unwrap();
    assert_eq!((results[0][0], warnings.len()), (2, 1));
}

#[test]
fn a_program_with_too_much_to_check_is_refused() {
    let misuses: String = (10..90)
        .map(|register| format!("mov r4, r{register}.release\nmov r4, r{register}\n"))
        .collect();
    assert!(fault(&(misuses + &"wait wait=1\n".repeat(2000))).contains("too many registers"));
}
