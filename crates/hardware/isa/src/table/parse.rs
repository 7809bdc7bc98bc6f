//! Reads the notation that the parent module describes.

use super::codec::{Case, Codec};
use super::{FieldLayout, Form, OperandLayout, Reading};
use crate::bits::{Pattern, Scatter, low_mask};
use crate::instruction::{MAX_FIELDS, MAX_OPERANDS};
use crate::names::code_of;
use crate::text::parse_integer;
use crate::{Evidence, File, Flags, MAX_LENGTH_BYTES, Named, Size};

type Result<T> = std::result::Result<T, String>;
type Names = &'static [(&'static str, i64)];
type Line = Vec<&'static str>;

/// A line that starts a definition, and the lines under it.
struct Block {
    head: Line,
    body: Vec<Line>,
}

/// A named run of an operand's gathered bits.
struct Piece {
    name: &'static str,
    first_bit: u32,
    width: u32,
}

struct Parser<'a> {
    op_names: Names,
    field_names: Names,
    blocks: &'a [Block],
    codec_pieces: Vec<(&'static str, Vec<Piece>)>,
}

pub(super) fn parse(
    op_names: Names,
    field_names: Names,
    sources: &[&'static str],
) -> Result<(Vec<Codec>, Vec<Form>)> {
    let blocks = split_blocks(sources)?;
    let mut parser = Parser {
        op_names,
        field_names,
        blocks: &blocks,
        codec_pieces: Vec::new(),
    };
    let (mut codecs, mut forms) = (Vec::new(), Vec::new());
    for block in &blocks {
        let context = |cause| format!("in `{}`: {cause}", block.head.join(" "));
        match block.head[0] {
            "codec" => codecs.push(parser.codec(block).map_err(context)?),
            "form" => parser.forms(block, &mut forms).map_err(context)?,
            _ => {}
        }
    }
    Ok((codecs, forms))
}

fn split_blocks(sources: &[&'static str]) -> Result<Vec<Block>> {
    let mut blocks = Vec::new();
    for text in sources.iter().flat_map(|source| source.lines()) {
        let line: Line = text
            .split('#')
            .next()
            .unwrap_or_default()
            .split_ascii_whitespace()
            .collect();
        match line[..] {
            [] => {}
            ["map" | "codec" | "group" | "form", _, ..] => blocks.push(Block {
                head: line,
                body: Vec::new(),
            }),
            _ => blocks
                .last_mut()
                .ok_or_else(|| format!("`{text}` is outside any definition"))?
                .body
                .push(line),
        }
    }
    Ok(blocks)
}

fn integer(text: &str) -> Result<i64> {
    parse_integer(text).ok_or_else(|| format!("`{text}` is no number"))
}

fn range(text: &str) -> Result<std::ops::RangeInclusive<i64>> {
    let (first, last) = text.split_once(':').unwrap_or((text, text));
    Ok(integer(first)?..=integer(last)?)
}

fn assignment(text: &str) -> Result<(&str, &str)> {
    text.split_once('=')
        .ok_or_else(|| format!("`{text}` has no `=`"))
}

fn find_piece<'a>(pieces: &'a [Piece], name: &str) -> Result<&'a Piece> {
    pieces
        .iter()
        .find(|piece| piece.name == name)
        .ok_or_else(|| format!("no piece `{name}`"))
}

/// Places value bits from `next` on at a list of positions, and returns the bit after the last.
/// `resolve` turns one item of the list into positions; those from `end` on read as zero.
fn place_list(
    scatter: &mut Scatter,
    list: &str,
    mut next: u32,
    end: i64,
    resolve: &dyn Fn(&str) -> Result<std::ops::RangeInclusive<i64>>,
) -> Result<u32> {
    for item in list.split(',') {
        let positions = if matches!(item, "zero" | "one") {
            end..=end
        } else {
            resolve(item)?
        };
        for position in positions {
            if next == u64::BITS {
                return Err(format!("`{list}` is wider than 64 bits"));
            }
            match if position < 0 {
                position + end
            } else {
                position
            } {
                position if position >= end => scatter.pin(next, item == "one"),
                position => scatter.place(next, position as u32),
            }
            next += 1;
        }
    }
    Ok(next)
}

