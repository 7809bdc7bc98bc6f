//! Weighs signs against the inventory, and orders the findings so that the first cause leads.

use super::Cause::{self, *};
use super::Confidence::{self, *};
use super::codes::{self, TINYGRAD_FIRMWARE};
use super::inventory::{AMD, Inventory, NVIDIA};
use super::signs::{self, Sign, Weight};
use super::text::Line;
use super::{Evidence, Finding, Report, gsp, pattern};

const MAX_QUOTES: usize = 6;

const ASK_FOR_DEVICES: &str = "The input has no device id. Add the output of `system_profiler SPPCIDataType` (or `lspci -nn`) to settle this.";
const RESIDUE: &str = "The record names only FBFLCN, the video memory's microcontroller. The words after it (UNRECOGNIZED_CLIENT, HUBCLIENT_...) carry no meaning: they are its neighbours in the firmware's string table, behind the terminating NUL, and say nothing about Thunderbolt or a PCIe peer.";

pub fn judge(lines: &[Line], inventory: &Inventory) -> Report {
    let mut report = Report::default();
    let mut signs: Vec<_> = lines.iter().filter_map(signs::recognise).collect();
    judge_inventory(&mut report, inventory, &signs);

    let listed = if report.findings.is_empty() {
        Weight::Epilogue
    } else {
        Weight::Origin
    };
    let needed = signs
        .iter()
        .map(|sign| sign.weight)
        .fold(listed, Weight::max);
    // What follows a lost link or a stray access is its consequence, not another cause.
    let mut is_dead = false;
    for sign in &mut signs {
        let note = refine(sign, inventory);
        if sign.weight >= needed && !is_dead {
            let finding = finding(&mut report, sign.cause, sign.confidence);
            if let Some(note) = note.filter(|note| !finding.notes.contains(note)) {
                finding.notes.push(note);
            }
            is_dead = sign.cause == LinkLost && sign.confidence >= Likely;
        }
    }
    for sign in &signs {
        let own = report
            .findings
            .iter()
            .position(|finding| finding.cause == sign.cause);
        let index = own.or((sign.weight > Weight::Support).then_some(0));
        if let Some(finding) = index.and_then(|index| report.findings.get_mut(index)) {
            if own.is_some() {
                finding.confidence = finding.confidence.max(sign.confidence);
            }
            if finding.evidence.len() < MAX_QUOTES {
                add_quote(finding, sign.line.quote(sign.meaning.clone()));
            }
        }
    }
    add_notes(&mut report, lines);
    report
}

fn finding(report: &mut Report, cause: Cause, confidence: Confidence) -> &mut Finding {
    let findings = &mut report.findings;
    let index = findings
        .iter()
        .position(|finding| finding.cause == cause)
        .unwrap_or_else(|| {
            findings.push(Finding {
                cause,
                confidence,
                evidence: Vec::new(),
                notes: Vec::new(),
            });
            findings.len() - 1
        });
    &mut findings[index]
}

fn add_quote(finding: &mut Finding, quote: Evidence) {
    if finding.evidence.len() < MAX_QUOTES
        && finding
            .evidence
            .iter()
            .all(|known| known.text != quote.text)
    {
        finding.evidence.push(quote);
    }
}

fn judge_inventory(report: &mut Report, inventory: &Inventory, signs: &[Sign]) {
    let firmware_spoke = signs.iter().any(|sign| sign.call.is_some());
    if let Some(list) = &inventory.full_list
        && inventory.gpus().next().is_none()
        && !firmware_spoke
    {
        let meaning = Some("this list of PCI functions holds no NVIDIA or AMD GPU".into());
        add_quote(
            finding(report, NoGpu, Certain),
            Evidence {
                meaning,
                ..list.clone()
            },
        );
    }
    for gpu in inventory.gpus() {
        for (cause, quote) in [(LinkLost, &gpu.link_down), (DriverNotBound, &gpu.unbound)] {
            if let Some(quote) = quote {
                add_quote(finding(report, cause, Certain), quote.clone());
            }
        }
    }
}

