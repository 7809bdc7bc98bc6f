//! Compares two trees field by field. Where things lie is no difference, unless a field says it.

use std::hash::Hash;

use russet_gpu::inspect::Listing;
use russet_replay::counted;
use similar::{Algorithm, DiffTag, capture_diff_slices};

use crate::tree::{Figure, Node, Role, Table};

const COLUMNS: &[&str] = &["where", "field", "first", "second"];
const ABSENT: &str = "(absent)";
const PRESENT: &str = "(present)";
/// Aligning takes time with the product of the lengths. Longer lists are paired as they come.
const MOST_ALIGNED: usize = 8192;

pub fn head(captures: &[Node; 2]) -> Node {
    let [first, second] = captures;
    let mut head = Node::new(Role::Section, "comparison")
        .summarised(format!("{} and {}", first.summary, second.summary));
    for pair in align(captures.each_ref().map(|node| &node.fields[..]), |field| {
        &field.name
    }) {
        let name = pair
            .into_iter()
            .flatten()
            .next()
            .map_or("", |field| &field.name);
        head = match pair.map(|field| field.map_or(ABSENT, |field| &field.value)) {
            [first, second] if first == second => head.with_field(name, first),
            [first, second] => head.with_field(name, format_args!("{first} and {second}")),
        };
    }
    head
}

/// Gives a table of the differences and their number, if there are any.
pub fn submissions(pair: [Option<&Node>; 2]) -> Option<(Node, usize)> {
    let mut rows = Rows::default();
    match pair {
        // The names and numbers of processes are no part of the work.
        [Some(first), Some(second)] => rows.children("", [first, second]),
        _ => rows.add("", "", pair.map(|node| node.map(|_| PRESENT))),
    }
    let (count, known) = (rows.0.len(), pair.into_iter().flatten().next()?);
    let node = Node {
        number: known.number,
        ..Node::new(Role::Section, &known.name).summarised(&known.summary)
    };
    (count > 0).then(|| (node.with_table(COLUMNS, rows.0), count))
}

