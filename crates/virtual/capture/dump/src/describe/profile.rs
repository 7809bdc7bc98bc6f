//! What each draw or dispatch of a command cost.

use russet_gpu::inspect::{Inspection, Profile};

use super::command::Item;
use crate::tree::{Node, Role};

const RENDER: &[&str] = &[
    "work",
    "instructions",
    "texture reads",
    "vertices",
    "primitives",
    "stored",
    "vertex buffer bytes",
    "fragments",
    "overdrawn",
    "shaded",
];
const COMPUTE: &[&str] = RENDER.split_at(3).0;

fn counts(profile: &Profile) -> [u64; RENDER.len() - 1] {
    [
        profile.instructions,
        profile.texture_reads,
        profile.vertices,
        profile.primitives,
        profile.stored_primitives,
        profile.vertex_buffer_bytes,
        profile.fragments,
        profile.overdrawn_fragments,
        profile.shaded_fragments,
    ]
}

pub fn table(inspection: &Inspection, items: &[Item]) -> Node {
    let mut rows: Vec<_> = (items.iter())
        .map(|item| (item.node(Role::Line).title(), counts(&item.work.profile)))
        .collect();
    let mut columns = COMPUTE;
    if inspection.size_px.is_some() {
        let pass = Profile {
            shaded_fragments: 0,
            ..inspection.pass.profile
        };
        rows.push(("tile programs".into(), counts(&pass)));
        columns = RENDER;
    }
    let total = std::array::from_fn(|column| rows.iter().map(|(_, row)| row[column]).sum());
    rows.push(("total".into(), total));
    let cells = |(name, counts): (String, [u64; _])| {
        let cells = [name]
            .into_iter()
            .chain(counts.map(|count| count.to_string()));
        cells.take(columns.len()).collect()
    };
    Node::new(Role::Section, "profile").with_table(columns, rows.into_iter().map(cells).collect())
}
