//! One web page that needs no other file. It has no script, and its policy forbids any.

use std::fmt::{self, Display, Write as _};
use std::io::{Result, Write};

use base64::prelude::{BASE64_STANDARD, Engine};
use russet_gpu::inspect::{Listing, Picture};

use super::{Listings, Writer, abridged, printable};
use crate::tree::{Figure, Node, Role, Table};

/// A browser slows down on much more.
const MOST_BYTES: usize = 32 << 20;
const MOST_ENLARGEMENT: u32 = 4;
const POLICY: &str = "default-src 'none'; img-src data:; style-src 'unsafe-inline'";
const STYLE: &str = include_str!("page.css");
const SWAP_FILTER: &str = r#"<svg width="0" height="0" aria-hidden="true"><filter id="swap" color-interpolation-filters="sRGB"><feColorMatrix values="0 0 1 0 0 0 1 0 0 0 1 0 0 0 0 0 0 0 1 0"/></filter></svg>"#;

/// Displays as text, in an element or in a quoted attribute.
struct Escaped<'a>(&'a str);

impl Display for Escaped<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        printable(self.0)
            .chars()
            .try_for_each(|letter| match letter {
                '&' | '<' | '>' | '"' | '\'' => write!(f, "&#{};", u32::from(letter)),
                _ => f.write_char(letter),
            })
    }
}

pub struct Page<'a> {
    out: &'a mut dyn Write,
    written_bytes: usize,
    /// What has not been written yet.
    html: String,
    /// The links to submissions and commands, which are written last.
    contents: String,
    sections: usize,
    listings: Listings,
    has_raw_picture: bool,
}

impl<'a> Page<'a> {
    pub fn begin(head: &Node, out: &'a mut dyn Write) -> Result<Self> {
        let mut page = Self {
            out,
            written_bytes: 0,
            html: String::new(),
            contents: String::new(),
            sections: 0,
            listings: Listings::default(),
            has_raw_picture: false,
        };
        page.put(|page| page.head(head))?;
        Ok(page)
    }

    fn put(&mut self, build: impl FnOnce(&mut Self) -> fmt::Result) -> Result<()> {
        build(self).map_err(std::io::Error::other)?;
        self.written_bytes += self.html.len();
        self.out
            .write_all(std::mem::take(&mut self.html).as_bytes())
    }

    fn head(&mut self, head: &Node) -> fmt::Result {
        let (kind, title) = (Escaped(&head.name), Escaped(&head.summary));
        write!(
            self.html,
            r#"<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{POLICY}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<style>
{STYLE}</style>
<main>
<header><p>Russet {kind}</p><h1>{title}</h1><dl>"#
        )?;
        for field in head.notable_fields() {
            let (name, value) = (Escaped(&field.name), Escaped(&field.value));
            write!(self.html, "<div><dt>{name}</dt><dd>{value}</dd></div>")?;
        }
        writeln!(self.html, "</dl></header>")
    }

