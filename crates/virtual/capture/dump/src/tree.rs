//! The one shape that every format prints.

use std::sync::Arc;

use russet_gpu::inspect::{Field, Listing, Picture};
use russet_memory::GpuVa;

/// What a node is to a reader, which decides how a page lays it out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Role {
    /// Always shown, under a heading.
    Section,
    /// Folded away until it is asked for.
    Folded,
    /// A line within its parent.
    #[default]
    Line,
    /// Something that went wrong.
    Alert,
    /// Shown as its picture, if it has one.
    Figure,
}

#[derive(Clone, Debug, Default)]
pub struct Node {
    pub role: Role,
    pub name: String,
    /// Among its like, from 1.
    pub number: Option<u64>,
    pub summary: String,
    pub at: Option<GpuVa>,
    pub fields: Vec<Field>,
    pub table: Option<Table>,
    pub code: Option<Arc<Listing>>,
    pub figure: Option<Figure>,
    pub children: Vec<Node>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Table {
    pub columns: &'static [&'static str],
    pub rows: Vec<Vec<String>>,
}

#[derive(Clone, Debug)]
pub struct Figure {
    pub picture: Picture,
    /// Where the followed pixel is, as shares of the width and the height.
    pub mark: Option<[f32; 2]>,
    /// The order of its channels is unknown.
    pub is_raw: bool,
}

impl Node {
    pub fn new(role: Role, name: impl Into<String>) -> Self {
        Self {
            role,
            name: name.into(),
            ..Self::default()
        }
    }

    pub fn numbered(self, number: u64) -> Self {
        Self {
            number: Some(number),
            ..self
        }
    }

    pub fn summarised(self, summary: impl ToString) -> Self {
        Self {
            summary: summary.to_string(),
            ..self
        }
    }

    pub fn with_field(mut self, name: impl ToString, value: impl ToString) -> Self {
        self.fields.push(Field {
            name: name.to_string(),
            value: value.to_string(),
        });
        self
    }

    pub fn with_table(self, columns: &'static [&'static str], rows: Vec<Vec<String>>) -> Self {
        Self {
            table: Some(Table { columns, rows }),
            ..self
        }
    }

    pub fn with_children(mut self, children: impl IntoIterator<Item = Self>) -> Self {
        self.children.extend(children);
        self
    }

    pub fn title(&self) -> String {
        match self.number {
            Some(number) => format!("{} {number}", self.name),
            None => self.name.clone(),
        }
    }

    /// Leaves out the flags that are clear and the unexplained bits that are zero.
    pub fn notable_fields(&self) -> impl Iterator<Item = &Field> {
        self.fields
            .iter()
            .filter(|field| match field.value.as_str() {
                "false" | "None" => false,
                "0" => !field.name.contains("unknown"),
                _ => true,
            })
    }
}

impl Table {
    /// Whether a column holds nothing but numbers, and so is aligned to the right.
    pub fn is_numeric(&self, column: usize) -> bool {
        let is_number = |cell: &String| cell.is_empty() || cell.parse::<f64>().is_ok();
        self.rows.iter().all(|row| is_number(&row[column]))
    }
}