/// Pairs the items whose keys agree, in order, and then those that lie between the same pairs.
fn align<'a, T, Key: Hash + Ord>(
    [first, second]: [&'a [T]; 2],
    key: impl Fn(&'a T) -> Key,
) -> Vec<[Option<&'a T>; 2]> {
    let keys = [first, second].map(|items| items.iter().map(&key).collect::<Vec<_>>());
    let runs = match first.len().min(second.len()) {
        1..=MOST_ALIGNED if keys[0] != keys[1] => {
            let operations = capture_diff_slices(Algorithm::Myers, &keys[0], &keys[1]);
            operations
                .iter()
                .map(|operation| operation.as_tag_tuple())
                .collect()
        }
        _ => vec![(DiffTag::Equal, 0..first.len(), 0..second.len())],
    };
    let pairs = runs.into_iter().flat_map(|(_, old, new)| {
        let (old, new) = (&first[old], &second[new]);
        (0..old.len().max(new.len())).map(|index| [old.get(index), new.get(index)])
    });
    pairs.collect()
}

#[derive(Default)]
struct Rows(Vec<Vec<String>>);

impl Rows {
    fn add(&mut self, path: &str, field: &str, values: [Option<&str>; 2]) {
        let [first, second] = values.map(|value| value.unwrap_or(ABSENT));
        if first != second {
            self.0
                .push([path, field, first, second].map(String::from).into());
        }
    }

    /// Compares items that have names; two of different names are each absent from the other side.
    fn named<'a, T>(
        &mut self,
        lists: [&'a [T]; 2],
        key: impl Fn(&'a T) -> (&'a str, &'a str),
        mut compare: impl FnMut(&mut Self, [Option<&'a T>; 2]),
    ) {
        for pair in align(lists, &key) {
            match pair {
                [Some(first), Some(second)] if key(first).0 != key(second).0 => {
                    compare(self, [Some(first), None]);
                    compare(self, [None, Some(second)]);
                }
                _ => compare(self, pair),
            }
        }
    }

    fn children(&mut self, path: &str, parents: [&Node; 2]) {
        let lists = parents.map(|node| &node.children[..]);
        self.named(
            lists,
            |node| (&node.name, &node.summary),
            |rows, pair| {
                let mut titles: Vec<_> = pair.into_iter().flatten().map(Node::title).collect();
                titles.dedup();
                let separator = if path.is_empty() { "" } else { " / " };
                let path = format!("{path}{separator}{}", titles.join(" and "));
                match pair {
                    [Some(first), Some(second)] => rows.nodes(&path, [first, second]),
                    _ => rows.add(&path, "", pair.map(|node| node.map(presence))),
                }
            },
        );
    }

    fn nodes(&mut self, path: &str, pair @ [first, second]: [&Node; 2]) {
        self.add(path, "", pair.map(|node| Some(node.summary.as_str())));
        let lists = pair.map(|node| &node.fields[..]);
        self.named(
            lists,
            |field| (&field.name, ""),
            |rows, pair| {
                let name = pair
                    .into_iter()
                    .flatten()
                    .next()
                    .map_or("", |field| &field.name);
                rows.add(path, name, pair.map(|field| Some(field?.value.as_str())));
            },
        );
        if let (Some(first), Some(second)) = (&first.code, &second.code) {
            self.code(path, [first, second]);
        }
        if let (Some(first), Some(second)) = (&first.table, &second.table) {
            self.tables(path, [first, second]);
        }
        if let (Some(first), Some(second)) = (&first.figure, &second.figure) {
            self.figures(path, [first, second]);
        }
        self.children(path, pair);
    }

    fn code(&mut self, path: &str, pair: [&Listing; 2]) {
        for lines in align(pair.map(|listing| &listing.lines[..]), |line| &line.text) {
            let at = lines
                .into_iter()
                .flatten()
                .next()
                .map(|line| line.at.to_string());
            self.add(
                path,
                &at.unwrap_or_default(),
                lines.map(|line| Some(line?.text.as_str())),
            );
        }
    }

    fn tables(&mut self, path: &str, pair: [&Table; 2]) {
        for rows in align(pair.map(|table| &table.rows[..]), |row| &row[0]) {
            let name = rows.into_iter().flatten().next().map_or("", |row| &row[0]);
            for (index, column) in pair[0].columns.iter().enumerate() {
                let cells = rows.map(|row| Some(row?.get(index)?.as_str()));
                self.add(path, &format!("{name}: {column}"), cells);
            }
        }
    }

    /// Pictures of different sizes differ in their summaries already.
    fn figures(&mut self, path: &str, pair: [&Figure; 2]) {
        let [first, second] = pair.map(|figure| &figure.picture);
        let pixels = first.rgba.chunks(4).zip(second.rgba.chunks(4));
        let mut differing = (0..)
            .zip(pixels)
            .filter(|(_, (first, second))| first != second);
        if let Some((index, pixels)) = differing.next().filter(|_| first.width == second.width) {
            let count = counted(1 + differing.count(), "pixel");
            let field = format!(
                "{count}, from {},{}",
                index % first.width,
                index / first.width
            );
            let [first, second] = <[_; 2]>::from(pixels).map(|rgba| format!("{rgba:?}"));
            self.add(path, &field, [Some(&first), Some(&second)]);
        }
    }
}

fn presence(node: &Node) -> &str {
    if node.summary.is_empty() {
        PRESENT
    } else {
        &node.summary
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pass(draws: &[(&str, u32)]) -> Node {
        let draws = (1..).zip(draws).map(|(number, (summary, mask))| {
            let stencil = Node::new(Role::Line, "stencil").with_field("mask", mask);
            let draw = Node::new(Role::Folded, "draw").numbered(number);
            draw.summarised(summary).with_children([stencil])
        });
        Node::new(Role::Section, "submission").with_children(draws)
    }

    fn rows(first: &[(&str, u32)], second: &[(&str, u32)]) -> Vec<String> {
        let found = submissions([Some(&pass(first)), Some(&pass(second))]);
        let rows = found
            .and_then(|(node, _)| node.table)
            .map(|table| table.rows);
        rows.iter().flatten().map(|row| row.join("|")).collect()
    }

    #[test]
    fn an_inserted_draw_does_not_put_the_rest_out_of_step() {
        let first = [("a", 1), ("b", 2), ("c", 3)];
        assert!(rows(&first, &first).is_empty());
        assert_eq!(
            rows(&first, &[("a", 1), ("new", 9), ("b", 2), ("c", 4)]),
            [
                "draw 2||(absent)|new",
                "draw 3 and draw 4 / stencil|mask|3|4"
            ]
        );
    }

    #[test]
    fn a_draw_that_changes_its_size_is_still_compared() {
        assert_eq!(
            rows(&[("a", 1)], &[("b", 2)]),
            ["draw 1||a|b", "draw 1 / stencil|mask|1|2"]
        );
    }
}
