//! Blending, logic operations and write masks: how a colour combines with what the tile holds.

use std::mem::offset_of;

use ash::vk::{self, BlendFactor as Factor, BlendOp, LogicOp};
use russet_ir::{Builder, Value, Values};
use russet_layout::{NumberType, VulkanFormat};

use super::roots;
use crate::abi::RootTable;
use crate::encoding::Encoding;
use crate::{Blend, BlendEquation, ColorTarget, Error};

const ALPHA: usize = 3;
const REPLACE: BlendEquation = BlendEquation {
    op: BlendOp::ADD,
    source: Factor::ONE,
    destination: Factor::ZERO,
};

/// The colours that the shader gives one attachment.
pub(super) struct Sources {
    pub first: [Value; 4],
    pub second: [Value; 4],
}

/// An attachment's state, less what has no effect on its format.
pub(super) struct Target {
    encoding: Encoding,
    blend: Option<Blend>,
    logic_op: Option<LogicOp>,
    /// For each word, the bits that are written.
    written: [u32; 4],
}

impl Target {
    pub fn new(
        format: &VulkanFormat,
        color: &ColorTarget,
        logic_op: Option<LogicOp>,
    ) -> Result<Self, Error> {
        let encoding = Encoding::from(format);
        let blends = logic_op.is_none() && !encoding.number.is_integer();
        let blend = color
            .blend
            .filter(|blend| blends && (blend.color, blend.alpha) != (REPLACE, REPLACE));
        let equations = blend.iter().flat_map(|blend| [blend.color, blend.alpha]);
        if let Some(equation) = equations
            .into_iter()
            .find(|equation| !(BlendOp::ADD..=BlendOp::MAX).contains(&equation.op))
        {
            return Err(Error::Unsupported(format!(
                "the blend operation {:?}",
                equation.op
            )));
        }
        let has_logic = encoding.number != NumberType::Float && !encoding.srgb;
        Ok(Self {
            encoding,
            blend,
            logic_op: logic_op.filter(|&op| has_logic && op != LogicOp::COPY),
            written: encoding.word_masks(|component| {
                color
                    .write_mask
                    .contains(vk::ColorComponentFlags::from_raw(1 << component))
            }),
        })
    }

    pub fn writes_nothing(&self) -> bool {
        self.written == [0; 4]
    }

    fn is_masked(&self) -> bool {
        self.written != self.encoding.word_masks(|_| true)
    }

    pub fn reads_tile(&self) -> bool {
        self.blend.is_some() || self.logic_op.is_some() || self.is_masked()
    }

    /// The words to store. `old` holds those of the tile, if the target reads it.
    pub fn combine(&self, b: &Builder, sources: &Sources, old: Option<&[Value]>) -> Values {
        let Some(old) = old else {
            return self.encoding.encode(b, sources.first);
        };
        let color = match self.blend {
            Some(blend) => self.blended(b, blend, sources, self.encoding.decode(b, old)),
            None => sources.first,
        };
        let mut words = self.encoding.encode(b, color);
        for ((word, &old), written) in words.iter_mut().zip(old).zip(self.written) {
            if let Some(op) = self.logic_op {
                *word = logic(b, op, *word, old);
            }
            if self.is_masked() {
                *word = b.ior(b.iand(*word, written), b.iand(old, !written));
            }
        }
        words
    }

    fn blended(
        &self,
        b: &Builder,
        blend: Blend,
        sources: &Sources,
        destination: [Value; 4],
    ) -> [Value; 4] {
        let clamp = |value| match self.encoding.number {
            NumberType::Unorm => b.fsat(value),
            NumberType::Snorm => b.fclamp(value, -1.0, 1.0),
            _ => value,
        };
        let source = sources.first.map(clamp);
        let constant = |component: usize| {
            clamp(roots::table_word(
                b,
                offset_of!(RootTable, blend_constants),
                component as u32,
            ))
        };
        let factor = |factor: Factor, component: usize| {
            let (term, inverted) = match factor {
                Factor::SRC_COLOR | Factor::ONE_MINUS_SRC_COLOR => {
                    (source[component], factor != Factor::SRC_COLOR)
                }
                Factor::SRC_ALPHA | Factor::ONE_MINUS_SRC_ALPHA => {
                    (source[ALPHA], factor != Factor::SRC_ALPHA)
                }
                Factor::DST_COLOR | Factor::ONE_MINUS_DST_COLOR => {
                    (destination[component], factor != Factor::DST_COLOR)
                }
                Factor::DST_ALPHA | Factor::ONE_MINUS_DST_ALPHA => {
                    (destination[ALPHA], factor != Factor::DST_ALPHA)
                }
                Factor::CONSTANT_COLOR | Factor::ONE_MINUS_CONSTANT_COLOR => {
                    (constant(component), factor != Factor::CONSTANT_COLOR)
                }
                Factor::CONSTANT_ALPHA | Factor::ONE_MINUS_CONSTANT_ALPHA => {
                    (constant(ALPHA), factor != Factor::CONSTANT_ALPHA)
                }
                Factor::SRC1_COLOR | Factor::ONE_MINUS_SRC1_COLOR => (
                    clamp(sources.second[component]),
                    factor != Factor::SRC1_COLOR,
                ),
                Factor::SRC1_ALPHA | Factor::ONE_MINUS_SRC1_ALPHA => {
                    (clamp(sources.second[ALPHA]), factor != Factor::SRC1_ALPHA)
                }
                Factor::SRC_ALPHA_SATURATE if component != ALPHA => (
                    b.fmin(source[ALPHA], b.fsub(1.0, destination[ALPHA])),
                    false,
                ),
                _ => (b.constant(1.0), false),
            };
            if inverted { b.fsub(1.0, term) } else { term }
        };
        [0, 1, 2, 3].map(|component| {
            let equation = if component == ALPHA {
                blend.alpha
            } else {
                blend.color
            };
            // A zero factor drops its term, even one that is infinite.
            let weigh = |value: Value, by: Factor| {
                (by != Factor::ZERO).then(|| b.fmul(value, factor(by, component)))
            };
            let new = weigh(source[component], equation.source);
            let old = weigh(destination[component], equation.destination);
            let negate = |term: Option<Value>| term.map(|term| b.fneg(term));
            let terms = match equation.op {
                BlendOp::MIN => return b.fmin(source[component], destination[component]),
                BlendOp::MAX => return b.fmax(source[component], destination[component]),
                BlendOp::SUBTRACT => [new, negate(old)],
                BlendOp::REVERSE_SUBTRACT => [negate(new), old],
                _ => [new, old],
            };
            terms
                .into_iter()
                .flatten()
                .reduce(|sum, term| b.fadd(sum, term))
                .unwrap_or(b.constant(0.0))
        })
    }
}

/// The number of a logic operation is its truth table, from both inputs set down to neither.
fn logic(b: &Builder, op: LogicOp, source: Value, destination: Value) -> Value {
    let minterm = |row: i32| {
        let literal = |value: Value, clear: bool| if clear { b.inot(value) } else { value };
        b.iand(
            literal(source, row & 2 != 0),
            literal(destination, row & 1 != 0),
        )
    };
    (0..4)
        .filter(|row| op.as_raw() >> row & 1 != 0)
        .fold(b.constant(0), |sum, row| b.ior(sum, minterm(row)))
}
