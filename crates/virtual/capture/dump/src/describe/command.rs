//! One command: its registers, its stream with each draw or dispatch, and what it stored.

use russet_capture::Command;
use russet_gpu::inspect::{Block, BlockKind, Failure, Inspection, Program, Record, Target, Work};
use russet_memory::{AddressSpace, GpuVa};

use super::{Sections, counted, pixel, profile};
use crate::tree::{Figure, Node, Role};

/// A draw or a dispatch, with the blocks that lead up to it and end in its own.
pub struct Item<'a> {
    pub name: &'static str,
    pub number: u64,
    pub blocks: &'a [Block],
    pub work: &'a Work,
}

impl Item<'_> {
    pub fn node(&self, role: Role) -> Node {
        Node::new(role, self.name).numbered(self.number)
    }
}

/// Also gives the blocks after the last.
fn items(blocks: &[Block]) -> (Vec<Item<'_>>, &[Block]) {
    let (mut items, mut rest) = (Vec::new(), &blocks[..0]);
    for (number, blocks) in (1..).zip(blocks.split_inclusive(|block| block.work.is_some())) {
        match blocks.last().map(|last| (last.kind, &last.work)) {
            Some((kind, Some(work))) => items.push(Item {
                name: if kind == BlockKind::Draw {
                    "draw"
                } else {
                    "dispatch"
                },
                number,
                blocks,
                work,
            }),
            _ => rest = blocks,
        }
    }
    (items, rest)
}

pub fn command(inspection: &Inspection, memory: &AddressSpace, sections: Sections) -> Node {
    let (items, rest) = items(&inspection.blocks);
    let mut node = heading(inspection, items.len());
    let children = &mut node.children;
    children.extend(
        inspection
            .failure
            .iter()
            .map(|failure| fault(failure, &items)),
    );
    if sections.details {
        let targets = inspection.targets.iter().chain(&inspection.overdraw);
        children.extend(targets.filter_map(|target| figure(target, memory, sections)));
    }
    if let Some(at) = sections.pixel_within(inspection.size_px) {
        children.push(pixel::history(at, &items, &inspection.targets, memory));
    }
    if sections.profile && !items.is_empty() {
        children.push(profile::table(inspection, &items));
    }
    if sections.details {
        let registers = Node::new(Role::Folded, "command")
            .summarised(match inspection.size_px {
                Some(_) => "registers, background and end of tile",
                None => "registers",
            })
            .with_children([record(&inspection.command)]);
        children.push(registers.with_children(work(&inspection.pass)));
        children.extend(items.iter().map(|item| {
            Node {
                at: item.blocks.last().map(|block| block.at),
                ..(item.node(Role::Folded).summarised(&item.work.summary))
                    .with_children([stream(item.blocks)])
                    .with_children(work(item.work))
            }
        }));
        children.extend((!rest.is_empty()).then(|| Node {
            name: "end of the stream".into(),
            ..stream(rest)
        }));
    }
    node
}

/// A command that the firmware never handed to the GPU.
pub fn unstarted(command: &Command) -> Node {
    let (name, registers): (_, &dyn std::fmt::Debug) = match &command.work {
        russet_capture::Work::Render(render) => ("render", render),
        russet_capture::Work::Compute(compute) => ("compute", compute),
    };
    let registers = record(&Record::new("registers", GpuVa(0), registers));
    Node::new(Role::Section, name)
        .summarised("never reached the GPU")
        .with_children([registers])
}

fn heading(inspection: &Inspection, count: usize) -> Node {
    let is_render = inspection.command.name.ends_with("render");
    let (name, noun) = if is_render {
        ("render", "draw")
    } else {
        ("compute", "dispatch")
    };
    let size = inspection
        .size_px
        .map(|[width, height]| format!("{width}x{height}"));
    let partial = Some(inspection.partial_renders).filter(|&count| count > 0);
    let parts = [
        size,
        Some(counted(count, noun)),
        partial.map(|count| counted(count as usize, "partial render")),
    ];
    let parts: Vec<_> = parts.into_iter().flatten().collect();
    Node::new(Role::Section, name).summarised(parts.join(", "))
}

fn fault(failure: &Failure, items: &[Item]) -> Node {
    let mut end = 0;
    let culprit = failure.block.and_then(|block| {
        items.iter().find(|item| {
            end += item.blocks.len();
            block < end
        })
    });
    let mut node = Node::new(Role::Alert, "fault").summarised(&failure.fault);
    if let Some(item) = culprit {
        node = node.with_field(item.name, item.number);
    }
    let suspects = failure.suspects.iter();
    node.with_children(suspects.map(|suspect| Node::new(Role::Line, "suspect").summarised(suspect)))
}

fn figure(target: &Target, memory: &AddressSpace, sections: Sections) -> Option<Node> {
    let most_px = sections.picture_px?;
    let [width, height] = target.size_px;
    let node = Node::new(Role::Figure, &target.name);
    Some(match target.read_within(memory, most_px) {
        Ok(picture) => Node {
            figure: Some(Figure {
                picture,
                mark: sections.pixel_within(Some(target.size_px)).map(|at| {
                    [0, 1].map(|axis| (at[axis] as f32 + 0.5) / target.size_px[axis] as f32)
                }),
                is_raw: target.is_raw(),
            }),
            ..node.summarised(
                target
                    .legend()
                    .map_or_else(|| format!("{width}x{height}"), String::from),
            )
        },
        Err(cause) => node.summarised(format!("has no picture: reading it {cause}")),
    })
}

fn record(record: &Record) -> Node {
    Node {
        at: (record.at.0 != 0).then_some(record.at),
        fields: record.fields(),
        ..Node::new(Role::Line, &record.name)
    }
}

fn stream(blocks: &[Block]) -> Node {
    let block = |block: &Block| match block.records.split_first() {
        Some((words, state)) => record(words).with_children(state.iter().map(record)),
        None => Node {
            at: Some(block.at),
            ..Node::new(Role::Line, format!("{:?}", block.kind).to_lowercase())
        },
    };
    Node::new(Role::Folded, "stream")
        .summarised(counted(blocks.len(), "block"))
        .with_children(blocks.iter().map(block))
}

fn work(work: &Work) -> impl Iterator<Item = Node> {
    let records = work.records.iter().map(record);
    records.chain(work.programs.iter().map(program))
}

fn program(program: &Program) -> Node {
    let listing = &program.listing;
    let mut node = Node::new(Role::Folded, program.unit.to_string())
        .summarised(counted(listing.lines.len(), "instruction"));
    for (index, word) in program.uniforms.iter().enumerate() {
        if *word != 0 {
            node = node.with_field(format_args!("u{index}"), format_args!("{word:#010x}"));
        }
    }
    Node {
        at: Some(listing.entry),
        code: Some(listing.clone()),
        ..node
    }
}
