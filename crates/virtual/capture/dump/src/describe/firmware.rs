//! The firmware's structures as they stood at a command's doorbell.

use russet_firmware::Snapshot;
use russet_memory::GpuVa;

use super::counted;
use crate::tree::{Node, Role, Table};

pub fn firmware(snapshot: &Snapshot) -> Node {
    let structures = snapshot.structures();
    let nodes = structures.iter().map(|structure| {
        let row = |(register, value): &(u32, u64)| {
            vec![format!("{register:#07x}"), format!("{value:#x}")]
        };
        let rows: Vec<_> = structure.registers.iter().map(row).collect();
        let node = Node {
            at: Some(GpuVa(structure.address)),
            table: (!rows.is_empty()).then_some(Table {
                columns: &["register", "value"],
                rows,
            }),
            ..Node::new(Role::Line, structure.name)
        };
        let fields = structure.fields.iter();
        fields.fold(node, |node, (field, bytes)| {
            node.with_field(field.name, value(bytes))
        })
    });
    Node::new(Role::Folded, "firmware")
        .summarised(counted(structures.len(), "structure") + " at the doorbell")
        .with_children(nodes)
}

/// A number, or the 32-bit words of an array without the zeros at its end.
fn value(bytes: &[u8]) -> String {
    let number = |bytes: &[u8]| {
        bytes
            .iter()
            .rfold(0, |number, &byte| number << 8 | u64::from(byte))
    };
    let used = bytes
        .iter()
        .rposition(|&byte| byte != 0)
        .map_or(0, |last| last + 1);
    if bytes.len() > size_of::<u64>() && used > 0 {
        let words = bytes[..used].chunks(size_of::<u32>());
        let words: Vec<_> = words.map(|word| format!("{:#x}", number(word))).collect();
        return format!("[{}]", words.join(", "));
    }
    match number(&bytes[..used]) {
        small @ 0..=0xffff => small.to_string(),
        large => format!("{large:#x}"),
    }
}