    /// `depth` counts the sections that enclose the node.
    fn node(&mut self, node: &Node, depth: usize) -> fmt::Result {
        if self.is_full() {
            return Ok(());
        }
        let heading = Heading(node);
        let close = match (node.role, &node.figure) {
            (_, Some(figure)) => return self.figure(node, figure),
            (Role::Section, _) => {
                self.sections += 1;
                let (id, level) = (self.sections, (depth + 2).min(6));
                if depth < 2 {
                    let has_alert = node.children.iter().any(|child| child.role == Role::Alert);
                    let alert = if has_alert { " troubled" } else { "" };
                    write!(
                        self.contents,
                        r##"<a class="depth{depth}{alert}" href="#s{id}">{heading}</a>"##
                    )?;
                }
                write!(
                    self.html,
                    r#"<section id="s{id}" class="depth{depth}"><h{level}>{heading}</h{level}>"#
                )?;
                "section"
            }
            (Role::Folded, _) => {
                write!(self.html, "<details><summary>{heading}</summary>")?;
                "details"
            }
            (role, _) => {
                let class = if role == Role::Alert { "alert" } else { "line" };
                write!(self.html, r#"<div class="{class}"><p>{heading}</p>"#)?;
                "div"
            }
        };
        self.fields(node)?;
        node.table.iter().try_for_each(|table| self.table(table))?;
        node.code
            .iter()
            .try_for_each(|listing| self.code(listing))?;
        let depth = depth + usize::from(node.role == Role::Section);
        for run in node
            .children
            .chunk_by(|a, b| a.figure.is_some() == b.figure.is_some())
        {
            let is_gallery = run[0].figure.is_some();
            self.html += if is_gallery {
                r#"<div class="figures">"#
            } else {
                ""
            };
            run.iter().try_for_each(|child| self.node(child, depth))?;
            self.html += if is_gallery { "</div>" } else { "" };
        }
        writeln!(self.html, "</{close}>")
    }

    fn fields(&mut self, node: &Node) -> fmt::Result {
        if node.notable_fields().next().is_none() {
            return Ok(());
        }
        self.html += "<ul>";
        for field in node.notable_fields() {
            let value = abridged(&field.value);
            let (name, value) = (Escaped(&field.name), Escaped(&value));
            match field.value.as_str() {
                "true" => write!(self.html, "<li><b>{name}</b>")?,
                _ => write!(self.html, "<li>{name} <b>{value}</b>")?,
            }
        }
        self.html.write_str("</ul>")
    }

    /// In a table that ends in a total, each count lies on a bar of its share.
    fn table(&mut self, table: &Table) -> fmt::Result {
        let numeric: Vec<_> = (0..table.columns.len())
            .map(|column| table.is_numeric(column))
            .collect();
        let class = |column: usize| if numeric[column] { r#" class="n""# } else { "" };
        let total = table.rows.last().filter(|row| row[0] == "total");
        self.html += r#"<div class="table"><table><thead><tr>"#;
        for (column, name) in table.columns.iter().enumerate() {
            write!(self.html, "<th{}>{name}", class(column))?;
        }
        self.html += "<tbody>";
        for row in &table.rows {
            let is_total = total.is_some_and(|total| std::ptr::eq(total, row));
            self.html += if is_total { "<tfoot><tr>" } else { "\n<tr>" };
            for (column, cell) in row.iter().enumerate() {
                let share =
                    || (100 * cell.parse::<u128>().ok()?).checked_div(total?[column].parse().ok()?);
                let bar = share().filter(|&share| share > 0 && !is_total);
                let bar = bar
                    .map(|share| format!(r#" style="--share:{share}%""#))
                    .unwrap_or_default();
                write!(self.html, "<td{}{bar}>{}", class(column), Escaped(cell))?;
            }
        }
        self.html.write_str("</table></div>")
    }

    fn code(&mut self, listing: &std::sync::Arc<Listing>) -> fmt::Result {
        let (number, is_new) = self.listings.number(listing);
        if !is_new {
            return write!(
                self.html,
                r##"<p><a href="#c{number}">The same code as before</a></p>"##
            );
        }
        write!(self.html, r#"<pre id="c{number}">"#)?;
        for line in &listing.lines {
            let (mnemonic, rest) = line.text.split_once(' ').unwrap_or((&line.text, ""));
            writeln!(
                self.html,
                "<i>{}</i>  <b>{}</b> {}",
                line.at,
                Escaped(mnemonic),
                Escaped(rest)
            )?;
        }
        self.html.write_str("</pre>")
    }

    fn figure(&mut self, node: &Node, figure: &Figure) -> fmt::Result {
        // A target's alpha is seldom its opacity.
        let mut opaque: Picture = figure.picture.clone();
        opaque
            .rgba
            .iter_mut()
            .skip(3)
            .step_by(4)
            .for_each(|alpha| *alpha = u8::MAX);
        let png = BASE64_STANDARD.encode(russet_replay::png(&opaque).map_err(|_| fmt::Error)?);
        let (name, class) = (
            Escaped(&node.name),
            if figure.is_raw { "raw" } else { "typed" },
        );
        self.has_raw_picture |= figure.is_raw;
        write!(
            self.html,
            r#"<figure style="max-width:{}px"><div><img class="{class}" alt="{name}" width="{}" height="{}" src="data:image/png;base64,{png}">"#,
            MOST_ENLARGEMENT * opaque.width,
            opaque.width,
            opaque.height
        )?;
        if let Some([x, y]) = figure.mark.map(|mark| mark.map(|share| 100.0 * share)) {
            write!(
                self.html,
                r#"<span style="left:{x:.2}%;top:{y:.2}%"></span>"#
            )?;
        }
        writeln!(
            self.html,
            "</div><figcaption>{}</figcaption></figure>",
            Heading(node)
        )
    }
}

struct Heading<'a>(&'a Node);

impl Display for Heading<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let node = self.0;
        write!(f, "<strong>{}</strong>", Escaped(&node.title()))?;
        if !node.summary.is_empty() {
            write!(f, " <span>{}</span>", Escaped(&node.summary))?;
        }
        node.at
            .iter()
            .try_for_each(|at| write!(f, " <code>{at}</code>"))
    }
}

impl Writer for Page<'_> {
    fn add(&mut self, node: &Node) -> Result<()> {
        self.put(|page| page.node(node, 0))
    }

    fn finish(&mut self, last_words: Option<&str>) -> Result<()> {
        self.put(|page| {
            if let Some(words) = last_words {
                writeln!(page.html, "<footer>{}</footer>", Escaped(words))?;
            }
            page.html += "</main>\n<nav>";
            if page.has_raw_picture {
                write!(
                    page.html,
                    r#"<label><input type="checkbox"> Swap red and blue</label>{SWAP_FILTER}"#
                )?;
            }
            writeln!(page.html, "{}</nav>\n</html>", page.contents)
        })?;
        self.out.flush()
    }

    fn is_full(&self) -> bool {
        self.written_bytes + self.html.len() > MOST_BYTES
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markup_and_control_characters_are_spelt_out() {
        let shown = Escaped("<a href='x'>&\"\u{1b}[2J\u{202e}é").to_string();
        assert_eq!(
            shown,
            r"&#60;a href=&#39;x&#39;&#62;&#38;&#34;\u{1b}[2J\u{202e}é"
        );
    }
}
