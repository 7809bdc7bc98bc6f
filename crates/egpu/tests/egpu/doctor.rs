//! Logs in, findings out.

use proptest::prelude::*;
use russet_egpu::doctor::{self, Input, Report};

const INIT_TIMEOUT: &str = "RuntimeError: RPC call 4097 failed with result 101";
const RESIDUE: &[u8; 65] =
    b"FBFLCN\0\0UNRECOGNIZED_CLIENT\0\0\0\0\0HUBCLIENT_CE0\0\0\0HUBCLIENT_VIP\0\0\0H";

const HEALTHY: &str = "\
pci 0000:05:00.0: [10de:2684] type 00 class 0x030000
pci 0000:03:00.0: [8086:5786] type 01 class 0x060400
pci_bus 0000:00: root bus resource [mem 0xffff0001-0xffffffff window]
pcieport 0000:03:01.0: BAR 13: no space for [io size 0x1000]
pcieport 0000:00:07.0: pciehp: Slot(3): Link Down
DMAR: [DMA Read NO_PASID] Request device [00:02.0] fault addr 0x0
NVRM: loading NVIDIA UNIX Open Kernel Module for x86_64  570.144
nv usb4: WPR2 is up. Issuing a full reset.
nv usb4: in RPC: NV_VGPU_MSG_EVENT_GSP_POST_NOCAT_RECORD, res:0x0
nv usb4: in RPC: NV_VGPU_MSG_EVENT_GSP_INIT_DONE, res:0x0
PCI:
  display:
    Type: VGA-Compatible Controller
    Driver Installed: Yes
    Vendor ID: 0x10de
    Device ID: 0x2684
    Link Status: Link up
  pci10de,22ba:
    Type: Audio Device
    Driver Installed: No
    Vendor ID: 0x10de
    Device ID: 0x22ba";

fn diagnose(bytes: impl Into<Vec<u8>>) -> Report {
    doctor::diagnose(&[Input {
        name: "log".into(),
        bytes: bytes.into(),
    }])
}

/// Checks the causes of the text as it is, and in each form that pasting gives it.
#[track_caller]
fn check(text: &str, expected: &[&str]) {
    let dressings = [
        ("", "\n"),
        ("\x1b[1;31m", "\x1b[0m\r\n"),
        ("> > ", "  \n>\n"),
        ("[  114.859956] ", "\r"),
        ("2026-05-06T10:11:12.345Z ", "\n"),
        ("May 08 12:09:45 box kernel: ", "\n"),
        ("\x1b[38;5;238m  12\x1b[0m │ ", "\n"),
    ];
    for (before, after) in dressings {
        let lines = ["Hello, it's broken:", "```"]
            .into_iter()
            .chain(text.lines())
            .chain(["```", "Thanks"]);
        let dressed: String = lines.map(|line| format!("{before}{line}{after}")).collect();
        let wide: Vec<_> = format!("\u{feff}{dressed}")
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect();
        for report in [diagnose(dressed.as_str()), diagnose(wide)] {
            let causes: Vec<_> = report
                .findings
                .iter()
                .map(|finding| finding.cause.name())
                .collect();
            assert_eq!(causes, expected, "{dressed}");
            assert!(
                report
                    .findings
                    .iter()
                    .all(|finding| !finding.evidence.is_empty())
            );
        }
    }
}

#[test]
fn the_public_reports_get_their_findings() {
    let path = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/../../../shared/reference/egpu-reports.md"
    );
    let Ok(page) = std::fs::read_to_string(path) else {
        return eprintln!("{path} is absent");
    };
    let expected: [(&[&str], &str); 10] = [
        (&["firmware-too-old"], "system_profiler SPPCIDataType"),
        (&["firmware-too-old"], "carry no meaning"),
        (&[], "names only FBFLCN"),
        (&["link-lost"], "differs from result 101"),
        (&["driver-not-bound"], "sz:0 prove nothing"),
        (&["stray-dma"], "Power-cycle"),
        (&["booter-failed"], "code is unknown"),
        (&["no-gpu"], "seating"),
        (&["link-lost"], "unproven for passthrough guests"),
        (&["dma-alignment"], "workaround is missing"),
    ];
    let samples: Vec<_> = page.split("```").skip(1).step_by(2).collect();
    assert_eq!(samples.len(), expected.len());
    for (sample, (causes, words)) in samples.into_iter().zip(expected) {
        check(sample, causes);
        assert!(diagnose(sample).to_string().contains(words), "{sample}");
    }
}

#[test]
fn a_healthy_log_gets_no_finding() {
    check(HEALTHY, &[]);
    check(
        "**PCI:**\nthe card shows up at x4\nwlan0: link timeout",
        &[],
    );
    check(
        "Core X V2:\n Mode: USB4 v2\n Vendor ID: 0x1532\n Device ID: 0x0f51",
        &[],
    );
}

#[test]
fn the_card_decides_whether_firmware_is_too_old() {
    check(
        &format!("Vendor ID: 0x10de\nDevice ID: 0x2d04\n{INIT_TIMEOUT}"),
        &["firmware-too-old"],
    );
    check(&format!("{HEALTHY}\n{INIT_TIMEOUT}"), &["gsp-init-failed"]);
    check(
        &format!("10de:2d04 with gsp-580.95.05.bin\n{INIT_TIMEOUT}"),
        &["gsp-init-failed"],
    );
}

