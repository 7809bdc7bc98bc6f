//! Pointers: variables and access chains. A pointer is a place and an offset into it.

mod access;
mod atomic;

use std::rc::Rc;

use russet_ir::{Api, Binding, Builder, ImageShape, Value, Values, Variable, Wide};
use smallvec::smallvec;
use spirv::{Decoration, Op, StorageClass};

use super::interface::Word;
use super::{Data, Object, Reader};
use crate::error::{Result, malformed, unsupported, wrong_id};
use crate::module::{Decorations, Id, Instruction};
use crate::types::{Form, Kind, Scalar, Type};

#[derive(Clone)]
pub(super) enum Place {
    /// Offsets count words.
    Variable(Variable),
    /// Offsets count words.
    Input(Rc<[Word]>),
    /// Images or samplers; offsets count descriptors.
    Descriptors(Binding),
    /// The element is `None` until an array of buffers is indexed.
    Buffer {
        binding: Binding,
        element: Option<Value>,
        read_only: bool,
        is_uniform: bool,
    },
    PushConstants,
    Shared,
    Physical(Wide),
    /// The arguments of an image atomic.
    Texel(Binding, ImageShape, Values),
}

/// Where the parts of a composite lie.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Layout {
    /// Flattened, with this step from one word to the next.
    Flat(u32),
    /// As decorated, in bytes. The matrix decorations are those of the enclosing member.
    Explicit { matrix_stride: u32, row_major: bool },
}

const EXPLICIT: Layout = Layout::Explicit {
    matrix_stride: 0,
    row_major: false,
};

/// A constant plus, perhaps, a multiple of `step` from zero to `span`.
#[derive(Clone, Copy, Default)]
pub(super) struct Offset {
    pub constant: u32,
    pub dynamic: Option<Value>,
    step: u32,
    span: u32,
}

impl Offset {
    fn add(&mut self, b: &Builder, index: Value, stride: u32, length: u32) {
        if let Some(index) = b.as_constant(index) {
            self.constant = self.constant.wrapping_add(index.wrapping_mul(stride));
            return;
        }
        let scaled = b.imul(index, stride);
        self.dynamic = Some(
            self.dynamic
                .map_or(scaled, |dynamic| b.iadd(dynamic, scaled)),
        );
        self.span = self
            .span
            .saturating_add(length.wrapping_sub(1).saturating_mul(stride));
        let mut other = stride;
        while other != 0 {
            (self.step, other) = (other, self.step % other);
        }
    }

    pub fn plus(&self, b: &Builder, more: u32) -> Value {
        match (self.dynamic, self.constant.wrapping_add(more)) {
            (None, constant) => b.constant(constant),
            (Some(dynamic), 0) => dynamic,
            (Some(dynamic), constant) => b.iadd(dynamic, constant),
        }
    }

    /// The values that the dynamic part takes while every index is in range.
    pub fn choices(&self) -> impl ExactSizeIterator<Item = u32> + use<> {
        (0..self.span.saturating_add(1)).step_by(self.step.max(1) as usize)
    }
}

#[derive(Clone)]
pub(super) struct Pointer {
    pub pointee: Rc<Type>,
    pub place: Place,
    pub layout: Layout,
    pub offset: Offset,
}

impl Pointer {
    pub fn new(pointee: Rc<Type>, place: Place, layout: Layout) -> Self {
        Self {
            pointee,
            place,
            layout,
            offset: Offset::default(),
        }
    }

    /// Moves to one part of the composite that it points at.
    fn descend(&mut self, b: &Builder, index: Value) -> Result<()> {
        let outer = self.pointee.clone();
        match (&outer.kind, &mut self.place) {
            (
                Kind::Sequence { element: block, .. },
                Place::Buffer {
                    element: element @ None,
                    ..
                },
            ) => {
                *element = Some(index);
                self.pointee = block.clone();
            }
            (
                Kind::Sequence {
                    form,
                    element,
                    length,
                },
                _,
            ) => {
                let size = || element.scalar().map(|scalar| scalar.bits / 8);
                let stride = match (self.layout, form) {
                    (Layout::Flat(step), _) => element.words.saturating_mul(step),
                    (_, Form::Array { stride_bytes }) => *stride_bytes,
                    (
                        Layout::Explicit {
                            matrix_stride,
                            row_major,
                        },
                        _,
                    ) if row_major == (*form == Form::Vector) => matrix_stride,
                    _ => size()?,
                };
                self.offset.add(b, index, stride, *length);
                self.pointee = element.clone();
            }
            (Kind::Struct(members), _) => {
                let Some(member) = b
                    .as_constant(index)
                    .and_then(|index| members.get(index as usize))
                else {
                    return malformed("a struct's index is not the number of a member");
                };
                let offset = match self.layout {
                    Layout::Flat(step) => member.first_word.saturating_mul(step),
                    Layout::Explicit { .. } => {
                        let is_matrix = matches!(
                            member.ty.without_arrays().kind,
                            Kind::Sequence {
                                form: Form::Matrix,
                                ..
                            }
                        );
                        self.layout = Layout::Explicit {
                            matrix_stride: member
                                .decorations
                                .get(Decoration::MatrixStride)
                                .unwrap_or(0),
                            row_major: is_matrix && member.decorations.has(Decoration::RowMajor),
                        };
                        member.decorations.get(Decoration::Offset).unwrap_or(0)
                    }
                };
                self.offset.constant = self.offset.constant.wrapping_add(offset);
                self.pointee = member.ty.clone();
            }
            _ => return malformed("an access chain indexes a type that has no parts"),
        }
        Ok(())
    }
}

