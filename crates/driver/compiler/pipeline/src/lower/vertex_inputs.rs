//! Vertex fetch, and the built-ins of vertex shaders.
//!
//! Invariant: no fetch leaves its buffer, whatever the indices say.

use std::collections::BTreeMap;
use std::mem::offset_of;

use russet_ir::{Access, Api, Builder, Builtin, Op, Shader, Value, Width};

use super::{one, roots};
use crate::abi::{AttributeSource, RootTable};
use crate::encoding::Encoding;
use crate::limits::{MAX_VERTEX_ATTRIBUTES, MAX_VERTEX_BUFFERS};
use crate::vertex_format::vertex_encoding;
use crate::{Error, FetchedAttribute, GraphicsState, InputRate, Robustness, VertexAttribute};

const BASE_VERTEX: u8 = 0;
const BASE_INSTANCE: u8 = 1;

struct Input {
    attribute: VertexAttribute,
    encoding: Encoding,
    /// The shader reads no component from this one on.
    components: u8,
}

/// What a vertex shader reads.
pub(crate) struct VertexInputs {
    inputs: Vec<Input>,
    robustness: Robustness,
    pub reads_draw_parameters: bool,
    pub reads_draw_index: bool,
}

impl VertexInputs {
    pub fn new(shader: &Shader, state: &GraphicsState) -> Result<Self, Error> {
        let mut components_by_location = BTreeMap::<u32, u8>::new();
        let (mut reads_draw_parameters, mut reads_draw_index) = (false, false);
        for (_, inst) in shader.iter() {
            match inst.op {
                Op::Api(Api::LoadAttribute(slot)) => {
                    let components = components_by_location
                        .entry(slot.location.into())
                        .or_default();
                    *components = (*components).max(slot.component + 1);
                }
                Op::Api(Api::LoadBuiltin(
                    Builtin::InstanceIndex | Builtin::BaseVertex | Builtin::BaseInstance,
                )) => {
                    reads_draw_parameters = true;
                }
                Op::Api(Api::LoadBuiltin(Builtin::DrawIndex)) => reads_draw_index = true,
                _ => {}
            }
        }
        let mut inputs = Vec::new();
        for &attribute in &state.attributes {
            let Some(components) = components_by_location.remove(&attribute.location) else {
                continue;
            };
            let encoding = vertex_encoding(attribute.format).ok_or_else(|| {
                Error::Unsupported(format!(
                    "vertex attributes of format {:?}",
                    attribute.format
                ))
            })?;
            Error::check_limit(
                "vertex buffers",
                u64::from(attribute.binding) + 1,
                MAX_VERTEX_BUFFERS as u64,
            )?;
            reads_draw_parameters |= attribute.rate != InputRate::Vertex;
            inputs.push(Input {
                attribute,
                encoding,
                components,
            });
        }
        Error::check_limit(
            "vertex attributes",
            inputs.len() as u64,
            MAX_VERTEX_ATTRIBUTES as u64,
        )?;
        Ok(Self {
            inputs,
            robustness: state.robustness,
            reads_draw_parameters,
            reads_draw_index,
        })
    }

    pub fn fetched(&self) -> Vec<FetchedAttribute> {
        let describe = |Input {
                            attribute,
                            encoding,
                            ..
                        }: &Input| FetchedAttribute {
            binding: attribute.binding,
            offset_bytes: attribute.offset_bytes,
            size_bytes: encoding.size_bytes(),
        };
        self.inputs.iter().map(describe).collect()
    }

    /// `begin` builds the shader's start, and gives the vertex's index and its instance from zero.
    pub fn lower(&self, shader: &mut Shader, begin: impl FnOnce(&Builder) -> (Value, Value)) {
        let (vertex, instance, attributes) = shader.prepend(|b| {
            let (vertex, instance) = begin(b);
            let attributes: Vec<_> = (0..)
                .zip(&self.inputs)
                .map(|(index, input)| self.fetch(b, index, input, vertex, instance))
                .collect();
            (vertex, instance, attributes)
        });
        shader.rewrite(|b, inst| {
            let Op::Api(api) = inst.op else { return None };
            Some(one(match api {
                Api::LoadAttribute(slot) => {
                    let index = self
                        .inputs
                        .iter()
                        .position(|input| input.attribute.location == slot.location.into());
                    index.map_or(b.constant(0), |index| {
                        attributes[index][usize::from(slot.component)]
                    })
                }
                Api::LoadBuiltin(Builtin::VertexIndex) => vertex,
                Api::LoadBuiltin(Builtin::InstanceIndex) => {
                    b.iadd(instance, roots::parameter(b, BASE_INSTANCE))
                }
                Api::LoadBuiltin(Builtin::BaseVertex) => roots::parameter(b, BASE_VERTEX),
                Api::LoadBuiltin(Builtin::BaseInstance) => roots::parameter(b, BASE_INSTANCE),
                Api::LoadBuiltin(Builtin::DrawIndex) => {
                    roots::table_word(b, offset_of!(RootTable, draw_index), 0)
                }
                Api::LoadBuiltin(Builtin::ViewIndex) => roots::view_index(b),
                _ => return None,
            }))
        });
    }

    fn fetch(
        &self,
        b: &Builder,
        index: u32,
        input: &Input,
        vertex: Value,
        instance: Value,
    ) -> [Value; 4] {
        let source = roots::constants(
            b,
            roots::attributes(b),
            index * size_of::<AttributeSource>() as u32,
            4,
        );
        let (base, stride_bytes, last_element) =
            (b.wide(source[0], source[1]), source[2], source[3]);
        let element = match input.attribute.rate {
            InputRate::Vertex => vertex,
            InputRate::Instance { divisor: 0 } => roots::parameter(b, BASE_INSTANCE),
            InputRate::Instance { divisor } => b.iadd(
                b.udiv(instance, divisor),
                roots::parameter(b, BASE_INSTANCE),
            ),
        };
        let offset_bytes = b.imul(b.umin(element, last_element), stride_bytes);
        let inside = if self.robustness == Robustness::Checked {
            b.uge(last_element, element)
        } else {
            b.constant(true)
        };
        let load = |access: Access, skip_bytes: u32| {
            b.load_global(access.read_only(), base, b.iadd(offset_bytes, skip_bytes))
        };

        // Vulkan aligns an attribute only to its channels, or to its word if it is packed.
        let encoding = input.encoding;
        let narrow = match encoding.bits[0] {
            8 => Some(Width::Bits8),
            16 => Some(Width::Bits16),
            _ => None,
        };
        let words = match narrow {
            Some(_) => Default::default(),
            None => load(
                Access::words(input.components.min(encoding.size_bytes() as u8 / 4)),
                0,
            ),
        };
        let mut channels = [b.constant(0); 4];
        for (word, first, channel) in encoding.fields() {
            let (word, first) = match (narrow, words.get(word)) {
                (Some(width), _) => (
                    load(Access::one(width), channel as u32 * width.bytes())[0],
                    0,
                ),
                (None, Some(&word)) => (word, first),
                (None, None) => continue,
            };
            channels[channel] =
                encoding.decode_channel(b, channel, b.select(inside, word, 0), first);
        }
        encoding.arrange(b, channels)
    }
}