#[test]
fn the_first_error_leads_and_its_echoes_are_evidence() {
    let echoes = "NVRM: _kgspBootGspRm: unexpected WPR2 already up\nNVRM: GPU 0000:01:00.0: RmInitAdapter failed! (0x62:0x40:1860)";
    check(echoes, &["stuck-after-reset"]);
    check(
        &format!("NVRM: Xid (PCI:0000:01:00): 120, GSP task exception\n{echoes}"),
        &["gsp-crashed"],
    );
    check(
        "KeyError: 63\nExceptionGroup: No interface for NV:0 is available",
        &["link-lost"],
    );
    check(
        "NVRM: Xid (PCI:0000:01:00): 79, pid=1\nNVRM: Xid (PCI:0000:01:00): 119, Timeout",
        &["link-lost"],
    );
}

#[test]
fn other_kinds_of_evidence() {
    for (text, cause) in [
        (
            "NVRM: _issueRpcAndWait: rpcRecvPoll timedout for fn 76 sequence 9!",
            "gsp-timeout",
        ),
        (
            "russet: DMA refused: 16384 more bytes would exceed the budget of 8 mappings",
            "dma-exhausted",
        ),
        (
            "tinygpu: read cfg off:0 sz:4, val:ffff0001",
            "stuck-after-reset",
        ),
        (
            "TimeoutError: reset. Timed out after 10000 ms, condition not met: 4294967295 != 0",
            "link-lost",
        ),
        (
            "NVRM: BAR1 is 0M @ 0x0 (PCI:0000:08:00.0)",
            "bar-unassigned",
        ),
        (
            "NVRM: GPU 0000:01:00.0: RmInitAdapter failed! (0x61:0x56:1600)",
            "firmware-missing",
        ),
        (
            "Vendor ID: 0x1002\nDevice ID: 0x7341\nNo interface for AMD:0 is available",
            "gpu-unsupported",
        ),
        (
            "00:00.0 Host bridge: Intel\n00:02.0 VGA compatible controller: Intel",
            "no-gpu",
        ),
        (
            r#"{"panicString":"panic(cpu 0): \"dart-apciec1 (0x1): DART error: PTE invalid\nmore"}"#,
            "stray-dma",
        ),
        ("{\n\"SPPCIDataType\" : [\n]\n}", "no-gpu"),
        (
            r#"{"SPPCIDataType":[{"sppci_vendor-id":"0x10de","sppci_device-id":"0x2504","sppci_driver_installed":"No"}]}"#,
            "driver-not-bound",
        ),
    ] {
        check(text, &[cause]);
    }
}

#[test]
fn what_is_unknown_is_called_so() {
    let report = diagnose("RuntimeError: RPC call 999 failed with result 4000").to_string();
    assert_eq!(
        report.matches("unknown to this version").count(),
        2,
        "{report}"
    );
    let report = diagnose("panic(cpu 0): dart-ave: DART error: PTE invalid");
    assert!(report.findings.is_empty() && report.notes[0].contains("does not know"));
}

fn message(function: u32, result: u32, payload: &[u8]) -> Vec<u8> {
    let header = [
        3 << 24,
        0x4350_5256,
        32 + payload.len() as u32,
        function,
        result,
        0,
        0,
        0,
    ];
    [
        &[0; 48],
        header.map(u32::to_le_bytes).as_flattened(),
        payload,
    ]
    .concat()
}

#[test]
fn raw_messages_decode_from_bytes_and_from_dumps() {
    let mut record = [0; 1208];
    record[16] = 2;
    record[104..169].copy_from_slice(RESIDUE);
    let raw = [message(0x1020, 0, &record), message(0x1001, 0x65, &[])].concat();
    let hex = |bytes: &[u8], gap| {
        bytes
            .iter()
            .map(|byte| format!("{byte:02x}{gap}"))
            .collect::<String>()
    };
    let rows = raw.chunks(16).enumerate();
    let dump: String = rows
        .map(|(row, bytes)| format!("{:08x}  {} |....|\n", row * 16, hex(bytes, " ")))
        .collect();
    for input in [raw.clone(), hex(&raw, "").into(), dump.into()] {
        let report = diagnose(input).to_string();
        assert!(
            report.starts_with("First cause: firmware-too-old"),
            "{report}"
        );
        assert!(
            report.contains("type engine, source \"\", faulting engine \"FBFLCN\","),
            "{report}"
        );
    }
    assert!(diagnose(RESIDUE).notes[0].ends_with("names FBFLCN"));
}

#[test]
fn identifiers_are_redacted() {
    let line = "ann@mac /Users/ann/x UID: 0x12345678 Serial Number: C02ann GPU-01234567-89ab-cdef-0123-456789abcdef KeyError: 63";
    let report = diagnose(line).to_json().to_string();
    assert!(
        report.contains("KeyError") && !report.contains("2345") && !report.contains("ann"),
        "{report}"
    );
}

#[test]
fn sysfs_shows_an_unbound_card() {
    let sysfs = tempfile::tempdir().unwrap();
    let card = sysfs.path().join("0000:05:00.0");
    std::fs::create_dir(&card).unwrap();
    for (name, value) in [
        ("class", "0x030000\n"),
        ("vendor", "0x10de\n"),
        ("device", "0x2684\n"),
    ] {
        std::fs::write(card.join(name), value).unwrap();
    }
    let findings =
        || doctor::diagnose(&[doctor::machine::pci_functions(sysfs.path()).unwrap()]).findings;
    assert_eq!(findings()[0].cause, doctor::Cause::DriverNotBound);
    std::fs::create_dir(card.join("driver")).unwrap();
    assert!(findings().is_empty());
}

proptest! {
    #[test]
    fn a_damaged_message_gives_at_most_one_finding(
        function in prop_oneof![Just(0x1020), any::<u32>()],
        payload in prop::collection::vec(any::<u8>(), 0..300),
        cut in 0..400usize,
    ) {
        let mut raw = message(function, 1, &payload);
        raw.truncate(cut);
        prop_assert!(diagnose(raw).findings.len() <= 1);
    }
}
