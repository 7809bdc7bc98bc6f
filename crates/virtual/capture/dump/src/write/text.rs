//! An indented tree.

use std::io::{Result, Write};

use super::{Listings, Writer, abridged, printable};
use crate::tree::{Node, Table};

const INDENT: usize = 2;
/// Fields go on to another line here.
const WIDTH: usize = 120;
/// A longer cell pushes the rest of its own row aside.
const COLUMN_WIDTH: usize = 64;

pub struct Text<'a> {
    out: &'a mut dyn Write,
    listings: Listings,
}

impl<'a> Text<'a> {
    pub fn begin(head: &Node, out: &'a mut dyn Write) -> Result<Self> {
        let mut text = Self {
            out,
            listings: Listings::default(),
        };
        text.line(0, &heading(head))?;
        for field in head.notable_fields() {
            text.line(INDENT, &format!("{}: {}", field.name, field.value))?;
        }
        Ok(text)
    }

    fn line(&mut self, indent: usize, text: &str) -> Result<()> {
        writeln!(self.out, "{:indent$}{}", "", printable(text.trim_end()))
    }

    fn node(&mut self, indent: usize, node: &Node) -> Result<()> {
        let (mut line, mut line_indent) = (heading(node), indent);
        let mut gap = if node.summary.is_empty() { ": " } else { "; " };
        for field in node.notable_fields() {
            let text = match field.value.as_str() {
                "true" => field.name.clone(),
                value => format!("{}={}", field.name, abridged(value)),
            };
            if line_indent + line.len() + gap.len() + text.len() > WIDTH {
                self.line(line_indent, &std::mem::take(&mut line))?;
                (line_indent, gap) = (indent + 2 * INDENT, "");
            }
            line.extend([gap, &text]);
            gap = " ";
        }
        self.line(line_indent, &line)?;
        let indent = indent + INDENT;
        if let Some(table) = &node.table {
            self.table(indent, table)?;
        }
        if let Some(listing) = &node.code {
            match self.listings.number(listing) {
                (_, false) => self.line(indent, "(listed above)")?,
                (_, true) => (listing.lines.iter()).try_for_each(|line| {
                    self.line(indent, &format!("{}  {}", line.at, line.text))
                })?,
            }
        }
        node.children
            .iter()
            .try_for_each(|child| self.node(indent, child))
    }

    fn table(&mut self, indent: usize, table: &Table) -> Result<()> {
        let names = table.columns.iter().map(ToString::to_string).collect();
        let rows = || [&names].into_iter().chain(&table.rows);
        let shape = |column: usize| {
            let width = rows().map(|row| row[column].chars().count()).max();
            (
                width.unwrap_or(0).min(COLUMN_WIDTH),
                table.is_numeric(column),
            )
        };
        let shapes: Vec<_> = (0..table.columns.len()).map(shape).collect();
        for row in rows() {
            let cells =
                row.iter()
                    .zip(&shapes)
                    .map(|(cell, &(width, is_numeric))| match is_numeric {
                        true => format!("{cell:>width$}  "),
                        false => format!("{cell:width$}  "),
                    });
            self.line(indent, &cells.collect::<String>())?;
        }
        Ok(())
    }
}

fn heading(node: &Node) -> String {
    let mut heading = node.title();
    heading.extend(node.at.map(|at| format!(" at {at}")));
    if !node.summary.is_empty() {
        heading.extend([": ", &node.summary]);
    }
    heading
}

impl Writer for Text<'_> {
    fn add(&mut self, node: &Node) -> Result<()> {
        self.line(0, "")?;
        self.node(0, node)
    }

    fn finish(&mut self, last_words: Option<&str>) -> Result<()> {
        if let Some(words) = last_words {
            self.line(0, "")?;
            self.line(0, words)?;
        }
        self.out.flush()
    }
}
