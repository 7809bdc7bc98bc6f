//! The commands, on simulated Macs in good and bad health.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::process::Command;

use serde_json::Value;

fn command(mac: &str, arguments: &str) -> Command {
    let simulator = std::env::current_exe()
        .unwrap()
        .with_file_name(format!("{DLL_PREFIX}russet_simulated_apple{DLL_SUFFIX}"));
    let mut command = Command::new(env!("CARGO_BIN_EXE_russet-rdma"));
    command
        .env_clear()
        .args(arguments.split(' '))
        .arg("--json")
        .env("RUSSET_RDMA_TIMEOUT", "120");
    command
        .env("RUSSET_RDMA_LINK", "simulated-apple")
        .env("RUSSET_RDMA_SIMULATOR", simulator)
        .env("RUSSET_SIMULATED_APPLE", mac);
    command
}

fn report(command: &mut Command) -> Value {
    let output = command.output().unwrap();
    let report: Value =
        serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"));
    assert_eq!(
        output.status.code(),
        Some(if report["ok"] == true { 0 } else { 1 }),
        "{report}"
    );
    report
}

fn finding<'a>(report: &'a Value, check: &str, subject: &str) -> &'a Value {
    let is_it = |finding: &&Value| {
        finding["check"] == check && finding["subject"].as_str().unwrap().starts_with(subject)
    };
    report["findings"]
        .as_array()
        .unwrap()
        .iter()
        .find(is_it)
        .unwrap_or_else(|| panic!("{report}"))
}

#[test]
fn the_probe_measures_what_registers_and_proves_sharing() {
    let probe = report(&mut command(
        "needs-alignment,needs-remote-access",
        "probe --sizes 16K",
    ));
    assert_eq!(
        finding(&probe, "register", "posix_memalign 64 B")["ok"],
        false
    );
    assert_eq!(
        finding(&probe, "register", "mmap shared")["detail"],
        "only with remote access"
    );
    assert_eq!(finding(&probe, "symbol found", "")["ok"], true);
    assert_eq!(finding(&probe, "call works", "")["ok"], false);
    assert_eq!(finding(&probe, "sharing", "64 MiB")["ok"], true, "{probe}");
}

#[test]
fn the_doctor_names_the_causes_of_reports_1_3_and_9() {
    assert_eq!(
        report(&mut command("devices=2", "doctor --connect"))["ok"],
        true
    );
    let cases = [
        ("no-ipv4", "doctor", "sudo ifconfig en2"),
        ("devices=0", "doctor", "Thunderbolt 4"),
        ("port-down", "doctor", "Check the cable"),
        (
            "",
            "doctor --device rdma_en99",
            "no RDMA device is named rdma_en99",
        ),
        (
            "leaked-domains=11",
            "doctor --connect",
            "leaks protection domains",
        ),
        (
            "driver-hangs",
            "doctor --timeout 1",
            "the driver may be stuck",
        ),
    ];
    for (mac, arguments, words) in cases {
        let doctor = report(&mut command(mac, arguments));
        assert!(
            doctor["ok"] == false && doctor.to_string().contains(words),
            "{doctor}"
        );
    }
}

#[test]
fn the_doctor_checks_the_devices_of_a_device_file() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, r#"[[null, "rdma_en4"], ["rdma_en5", null]]"#).unwrap();
    let mut doctor = command("devices=3", "doctor");
    doctor
        .env("JACCL_IBV_DEVICES", file.path())
        .env("JACCL_COORDINATOR", "127.0.0.1:1");
    assert_eq!(
        finding(&report(doctor.env("JACCL_RANK", "0")), "port", "rdma_en4")["ok"],
        true
    );
    assert_eq!(
        finding(&report(doctor.env("JACCL_RANK", "1")), "port", "rdma_en5")["ok"],
        false
    );
}

#[test]
fn the_benchmark_measures_every_operation_without_copying() {
    for link in ["simulated-apple", "tcp"] {
        let bench = report(&mut command(
            "",
            &format!("bench --link {link} --ranks 3 --ring --sizes 0,64K --milliseconds 1"),
        ));
        let measurements = bench["measurements"].as_array().unwrap();
        assert_eq!(measurements.len(), 6, "{bench}");
        assert!(
            measurements
                .iter()
                .all(|row| row["microseconds"].as_f64().unwrap() > 0.0 && row["staged_bytes"] == 0)
        );
    }
}

#[test]
fn report_5_the_command_survives_a_pulled_cable_and_explains() {
    let bench = report(&mut command(
        "unplug=8",
        "bench --operations all-reduce --sizes 1K",
    ));
    assert!(
        bench["error"]
            .as_str()
            .unwrap()
            .contains("when a cable is pulled"),
        "{bench}"
    );
}