impl Reader<'_> {
    /// Translates an instruction that makes or uses a pointer; false for any other.
    pub(super) fn memory_instruction(&mut self, inst: &Instruction) -> Result<bool> {
        let words = match inst.op {
            Op::AccessChain | Op::InBoundsAccessChain | Op::PtrAccessChain => {
                return self.access_chain(inst).map(|()| true);
            }
            Op::Load => {
                let pointer = self.pointer(inst.word(2)?)?;
                if let Place::Descriptors(binding) = pointer.place {
                    let handle = self.load_handle(
                        &pointer.pointee,
                        binding,
                        pointer.offset.plus(self.b, 0),
                    )?;
                    return self
                        .define(inst.word(1)?, Object::Handle(handle))
                        .map(|()| true);
                }
                self.load(&pointer)?
            }
            Op::Store => {
                return self
                    .store(&self.pointer(inst.word(0)?)?, &self.operand(inst, 1)?.words)
                    .map(|()| true);
            }
            Op::CopyMemory => {
                let words = self.load(&self.pointer(inst.word(1)?)?)?;
                return self
                    .store(&self.pointer(inst.word(0)?)?, &words)
                    .map(|()| true);
            }
            Op::ArrayLength => smallvec![self.array_length(inst)?],
            _ => return self.synchronisation(inst),
        };
        self.define_words(inst, words).map(|()| true)
    }

    pub(super) fn pointee(&self, pointer_type: &Type) -> Result<Rc<Type>> {
        self.pointees
            .get(&pointer_type.id)
            .cloned()
            .map_or_else(|| wrong_id(pointer_type.id, "a pointer type"), Ok)
    }

    pub(super) fn pointer(&self, id: Id) -> Result<Pointer> {
        match self.object(id)? {
            Object::Pointer(pointer, _) => Ok(pointer.clone()),
            Object::Data(Data { ty, words })
                if matches!(ty.kind, Kind::Pointer) && words.len() == 2 =>
            {
                Ok(Pointer::new(
                    self.pointee(ty)?,
                    Place::Physical(self.b.wide(words[0], words[1])),
                    EXPLICIT,
                ))
            }
            _ => wrong_id(id, "a pointer"),
        }
    }

    /// A new variable of this invocation.
    pub(super) fn local(&self, ty: Rc<Type>) -> Result<Pointer> {
        self.charge_for(&ty)?;
        let element = if ty.scalar == Some(Scalar::BOOL) {
            russet_ir::Type::Bool
        } else {
            russet_ir::Type::Word
        };
        let variable = self.b.shader_mut().add_variable(element, ty.words);
        Ok(Pointer::new(ty, Place::Variable(variable), Layout::Flat(1)))
    }

    pub(super) fn variable(&mut self, inst: &Instruction) -> Result<()> {
        let (id, ty) = (inst.word(1)?, self.pointee(self.result_type(inst)?)?);
        let decorations = self.module.decorations(id);
        let class = inst.named(2, StorageClass::from_u32)?;
        let pointer = match class {
            StorageClass::Function | StorageClass::Private => self.local(ty)?,
            StorageClass::Input | StorageClass::Output => {
                self.charge(self.entry.interface.len() / 16)?;
                if !self.entry.interface.contains(&id) {
                    return Ok(());
                }
                if class == StorageClass::Input {
                    self.input(ty, decorations)?
                } else {
                    self.output(ty, decorations)?
                }
            }
            StorageClass::UniformConstant => Pointer::new(
                ty,
                Place::Descriptors(binding(decorations)?),
                Layout::Flat(1),
            ),
            StorageClass::Uniform | StorageClass::StorageBuffer => {
                self.buffer(ty, class, decorations)?
            }
            StorageClass::PushConstant => Pointer::new(ty, Place::PushConstants, EXPLICIT),
            StorageClass::Workgroup => self.shared(ty)?,
            other => return unsupported("storage class", other),
        };
        match (inst.word(3), class) {
            (Ok(_), StorageClass::Workgroup) => self.zeroes_shared_memory = true,
            (Ok(initializer), _) => self.store(&pointer, &self.data(initializer)?.words)?,
            _ => {}
        }
        self.define(id, Object::Pointer(pointer, None))
    }

    fn buffer(
        &self,
        ty: Rc<Type>,
        class: StorageClass,
        decorations: &Decorations,
    ) -> Result<Pointer> {
        let block = ty.without_arrays();
        let Kind::Struct(members) = &block.kind else {
            return malformed("a buffer is not a block");
        };
        self.charge(members.len())?;
        let is_uniform = class == StorageClass::Uniform
            && !self
                .module
                .decorations(block.id)
                .has(Decoration::BufferBlock);
        let is_unchanging = |decorations: &Decorations| {
            let changing = [
                Decoration::Volatile,
                Decoration::Coherent,
                Decoration::Aliased,
            ];
            decorations.has(Decoration::NonWritable)
                && !changing
                    .into_iter()
                    .any(|decoration| decorations.has(decoration))
        };
        let read_only = is_uniform
            || is_unchanging(decorations)
            || members
                .iter()
                .all(|member| is_unchanging(&member.decorations));
        let element = (block.id == ty.id).then(|| self.b.constant(0));
        Ok(Pointer::new(
            ty,
            Place::Buffer {
                binding: binding(decorations)?,
                element,
                read_only,
                is_uniform,
            },
            EXPLICIT,
        ))
    }

    fn shared(&self, ty: Rc<Type>) -> Result<Pointer> {
        let is_block = self.module.decorations(ty.id).has(Decoration::Block);
        let mut pointer = Pointer::new(
            ty,
            Place::Shared,
            if is_block { EXPLICIT } else { Layout::Flat(4) },
        );
        // Blocks all alias each other, from the start of shared memory.
        let end = if is_block {
            self.extent_bytes(pointer.clone())?
        } else {
            pointer.offset.constant = self.b.shader().info.shared_bytes;
            pointer
                .offset
                .constant
                .saturating_add(pointer.pointee.words.saturating_mul(4))
        };
        let info = &mut self.b.shader_mut().info;
        info.shared_bytes = info
            .shared_bytes
            .max(end.checked_next_multiple_of(4).unwrap_or(end));
        Ok(pointer)
    }

    /// The offset just past the last byte of what an explicitly laid out pointer points at.
    fn extent_bytes(&self, pointer: Pointer) -> Result<u32> {
        let parts = match &pointer.pointee.kind {
            Kind::Sequence { length, .. } => length.saturating_sub(1)..*length,
            Kind::Struct(members) => 0..members.len() as u32,
            _ => {
                return Ok(pointer
                    .offset
                    .constant
                    .saturating_add(pointer.pointee.scalar()?.bits / 8));
            }
        };
        self.charge(parts.len())?;
        parts.into_iter().try_fold(0, |end, index| {
            Ok(self.extent_bytes(self.part_of(&pointer, index)?)?.max(end))
        })
    }

    fn part_of(&self, pointer: &Pointer, index: u32) -> Result<Pointer> {
        let mut part = pointer.clone();
        part.descend(self.b, self.b.constant(index))?;
        Ok(part)
    }

    fn access_chain(&mut self, inst: &Instruction) -> Result<()> {
        let b = self.b;
        let mut pointer = self.pointer(inst.word(2)?)?;
        let mut indices = inst.rest(3);
        if inst.op == Op::PtrAccessChain {
            let Place::Physical(base) = &mut pointer.place else {
                return unsupported("variable pointers in", inst.op);
            };
            let stride = self
                .module
                .decorations(self.operand(inst, 2)?.ty.id)
                .get(Decoration::ArrayStride);
            let element = self.wide_scalar(self.operand(inst, 3)?)?;
            *base = b.wide_add(
                *base,
                self.wide_multiply(element, b.wide(stride.unwrap_or(0), 0)),
            );
            indices = inst.rest(4);
        }
        for &index in indices {
            pointer.descend(b, self.first_word(index)?)?;
        }
        let ty = self.result_type(inst)?.clone();
        let address = match pointer.place {
            Place::Physical(base) if ty.words == 2 => {
                let Wide { low, high } = b.wide_offset(base, pointer.offset.plus(b, 0));
                Some(Data {
                    ty,
                    words: smallvec![low, high],
                })
            }
            _ => None,
        };
        self.define(inst.word(1)?, Object::Pointer(pointer, address))
    }

    fn array_length(&self, inst: &Instruction) -> Result<Value> {
        let b = self.b;
        let array = self.part_of(&self.pointer(inst.word(2)?)?, inst.word(3)?)?;
        let (
            Place::Buffer {
                binding,
                element: Some(element),
                ..
            },
            Kind::Sequence {
                form: Form::Array { stride_bytes },
                ..
            },
        ) = (array.place, &array.pointee.kind)
        else {
            return malformed("the length is asked of something that is not a buffer's array");
        };
        let (size, start) = (
            b.api(Api::BufferSize(binding), &[element])[0],
            array.offset.constant,
        );
        Ok(b.udiv(b.isub(b.umax(size, start), start), *stride_bytes))
    }
}

fn binding(decorations: &Decorations) -> Result<Binding> {
    let number = |decoration| {
        let number = decorations.get(decoration).unwrap_or(0);
        u16::try_from(number).or_else(|_| unsupported("set or binding number", number))
    };
    Ok(Binding {
        set: number(Decoration::DescriptorSet)?,
        binding: number(Decoration::Binding)?,
    })
}
