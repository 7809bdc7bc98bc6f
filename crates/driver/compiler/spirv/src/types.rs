//! SPIR-V's types, and how their values flatten to words.
//!
//! A scalar takes one word, zero-extended if it is narrower (a half float keeps its 16 bits), or
//! two words if it is a 64-bit integer or a physical pointer. A composite is its parts in order.

use std::rc::Rc;

use russet_ir::ImageShape;

use crate::error::{Result, malformed};
use crate::module::{Decorations, Id};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Bool,
    Signed,
    Unsigned,
    Float,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Scalar {
    pub class: Class,
    pub bits: u32,
}

impl Scalar {
    pub const BOOL: Self = Self {
        class: Class::Bool,
        bits: 32,
    };
    pub const ADDRESS: Self = Self {
        class: Class::Unsigned,
        bits: 64,
    };

    pub fn words(self) -> u32 {
        self.bits.div_ceil(32)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Vector,
    Matrix,
    Array { stride_bytes: u32 },
}

#[derive(Debug)]
pub struct Member {
    pub ty: Rc<Type>,
    /// Where it starts in the flattened struct.
    pub first_word: u32,
    pub decorations: Decorations,
}

#[derive(Clone, Copy, Debug)]
pub struct Image {
    pub shape: ImageShape,
    pub is_storage: bool,
}

#[derive(Debug)]
pub enum Kind {
    /// Void, or a function.
    Nothing,
    Scalar,
    /// A runtime array has a length of zero.
    Sequence {
        form: Form,
        element: Rc<Type>,
        length: u32,
    },
    Struct(Vec<Member>),
    /// The reader keeps the pointee under the type's ID, since it may be declared later.
    Pointer,
    /// An image, with or without a sampler.
    Image(Image),
    Sampler,
}

#[derive(Debug)]
pub struct Type {
    pub id: Id,
    pub kind: Kind,
    /// The flattened size, saturating; a descriptor counts as one.
    pub words: u32,
    /// A bound on the steps that a walk over all its parts takes, saturating.
    pub parts: u32,
    /// The one scalar type that it is made of, unless it holds structs or descriptors.
    pub scalar: Option<Scalar>,
    pub depth: u32,
}

impl Type {
    pub fn new(id: Id, kind: Kind, scalar: Option<Scalar>) -> Self {
        let (words, parts, depth) = match &kind {
            Kind::Nothing => (0, 0, 0),
            Kind::Sequence {
                element, length, ..
            } => (
                element.words.saturating_mul(*length),
                element.parts.saturating_mul(*length),
                element.depth + 1,
            ),
            Kind::Struct(members) => {
                members
                    .iter()
                    .fold((0, 0, 1), |(words, parts, depth), Member { ty, .. }| {
                        (
                            ty.words.saturating_add(words),
                            ty.parts.saturating_add(parts),
                            (ty.depth + 1).max(depth),
                        )
                    })
            }
            _ => (scalar.map_or(1, Scalar::words), 0, 0),
        };
        Self {
            id,
            kind,
            words,
            parts: parts.saturating_add(1),
            scalar,
            depth,
        }
    }

    pub fn scalar(&self) -> Result<Scalar> {
        self.scalar
            .map_or_else(|| malformed("a type is not made of numbers"), Ok)
    }

    /// One part of a composite, and where it starts in the flattened value.
    pub fn part(&self, index: u32) -> Result<(&Rc<Type>, u32)> {
        match &self.kind {
            Kind::Sequence {
                element, length, ..
            } if index < *length => Ok((element, element.words.saturating_mul(index))),
            Kind::Struct(members) if (index as usize) < members.len() => Ok((
                &members[index as usize].ty,
                members[index as usize].first_word,
            )),
            _ => malformed("an index is outside its composite"),
        }
    }

    /// The rows of a matrix, or the components of a vector or scalar.
    pub fn rows(&self) -> usize {
        match &self.kind {
            Kind::Sequence {
                form: Form::Matrix,
                element,
                ..
            } => element.rows(),
            Kind::Sequence {
                form: Form::Vector,
                length,
                ..
            } => *length as usize,
            _ => 1,
        }
    }

    /// Visits the words in order, saying of each whether it is a Boolean.
    pub fn for_each_word(&self, visit: &mut impl FnMut(bool)) {
        match (&self.kind, self.scalar) {
            (Kind::Struct(members), _) => members
                .iter()
                .for_each(|member| member.ty.for_each_word(visit)),
            (
                Kind::Sequence {
                    element, length, ..
                },
                None,
            ) => (0..*length).for_each(|_| element.for_each_word(visit)),
            (_, scalar) => (0..self.words).for_each(|_| visit(scalar == Some(Scalar::BOOL))),
        }
    }

    /// What is left when all array levels are taken off.
    pub fn without_arrays(&self) -> &Self {
        match &self.kind {
            Kind::Sequence {
                form: Form::Array { .. },
                element,
                ..
            } => element.without_arrays(),
            _ => self,
        }
    }
}