fn instruction_bits(list: &str, form: &Form) -> Result<Scatter> {
    let mut scatter = Scatter::default();
    place_list(
        &mut scatter,
        list,
        0,
        i64::from(form.length_bytes) * 8,
        &range,
    )?;
    Ok(scatter)
}

fn place_pieces(scatter: &mut Scatter, list: &str, next: u32, pieces: &[Piece]) -> Result<u32> {
    place_list(scatter, list, next, 64, &|item| {
        let (name, part) = item.split_once('.').unwrap_or((item, ""));
        let piece = find_piece(pieces, name)?;
        let part = if part.is_empty() {
            0..=i64::from(piece.width) - 1
        } else {
            range(part)?
        };
        Ok(part.start() + i64::from(piece.first_bit)..=part.end() + i64::from(piece.first_bit))
    })
}

fn case_kind(kind: &str) -> Result<(File, Size)> {
    let (file, size) = kind.split_at(
        kind.find(|c: char| c.is_ascii_digit())
            .unwrap_or(kind.len()),
    );
    let file = match file {
        "none" => Some(File::None),
        "imm" | "simm" => Some(File::Immediate),
        "float" => Some(File::Float),
        prefix => crate::text::file_with_prefix(prefix),
    };
    match (file, size) {
        (Some(file), "16") => Ok((file, Size::Half)),
        (Some(file), "32" | "") => Ok((file, Size::Word)),
        (Some(file), "64") => Ok((file, Size::Double)),
        _ => Err(format!("no operand kind `{kind}`")),
    }
}

fn case(line: &[&str], pieces: &[Piece]) -> Result<Case> {
    let ["case", kind, number, items @ ..] = line else {
        return Err(format!("`{}` is no case", line.join(" ")));
    };
    let (file, size) = case_kind(kind)?;
    let mut case = Case {
        file,
        size,
        is_signed: *kind == "simm",
        ..Case::default()
    };
    place_pieces(&mut case.number, number, 0, pieces)?;
    for item in items {
        if let Some((list, value)) = item.split_once(['=', '?']) {
            let mut bits = Scatter::default();
            place_pieces(&mut bits, list, 0, pieces)?;
            let value = integer(value)? as u64;
            if item.contains('?') {
                let mut mask = Pattern::default();
                bits.mark(&mut mask.bits);
                case.usual_mask |= mask.bits.0[0];
                bits.suggest(&mut case.template, value, u64::MAX);
            } else if !bits.settle(&mut case.template, value, u64::MAX) {
                return Err(format!("`{item}` does not fit"));
            }
        } else {
            let (flag, piece) = item.split_once('@').unwrap_or((item, item));
            let bit = Flags::NAMES
                .iter()
                .position(|&name| name == flag)
                .ok_or_else(|| format!("no flag `{flag}`"))?;
            place_pieces(&mut case.flags, piece, bit as u32, pieces)?;
        }
    }
    Ok(case)
}

