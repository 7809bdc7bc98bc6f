//! The kinds of log line that are evidence of something.
//!
//! Patterns see clean lines in lower case, and the first that matches a line decides. Numbers that
//! they capture as `call`, `status`, `xid` and `stage` are explained from the tables.

use std::sync::LazyLock;

use regex::{Regex, RegexSet};

use super::Cause::{self, *};
use super::Confidence::{self, *};
use super::codes;
use super::text::{Line, number};
use Weight::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Weight {
    /// Healthy machines log it too: it only backs a finding that stands without it.
    Support,
    /// What a program says last, whatever went wrong.
    Epilogue,
    /// A failure that usually follows from another.
    Echo,
    Origin,
}

#[rustfmt::skip]
const RULES: &[(Cause, Confidence, Weight, &str)] = &[
    (GuestModuleMissing, Certain, Origin, r"dma refused: .*russet_dma"),
    (DmaExhausted, Certain, Origin, r"dma refused: .*budget"),
    (DmaExhausted, Likely, Origin, r"iodartmapper\.cpp:\d+|preparefordma\b.*\bfail|vfio_(?:map_dma|dma_map|container_dma_map).*(?:no space left|= -28)"),
    (StrayDma, Likely, Origin, r"violation_\w*dart\w*|validate_\w*dart_err_mask|dart-apcie.*(?:error|exception|fault)|simulated dart saw \d+ stray"),
    (StrayDma, Possible, Origin, r"(?:nvidia|amdgpu|vfio-pci) .*io_page_fault|dmar: \[dma (?:read|write).*device \[(?:0x)?(?:0[1-9a-f]|[1-9a-f][0-9a-f]):.*fault addr"),
    (DmaAlignment, Likely, Origin, r"assert.*\w*addr\w* ?& ?\(?(?:rm_page_size_\w+|pagesize) ?- ?1|assert.*is_aligned\w*\(\w*(?:phys|dma)\w*addr"),
    (StuckAfterReset, Likely, Origin, r"(?:0x|[:= ])ffff0001(?:$|[^-\w])|!= 4294901761\b|\b4294901761 !=|not ready \d+ms after (?:flr|bus reset|resume); giving up"),
    (PowerCable, Certain, Origin, r"does not have the necessary power cables"),

    (LinkLost, Likely, Origin, r"xid \([^)]*\):? ?(?<xid>79)\b"),
    (LinkLost, Likely, Origin, r"fallen off the bus|gpu (?:is |has been )?lost\b|nv_err_gpu_is_lost|device lost from bus|keyerror: ?(?:63|0x3f)\b|(?:^|error: |(?:pci\w*|nv|nvrm|gpu|usb4|thunderbolt)\b.*)\blink timeout\b"),
    (LinkLost, Likely, Origin, r"(?:pmc_boot_\d+|boot_?0|chip.?id|vendor.?id|mmio read|config read|mailbox is)\b.{0,24}\b(?:0x)?ffffffff\b|condition not met: (?:4294967295|0xffffffff) !=|read cfg off:0 sz:[24], val:(?:0x)?f{4,8}\b|nvrm.*\bcfg 0xffffffff|unknown chipset \(ffffffff\)"),
    (LinkLost, Likely, Origin, r"(?:nvidia|amdgpu|nouveau|vfio-pci) .*(?:change power state.*inaccessible)|(?:vga compatible|3d) controller.*\(rev ff\)|the device has vanished"),
    (LinkLost, Possible, Echo, r"\b(?:mmio|bar\d|registers?|rreg\w*)\b.{0,40}(?:\bread|\breturn|=|->).{0,16}(?:\b0xffffffff\b(?:$|[^-\]])|all.ones)"),
    (LinkLost, Possible, Support, r"pciehp.*(?:link down|card not present)|aer:.*uncorrect|thunderbolt.*disconnected|unknown header type 7f|8086:5786|device id: 0x5786"),

    (BarUnassigned, Certain, Origin, r"pci i/o region assigned to your nvidia device is invalid|nvrm: bar\d is 0m @|fatal error while attempting to resize pcie bars"),
    (BarUnassigned, Possible, Support, r"bar \d+\b.*(?:no space|failed to assign|can't assign)"),
    (FirmwareMissing, Certain, Origin, r"(?:firmware load for|failed to load(?: firmware)?) .?(?:nvidia/\S*gsp|amdgpu/\S*(?:sos|smc|smu))\S* ?(?:failed|\(-2\))|rmfetchgsprmimages.*(?:no firmware|fail)"),
    (VersionMismatch, Certain, Origin, r"nvrm: api mismatch|driver/library version mismatch|gsp firmware version mismatch"),
    (GpuUnsupported, Certain, Origin, r"nvrm:.*(?:is not supported by (?:the|open)|requires use of the nvidia open kernel)"),
    (DriverNotBound, Likely, Origin, r"failed to connect to tinygpu driver|tinygpu.*\[(?:activated )?waiting for user\]|tinygpu.*\[activated disabled\]|no vfiouserpcidriver .*bound|probe routine was not called for|nvrm: gpu \S+ is already bound to"),
    (NoGpu, Certain, Origin, r"(?:doesn't|does not) contain any pci (?:cards|devices)"),
    (NoGpu, Likely, Epilogue, r"no interface for (?:amd|nv)\S* is available|nvrm: no nvidia (?:gpu|graphics adapter) found|no supported gpus? found"),

    (BooterFailed, Certain, Origin, r"booter failed (?:to execute,? mailbox is:? (?:0x)?[0-9a-f]+\b|with non-zero error code)|failed to execute booter load"),
    (BootStalled, Possible, Origin, r"(?:error|timed out).*(?:fsp didn't respond|dma does not progress|not halted|bl not ready|sos failed to start)|(?:fsp didn't respond|dma does not progress).*timed out|kfsp\w+:.*(?:timed out|timeout|fail)|gfw.?boot.*(?:timed out|timeout|fail)|failed to wait for gfw|psp.*(?:load \w+ failed|firmware loading failed)"),
    (BootStalled, Possible, Echo, r"^(?:timeouterror|assertionerror): (?:.*condition not met|discovery signatures mismatch)"),

    (GspCallFailed, Certain, Origin, r"rpc call (?<call>(?:0x)?[0-9a-f]+) failed with result (?<status>(?:0x)?[0-9a-f]+)\b"),
    (GspCallFailed, Certain, Origin, r"in rpc: nv_vgpu_msg_event_(?<call>gsp_init_done), res: ?(?<status>0x[0-9a-f]+)"),
    (GspCallFailed, Certain, Origin, r"\b(?<call>gsp_init_done)\b.{0,24}\b(?<status>nv_err_\w+)"),
    (GspCallFailed, Certain, Origin, r"^gsp message: function (?<call>0x\w+), result (?<status>0x\w+)"),
    // The host's own timer. A card that has started and then says nothing has most often left the bus.
    (LinkLost, Possible, Origin, r"timeout waiting for rpc response for command (?<call>(?:0x)?[0-9a-f]+)\b"),
    (GspTimeout, Certain, Origin, r"xid \([^)]*\):? ?(?<xid>119)\b(?:.*expected function (?<call>\d+))?"),
    (GspTimeout, Certain, Origin, r"waiting for rpc response from gpu.*expected function (?<call>\d+)"),
    (GspTimeout, Certain, Origin, r"rpcrecvpoll timed ?out for fn (?<call>\d+)"),
    (GspCrashed, Certain, Origin, r"xid \([^)]*\):? ?(?<xid>120)\b"),
    (BootStalled, Possible, Origin, r"xid \([^)]*\):? ?(?<xid>143)\b"),
    (GpuError, Certain, Echo, r"nvrm: xid \([^)]*\):? ?(?<xid>\d+)"),
    (GpuError, Possible, Echo, r"^runtimeerror: (?:wait timeout: \d+ ms|device (?:fault|hang) detected|mmu fault)"),
    (GspInitFailed, Certain, Origin, r"\((?<status>0x[0-9a-f]+)\) returned from kgspwaitforrminitdone"),
    (StuckAfterReset, Possible, Echo, r"unexpected wpr2 already up"),
    (InitFailed, Certain, Epilogue, r"rminitadapter failed!? \((?<stage>0x[0-9a-f]+):(?<status>0x[0-9a-f]+):"),
    (GspInitFailed, Certain, Epilogue, r"cannot initialize gsp firmware rm"),
    (InitFailed, Certain, Epilogue, r"nvidia probe routine failed|rm_init_adapter failed|amdgpu.*fatal error during gpu init"),
    (HostPanic, Possible, Origin, r"panic\(.*(?:apcie|caterr|pcie.*(?:completion timeout|link))|x86 cpu caterr detected"),
];

