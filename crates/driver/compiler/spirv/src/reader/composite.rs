//! Instructions that only rearrange words: composites, shuffles, selects and bit casts.

use std::ops::Range;

use russet_ir::{Value, Values};
use spirv::Op;

use super::{Data, Reader};
use crate::error::{Result, malformed, within};
use crate::limits;
use crate::module::{Id, Instruction};

impl Reader<'_> {
    pub(super) fn composite(&self, inst: &Instruction) -> Result<Option<Values>> {
        let b = self.b;
        Ok(Some(match inst.op {
            Op::CompositeConstruct => self.concatenate(inst.rest(2))?,
            Op::CompositeExtract => {
                let composite = self.operand(inst, 2)?;
                Values::from_slice(&composite.words[part(composite, inst.rest(3))?])
            }
            Op::CompositeInsert => {
                let composite = self.operand(inst, 3)?;
                let range = part(composite, inst.rest(4))?;
                let words = &composite.words;
                [
                    &words[..range.start],
                    &self.operand(inst, 2)?.words,
                    &words[range.end..],
                ]
                .concat()
                .into()
            }
            Op::VectorShuffle => {
                let size = self.result_type(inst)?.scalar()?.words() as usize;
                let both = self.concatenate(&[inst.word(2)?, inst.word(3)?])?;
                let undefined =
                    self.filled(self.result_type(inst)?, b.undefined(), b.constant(false))?;
                let picks = inst
                    .rest(4)
                    .iter()
                    .flat_map(|&i| (0..size).map(move |word| i as usize * size + word));
                picks
                    .zip(undefined)
                    .map(|(pick, undefined)| both.get(pick).copied().unwrap_or(undefined))
                    .collect()
            }
            Op::VectorExtractDynamic => {
                let (vector, index) = (self.operand(inst, 2)?, self.first_word(inst.word(3)?)?);
                let mut components =
                    (0u32..).zip(vector.words.chunks(vector.ty.scalar()?.words() as usize));
                let first = components
                    .next()
                    .map(|(_, words)| Values::from_slice(words))
                    .unwrap_or_default();
                components.fold(first, |rest, (i, words)| {
                    self.choose(b.ieq(index, i), words, &rest)
                })
            }
            Op::VectorInsertDynamic => {
                let (vector, index) = (self.operand(inst, 2)?, self.first_word(inst.word(4)?)?);
                let new = &self.operand(inst, 3)?.words;
                let components =
                    (0u32..).zip(vector.words.chunks(vector.ty.scalar()?.words() as usize));
                components
                    .flat_map(|(i, old)| self.choose(b.ieq(index, i), new, old))
                    .collect()
            }
            Op::Transpose => {
                let matrix = self.operand(inst, 2)?;
                transpose(&matrix.words, matrix.ty.rows())
            }
            Op::Select => {
                let conditions = &self.operand(inst, 2)?.words;
                let (if_true, if_false) =
                    (&self.operand(inst, 3)?.words, &self.operand(inst, 4)?.words);
                let size = (if_true.len() / conditions.len().max(1)).max(1);
                let sides = if_true.chunks(size).zip(if_false.chunks(size));
                conditions
                    .iter()
                    .zip(sides)
                    .flat_map(|(&condition, (x, y))| self.choose(condition, x, y))
                    .collect()
            }
            Op::Bitcast => {
                let source = self.operand(inst, 2)?;
                self.regroup(
                    &source.words,
                    source.ty.scalar()?.bits,
                    self.result_type(inst)?.scalar()?.bits,
                )
            }
            Op::CopyLogical | Op::ExpectKHR => self.operand(inst, 2)?.words.clone(),
            _ => return Ok(None),
        }))
    }

    pub(super) fn concatenate(&self, parts: &[Id]) -> Result<Values> {
        let mut words = Values::new();
        for &part in parts {
            words.extend_from_slice(&self.data(part)?.words);
            within(
                words.len(),
                limits::VALUE_WORDS as usize,
                "words in one value",
            )?;
        }
        Ok(words)
    }

    pub(super) fn choose(&self, condition: Value, if_true: &[Value], if_false: &[Value]) -> Values {
        if_true
            .iter()
            .zip(if_false)
            .map(|(&x, &y)| self.b.select(condition, x, y))
            .collect()
    }

    /// Reads zero-extended elements of one width as elements of another, lowest bits first.
    pub(super) fn regroup(&self, words: &[Value], from_bits: u32, to_bits: u32) -> Values {
        let b = self.b;
        let (from, to) = (from_bits.min(32), to_bits.min(32));
        if from > to {
            let split =
                |&word: &Value| (0..from / to).map(move |i| b.unsigned_field(word, i * to, to));
            return words.iter().flat_map(split).collect();
        }
        let join = |group: &[Value]| {
            (1..).zip(&group[1..]).fold(group[0], |low, (i, &high)| {
                b.ior(low, b.ishl(high, i * from))
            })
        };
        words.chunks((to / from) as usize).map(join).collect()
    }
}

/// The words of a composite that a path of indices names.
fn part(composite: &Data, path: &[u32]) -> Result<Range<usize>> {
    let (mut ty, mut start) = (&composite.ty, 0);
    for &index in path {
        let (inner, first_word) = ty.part(index)?;
        (ty, start) = (inner, start + first_word as usize);
    }
    let end = start + ty.words as usize;
    if end <= composite.words.len() {
        Ok(start..end)
    } else {
        malformed("an index is outside its composite")
    }
}

/// Transposes a matrix that is a list of columns of `rows` words.
pub(super) fn transpose(matrix: &[Value], rows: usize) -> Values {
    (0..rows)
        .flat_map(|row| matrix.iter().skip(row).step_by(rows).copied())
        .collect()
}