impl Parser<'_> {
    fn definition(&self, kind: &str, name: &str) -> Result<&Block> {
        let found = self
            .blocks
            .iter()
            .find(|block| block.head[1] == name && block.head[0] == kind);
        found.ok_or_else(|| format!("no {kind} `{name}`"))
    }

    fn codec(&mut self, block: &Block) -> Result<Codec> {
        let mut pieces = Vec::new();
        let mut first_bit = 0;
        for text in &block.head[2..] {
            let (name, width) = text.split_once(':').unwrap_or((text, "1"));
            let width = integer(width)? as u32;
            pieces.push(Piece {
                name,
                first_bit,
                width,
            });
            first_bit += width;
        }
        if first_bit > u64::BITS {
            return Err("the pieces are wider than 64 bits".into());
        }
        let cases = block
            .body
            .iter()
            .map(|line| case(line, &pieces))
            .collect::<Result<_>>()?;
        self.codec_pieces.push((block.head[1], pieces));
        Ok(Codec { cases })
    }

    /// Adds one form for each operation that the block names.
    fn forms(&self, block: &Block, forms: &mut Vec<Form>) -> Result<()> {
        let slash = block
            .head
            .iter()
            .position(|&word| word == "/")
            .ok_or("no `/`")?;
        let (length, evidence, label) = match block.head[slash + 1..] {
            [length, evidence] => (length, evidence, length),
            [length, evidence, label] => (length, evidence, label),
            _ => return Err("expected length, evidence and an optional label".into()),
        };
        let mut shared = Form {
            op: 0,
            length_bytes: integer(length)?.clamp(1, MAX_LENGTH_BYTES as i64) as u8,
            evidence: code_of(Evidence::NAMES, evidence)
                .and_then(Evidence::from_code)
                .ok_or("no such evidence")?,
            label,
            template: Pattern::default(),
            operands: Vec::new(),
            fields: Vec::new(),
        };
        let mut opcode = Scatter::default();
        self.body(&block.body, &mut shared, &mut opcode)?;
        if shared.operands.len() > MAX_OPERANDS || shared.fields.len() > MAX_FIELDS {
            return Err("too many operands or fields".into());
        }
        for text in &block.head[1..slash] {
            let (name, code) = text.split_once(':').unwrap_or((text, "0"));
            let mut form = shared.clone();
            form.op = code_of(self.op_names, name)
                .ok_or_else(|| format!("no operation `{name}`"))? as u16;
            if !opcode.settle(&mut form.template, integer(code)? as u64, u64::MAX) {
                return Err(format!("`{text}` does not fit the opcode"));
            }
            if forms
                .iter()
                .any(|other| other.op == form.op && other.label == label)
            {
                return Err(format!("`{name}` has two forms labelled `{label}`"));
            }
            forms.push(form);
        }
        Ok(())
    }

    fn body(&self, lines: &[Line], form: &mut Form, opcode: &mut Scatter) -> Result<()> {
        for line in lines {
            match line[..] {
                ["operand", codec, ref places @ ..] => {
                    form.operands.push(self.operand(codec, places, form)?)
                }
                ["opcode", list] => *opcode = instruction_bits(list, form)?,
                ["use", ref groups @ ..] => {
                    for group in groups {
                        self.body(&self.definition("group", group)?.body, form, opcode)?;
                    }
                }
                ["field", ref fields @ ..] => {
                    for text in fields {
                        let layout = self.field(text, form)?;
                        form.fields.retain(|earlier| earlier.field != layout.field);
                        form.fields.push(layout);
                    }
                }
                [keyword @ ("fixed" | "usual"), ref items @ ..] => {
                    for item in items {
                        let (list, value) = assignment(item)?;
                        let (bits, value) = (instruction_bits(list, form)?, integer(value)? as u64);
                        if keyword == "usual" && value & !low_mask(bits.width) == 0 {
                            bits.suggest(&mut form.template, value, u64::MAX);
                        } else if !bits.settle(&mut form.template, value, u64::MAX) {
                            return Err(format!("`{item}` does not fit"));
                        }
                    }
                }
                _ => return Err(format!("cannot read `{}`", line.join(" "))),
            }
        }
        Ok(())
    }

    fn operand(&self, name: &str, places: &[&str], form: &Form) -> Result<OperandLayout> {
        let codec = self
            .codec_pieces
            .iter()
            .position(|entry| entry.0 == name)
            .ok_or_else(|| format!("no codec `{name}`"))?;
        let mut bits = Scatter::default();
        for place in places {
            let (piece, list) = assignment(place)?;
            let piece = find_piece(&self.codec_pieces[codec].1, piece)?;
            let end = place_list(
                &mut bits,
                list,
                piece.first_bit,
                i64::from(form.length_bytes) * 8,
                &range,
            )?;
            if end > piece.first_bit + piece.width {
                return Err(format!("`{place}` is wider than its piece"));
            }
        }
        Ok(OperandLayout { codec, bits })
    }

    fn field(&self, text: &str, form: &Form) -> Result<FieldLayout> {
        let (name, place) = assignment(text)?;
        let field =
            code_of(self.field_names, name).ok_or_else(|| format!("no field `{name}`"))? as u8;
        if let Some(value) = place.strip_prefix('=') {
            return Ok(FieldLayout {
                field,
                bits: Scatter::default(),
                reading: Reading::Implied(integer(value)?),
            });
        }
        let (list, reading) = match place.split_once('/') {
            None => (place, Reading::Unsigned),
            Some((list, "signed")) => (list, Reading::Signed),
            Some((list, map)) => {
                let values = self.definition("map", map)?.head[2..].iter();
                (
                    list,
                    Reading::Mapped(values.map(|text| parse_integer(text)).collect()),
                )
            }
        };
        Ok(FieldLayout {
            field,
            bits: instruction_bits(list, form)?,
            reading,
        })
    }
}
