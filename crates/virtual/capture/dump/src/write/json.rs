//! One JSON object, with a line for each submission.

use std::io::{Result, Write};

use serde_json::{Map, Value, json};

use super::Writer;
use crate::tree::Node;

const VERSION: u32 = 1;

pub struct Json<'a> {
    out: &'a mut dyn Write,
    is_empty: bool,
}

impl<'a> Json<'a> {
    pub fn begin(head: &Node, out: &'a mut dyn Write) -> Result<Self> {
        write!(
            out,
            r#"{{"version":{VERSION},"head":{},"submissions":["#,
            value(head)
        )?;
        Ok(Self {
            out,
            is_empty: true,
        })
    }
}

/// Flags and decimal numbers get their own types. Addresses stay text, which keeps all 64 bits.
fn typed(text: &str) -> Value {
    match text.parse() {
        Ok(Value::Bool(flag)) => flag.into(),
        Ok(Value::Number(number)) if number.to_string() == text => number.into(),
        _ => text.into(),
    }
}

fn value(node: &Node) -> Value {
    let mut object = Map::new();
    let mut set =
        |name: &str, value: Option<Value>| object.extend(value.map(|value| (name.into(), value)));
    set("name", Some(node.name.as_str().into()));
    set("number", node.number.map(Value::from));
    set(
        "summary",
        (!node.summary.is_empty()).then(|| node.summary.as_str().into()),
    );
    set("address", node.at.map(|at| at.to_string().into()));
    let fields = node
        .fields
        .iter()
        .map(|field| (field.name.as_str(), typed(&field.value)));
    set(
        "fields",
        (!node.fields.is_empty()).then(|| fields.collect()),
    );
    set(
        "rows",
        node.table.as_ref().map(|table| {
            let row = |cells: &Vec<String>| -> Value {
                let names = table.columns.iter().map(|name| name.replace(' ', "_"));
                names.zip(cells.iter().map(|cell| typed(cell))).collect()
            };
            table.rows.iter().map(row).collect()
        }),
    );
    set(
        "code",
        node.code.as_ref().map(|listing| {
            let lines = listing.lines.iter();
            lines
                .map(|line| json!({"address": line.at.to_string(), "text": line.text}))
                .collect()
        }),
    );
    let children = node.children.iter().map(value);
    set(
        "children",
        (!node.children.is_empty()).then(|| children.collect()),
    );
    object.into()
}

impl Writer for Json<'_> {
    fn add(&mut self, node: &Node) -> Result<()> {
        let comma = if std::mem::take(&mut self.is_empty) {
            ""
        } else {
            ","
        };
        write!(self.out, "{comma}\n{}", value(node))
    }

    fn finish(&mut self, _: Option<&str>) -> Result<()> {
        writeln!(self.out, "\n]}}")?;
        self.out.flush()
    }
}