const STAGE_FIRMWARE_FETCH: u32 = 0x61;
const STAGE_FIRMWARE_START: u32 = 0x62;

pub struct Sign<'a> {
    pub line: &'a Line<'a>,
    pub cause: Cause,
    pub confidence: Confidence,
    pub weight: Weight,
    pub call: Option<u32>,
    pub status: Option<u32>,
    pub meaning: Option<String>,
}

pub fn recognise<'a>(line: &'a Line<'a>) -> Option<Sign<'a>> {
    const VALID: &str = "the rules are valid";
    static ANY: LazyLock<RegexSet> = LazyLock::new(|| RegexSet::new(sources()).expect(VALID));
    static EACH: LazyLock<Vec<Regex>> = LazyLock::new(|| {
        sources()
            .map(|source| Regex::new(&source).expect(VALID))
            .collect()
    });

    let index = ANY.matches(&line.folded).iter().next()?;
    let captures = EACH[index].captures(&line.folded)?;
    let field = |name, parse: fn(&str) -> Option<u32>| parse(captures.name(name)?.as_str());
    let (call, status) = (field("call", codes::call), field("status", codes::status));
    let (xid, stage) = (field("xid", number), field("stage", number));

    let (cause, confidence, weight, _) = RULES[index];
    let (cause, confidence) = match (cause, call, status, stage) {
        (GspCallFailed, _, Some(0), _) => return None,
        (_, _, Some(codes::STATUS_GPU_IS_LOST), _) => (LinkLost, Likely),
        (GspCallFailed | LinkLost, Some(codes::GSP_INIT_DONE), ..) => (GspInitFailed, Certain),
        (.., Some(STAGE_FIRMWARE_FETCH)) => (FirmwareMissing, Likely),
        (.., Some(STAGE_FIRMWARE_START)) => (GspInitFailed, Certain),
        _ => (cause, confidence),
    };
    let meanings = [
        xid.map(codes::describe_xid),
        stage.map(codes::describe_stage),
        call.map(codes::describe_call),
        status.map(codes::describe_status),
    ];
    let meanings: Vec<_> = meanings.into_iter().flatten().collect();
    let meaning = (!meanings.is_empty()).then(|| meanings.join("; "));
    Some(Sign {
        line,
        cause,
        confidence,
        weight,
        call,
        status,
        meaning,
    })
}

/// Logs are ASCII, and ASCII word boundaries keep the matcher on its fast path.
fn sources() -> impl Iterator<Item = String> {
    RULES.iter().map(|rule| {
        rule.3
            .replace(r"\b", r"(?-u:\b)")
            .replace(r"\w", "[[:word:]]")
            .replace(r"\d", "[0-9]")
    })
}
