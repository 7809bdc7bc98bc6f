//! The history of one pixel in one pass.

use russet_gpu::Unit;
use russet_gpu::inspect::{Place, Step, Target, Touch, Trace, Work};
use russet_lanes::Stage;
use russet_layout::format::numbers::half_to_float;
use russet_memory::AddressSpace;

use super::command::Item;
use super::counted;
use crate::tree::{Node, Role};

const TOUCHES: &[&str] = &["primitive", "layer", "face", "depth", "samples", "passed"];
const STEPS: &[&str] = &["address", "instruction", "writes"];

pub fn history(
    [x, y]: [u32; 2],
    items: &[Item],
    targets: &[Target],
    memory: &AddressSpace,
) -> Node {
    let touching = items.iter().filter(|item| !item.work.touches.is_empty());
    let mut node = Node::new(Role::Section, "pixel").with_children(touching.map(draw));
    node.summary = format!(
        "{x},{y}, touched by {}",
        counted(node.children.len(), "draw")
    );
    for target in targets {
        if let Ok((bits, _)) = target.pixel(memory, [x, y]) {
            node = node.with_field(&target.name, format_args!("{bits:#x}"));
        }
    }
    node
}

fn verdict(work: &Work) -> &'static str {
    let is_shaded = work
        .programs
        .iter()
        .any(|program| program.unit == Unit::Shader(Stage::Fragment));
    match &work.traces[..] {
        [] if work.touches.iter().all(|touch| touch.passed_samples == 0) => {
            "fails the depth or stencil test"
        }
        [] if is_shaded => "passes, but is hidden before it is shaded",
        [] => "passes, and shades nothing",
        traces if traces.iter().any(|trace| trace.survives) => "shades it",
        _ => "is discarded, or fails a test that its shader starts",
    }
}

fn draw(item: &Item) -> Node {
    let row = |touch: &Touch| {
        vec![
            touch.primitive.to_string(),
            touch.layer.to_string(),
            if touch.faces_back { "back" } else { "front" }.into(),
            touch.depth.to_string(),
            samples(touch.covered_samples),
            samples(touch.passed_samples),
        ]
    };
    let traces = (1..).zip(&item.work.traces);
    (item.node(Role::Line).summarised(verdict(item.work)))
        .with_table(TOUCHES, item.work.touches.iter().map(row).collect())
        .with_children(traces.map(|(number, run)| trace(run).numbered(number)))
}

fn samples(mask: u8) -> String {
    let numbers = (0..u8::BITS).filter(|sample| mask >> sample & 1 != 0);
    let numbers: Vec<_> = numbers.map(|sample| format!("s{sample}")).collect();
    if numbers.is_empty() {
        "none".into()
    } else {
        numbers.join(" ")
    }
}

fn trace(trace: &Trace) -> Node {
    let row = |step: &Step| {
        let line = trace
            .listing
            .find(step.at)
            .map(|line| &trace.listing.lines[line]);
        let mut writes = step.writes.clone();
        writes.sort_by_key(|(place, _)| match place {
            Place::Register(register) => (register.file, register.number),
            Place::Tile(word) => ('t', (*word).into()),
        });
        let text = line.map(|line| line.text.clone()).unwrap_or_default();
        let show = if writes_half(&text) { halves } else { word };
        let writes: Vec<_> = writes
            .iter()
            .map(|&(place, bits)| format!("{place} = {}", show(bits)))
            .collect();
        vec![step.at.to_string(), text, writes.join(", ")]
    };
    let mut summary = counted(trace.steps.len(), "instruction");
    if trace.omitted_steps > 0 {
        summary += &format!(", and {} more that are not shown", trace.omitted_steps);
    }
    (Node::new(Role::Folded, "trace").summarised(summary))
        .with_table(STEPS, trace.steps.iter().map(row).collect())
}

/// Assembly text puts the destination first, and ends a half's name in `l` or `h`.
fn writes_half(instruction: &str) -> bool {
    let destination = instruction
        .split(' ')
        .nth(1)
        .and_then(|operand| operand.split(['.', ',']).next());
    destination.is_some_and(|name| name.starts_with('r') && name.ends_with(['l', 'h']))
}

fn halves(bits: u32) -> String {
    let [low, high] = [bits & 0xffff, bits >> 16].map(half_to_float);
    format!("{bits:#010x} (l {low:?}, h {high:?})")
}

/// Registers have no type, so a float is shown beside the bits wherever it would be a likely one.
fn word(bits: u32) -> String {
    let float = f32::from_bits(bits);
    match bits {
        _ if (1e-6..1e7).contains(&float.abs()) => format!("{bits:#010x} ({float:?})"),
        0..=0xffff => bits.to_string(),
        _ => format!("{bits:#010x}"),
    }
}
