//! Blames a fault on a block, and on the fields that can have caused it.

use std::fmt;

use russet_lanes::Cause;
use russet_memory::{AccessError, AddressSpace, GpuVa};

use super::{Field, Inspection, Record, Work};
use crate::fault::{Fault, Unit};

/// The one field of a record that could not be decoded.
pub const ERROR_FIELD: &str = "error";
/// An access this far past an address is still put down to it.
const REACH_BYTES: u64 = 64 << 20;

#[derive(Clone, Debug)]
pub struct Failure {
    pub fault: Fault,
    /// The draw whose shader ran, or the block that was being read.
    pub block: Option<usize>,
    /// Fields whose value no source explains or, failing those, that lead to the bad address.
    pub suspects: Vec<Suspect>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Suspect {
    pub record: String,
    pub at: GpuVa,
    pub field: Field,
}

impl fmt::Display for Suspect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { record, at, field } = self;
        match field.name.as_str() {
            ERROR_FIELD => write!(f, "{record}: {}", field.value)?,
            name => write!(f, "{record}.{name} = {}", field.value)?,
        }
        match at.0 {
            0 => Ok(()),
            _ => write!(f, ", at {at}"),
        }
    }
}

impl Failure {
    pub(super) fn new(
        inspection: &Inspection,
        running: Option<usize>,
        memory: &AddressSpace,
        fault: &Fault,
    ) -> Self {
        let block = match fault.unit() {
            Unit::VertexStream | Unit::ComputeStream => {
                let is_named = |block: &super::Block| block.at == fault.at();
                inspection.blocks.iter().rposition(is_named)
            }
            Unit::Launch | Unit::Shader(_) => running,
            _ => None,
        };
        let fields = fields_behind(inspection, block);
        let is_unexplained = |suspect: &&Suspect| {
            suspect.field.name == ERROR_FIELD || suspect.field.value.contains("Reserved(")
        };
        let mut suspects: Vec<_> = fields.iter().filter(is_unexplained).cloned().collect();
        if suspects.is_empty() {
            suspects = leading_to(fields, memory, fault);
        }
        Self {
            fault: fault.clone(),
            block,
            suspects,
        }
    }
}

/// The fields of the command, and of a block with the state that came since the work before it.
fn fields_behind(inspection: &Inspection, block: Option<usize>) -> Vec<Suspect> {
    let mut fields = Vec::new();
    let mut add = |record: &Record| {
        fields.extend(record.fields().into_iter().map(|field| Suspect {
            record: record.name.clone(),
            at: record.at,
            field,
        }))
    };
    add(&inspection.command);
    let mut work = Some(&inspection.pass);
    if let Some(last) = block {
        let mut before = inspection.blocks[..last].iter();
        let previous = before.rposition(|block| block.work.is_some());
        let first = previous.map_or(0, |index| index + 1);
        let blocks = &inspection.blocks[first..=last];
        blocks
            .iter()
            .flat_map(|block| &block.records)
            .for_each(&mut add);
        work = inspection.blocks[last].work.as_deref();
    }
    if let Some(work) = work {
        work.records.iter().for_each(&mut add);
        fields.extend(uniform_pairs(work));
    }
    fields
}

fn uniform_pairs(work: &Work) -> impl Iterator<Item = Suspect> {
    work.programs.iter().flat_map(|program| {
        (0..)
            .step_by(2)
            .zip(program.uniforms.chunks(2))
            .map(|(index, words): (u32, _)| {
                let pair = u64::from(words[0]) | u64::from(*words.get(1).unwrap_or(&0)) << 32;
                Suspect {
                    record: program.unit.to_string(),
                    at: GpuVa(0),
                    field: Field {
                        name: format!("u{index}d"),
                        value: format!("{pair:#x}"),
                    },
                }
            })
    })
}

/// The fields that hold the address at fault, or else the nearest bad address below it.
fn leading_to(fields: Vec<Suspect>, memory: &AddressSpace, fault: &Fault) -> Vec<Suspect> {
    let bad = match fault.cause() {
        Cause::Memory(
            AccessError::UnmappedRead(at)
            | AccessError::UnmappedWrite(at)
            | AccessError::ReadOnly(at),
        ) => *at,
        _ => fault.at(),
    };
    let distance = |suspect: &Suspect| {
        let address = u64::from_str_radix(suspect.field.value.strip_prefix("0x")?, 16).ok()?;
        let distance = bad.0.checked_sub(address).filter(|_| address != 0)?;
        let is_bad = distance == 0 || memory.span_at(GpuVa(address)).is_none();
        (is_bad && distance < REACH_BYTES).then_some(distance)
    };
    let nearest = fields.iter().filter_map(distance).min();
    let is_nearest = |suspect: &Suspect| nearest.is_some() && distance(suspect) == nearest;
    fields.into_iter().filter(is_nearest).collect()
}