/// Corrects a sign with what is known of the card, and gives the reasoning.
fn refine(sign: &mut Sign, inventory: &Inventory) -> Option<String> {
    let text = &sign.line.folded;
    match sign.cause {
        NoGpu if sign.weight == Weight::Epilogue => {
            let vendor = if text.contains("for amd") { AMD } else { NVIDIA };
            if inventory.gpus().all(|gpu| gpu.vendor != Some(vendor)) {
                return inventory.full_list.is_none().then(|| ASK_FOR_DEVICES.into());
            }
            (sign.cause, sign.confidence) = (GpuUnsupported, Possible);
            None
        }
        GspInitFailed if sign.call == Some(codes::GSP_INIT_DONE) && sign.status == Some(codes::STATUS_TIMEOUT) => {
            let (is_old, reason) = firmware_age(inventory);
            if is_old {
                (sign.cause, sign.confidence) = (FirmwareTooOld, Likely);
            }
            Some(format!("The firmware itself reports this timeout, so the link and DMA work at that point. {reason}"))
        }
        LinkLost if sign.call.is_some() && sign.status.is_none() => Some(
            "This is the host's own timeout: no answer came, so suspect the link. It differs from result 101, which the firmware sends.".into(),
        ),
        LinkLost if text.contains("keyerror") => {
            Some("63 is the architecture field read as all ones: the card does not answer. Adding 63 to the table cures nothing.".into())
        }
        StuckAfterReset if text.contains("wpr2") => {
            Some("An earlier start of the firmware failed or was not shut down. Its error, further up the log, is the first cause.".into())
        }
        _ => None,
    }
}

fn firmware_age(inventory: &Inventory) -> (bool, String) {
    let release = inventory.firmware.unwrap_or(TINYGRAD_FIRMWARE);
    // Of several cards, the newest is the one that old firmware would not know.
    let cards = inventory.gpus().filter(|gpu| gpu.vendor != Some(AMD));
    let Some(device) = cards.filter_map(|gpu| gpu.device).max() else {
        return (true, ASK_FOR_DEVICES.into());
    };
    let (is_old, verdict) = match codes::first_listed(device) {
        Some(first) if first <= release => {
            (false, "is listed there, so age is not the cause".into())
        }
        Some(first) => (true, format!("is not listed there; {first} lists it")),
        None if release <= TINYGRAD_FIRMWARE => (true, "is not listed there".into()),
        None => (
            true,
            "may not be listed there: the doctor does not know".into(),
        ),
    };
    let variant = if device == 0x2bb3 {
        " Its 72 GB variant needs a late 580 release."
    } else {
        ""
    };
    (
        is_old,
        format!("The firmware is taken to be {release}, and 10de:{device:04x} {verdict}.{variant}"),
    )
}

fn add_notes(report: &mut Report, lines: &[Line]) {
    let mentions = |text: &str| lines.iter().any(|line| line.folded.contains(text));
    let records = lines
        .iter()
        .filter(|line| line.number == 0 && line.text.starts_with(gsp::NOCAT_PREFIX));
    let mut notes: Vec<_> = records.map(|line| line.quote(None).text).collect();
    notes.dedup();
    notes.truncate(4 * MAX_QUOTES);
    if mentions("fbflcn") && mentions("unrecognized_client") {
        notes.push(RESIDUE.into());
    }
    if lines
        .iter()
        .any(|line| pattern!("read cfg .*sz:0,").is_match(&line.folded))
    {
        notes.push("Config reads with sz:0 prove nothing about the BARs: the extension answers 0 to any width but 1, 2 and 4.".into());
    }
    match report.findings.first_mut() {
        Some(first) => {
            if mentions("/dev/nvidiactl") && (mentions("tinygpu") || mentions("macos")) {
                notes.push("/dev/nvidiactl never exists on macOS; its absence is no fault.".into());
            }
            first.notes.append(&mut notes);
        }
        None => {
            let failure = pattern!(r"^panic\(|^[a-z]+error(?::|$)|nvrm.*(?:fail|error)");
            let unknown = lines.iter().find(|line| failure.is_match(&line.folded));
            notes.extend(unknown.map(|line| {
                format!(
                    "The doctor does not know this error: {}",
                    line.quote(None).text
                )
            }));
            report.notes = notes;
        }
    }
}
