//! The module's global section: types, constants and execution modes.

use std::rc::Rc;

use russet_ir::{DepthLayout, Dimension, ImageShape, ScalarKind, Shader, Values};
use smallvec::smallvec;
use spirv::{BuiltIn, Decoration, Dim, ExecutionMode, FPFastMathMode, Op, StorageClass};

use super::{ORDINARY_FLOATS, Object, Reader};
use crate::error::{Result, malformed, unsupported, within};
use crate::limits;
use crate::module::{Id, Instruction};
use crate::types::{Class, Form, Image, Kind, Member, Scalar, Type};

/// `OpTypeImage`'s "Sampled" operand for an image that is used without a sampler.
const STORAGE_IMAGE: u32 = 2;

impl Reader<'_> {
    pub(super) fn declare_globals(&mut self) -> Result<()> {
        let is_mode =
            |inst: &&Instruction| matches!(inst.op, Op::ExecutionMode | Op::ExecutionModeId);
        let mut workgroup_size = None;
        for inst in self.module.globals.iter().filter(|inst| !is_mode(inst)) {
            inst.blame(self.declare(inst))?;
            if matches!(inst.op, Op::ConstantComposite | Op::SpecConstantComposite)
                && self
                    .module
                    .decorations(inst.word(1)?)
                    .get(Decoration::BuiltIn)
                    == Some(BuiltIn::WorkgroupSize as u32)
            {
                workgroup_size = Some(inst);
            }
        }
        // Modes come first in a module, but may name constants.
        for inst in self.module.globals.iter().filter(is_mode) {
            inst.blame(self.execution_mode(inst))?;
        }
        if let Some(inst) = workgroup_size {
            inst.blame(self.set_workgroup_size(inst, |id| self.literal(id)))?;
        }
        if self.zeroes_shared_memory {
            self.zero_shared_memory();
        }
        Ok(())
    }

    fn set_workgroup_size(
        &self,
        inst: &Instruction,
        size: impl Fn(u32) -> Result<u32>,
    ) -> Result<()> {
        let sizes = [
            size(inst.word(2)?)?,
            size(inst.word(3)?)?,
            size(inst.word(4)?)?,
        ];
        self.b.shader_mut().info.workgroup_size = sizes;
        if sizes.contains(&0) {
            malformed("the workgroup is empty")
        } else {
            Ok(())
        }
    }

    fn execution_mode(&mut self, inst: &Instruction) -> Result<()> {
        use ExecutionMode::*;
        if inst.word(0)? != self.entry.function {
            return Ok(());
        }
        let set_depth_layout = |layout| self.b.shader_mut().info.depth_layout = layout;
        match inst.named(1, ExecutionMode::from_u32)? {
            LocalSize => self.set_workgroup_size(inst, Ok)?,
            LocalSizeId => self.set_workgroup_size(inst, |id| self.literal(id))?,
            EarlyFragmentTests => self.b.shader_mut().info.early_fragment_tests = true,
            DepthGreater => set_depth_layout(DepthLayout::Greater),
            DepthLess => set_depth_layout(DepthLayout::Less),
            DepthUnchanged => set_depth_layout(DepthLayout::Unchanged),
            SignedZeroInfNanPreserve => self.b.shader_mut().info.preserves_special_floats = true,
            FPFastMathDefault => {
                let mode = FPFastMathMode::from_bits_retain(self.literal(inst.word(3)?)?);
                self.b.shader_mut().info.preserves_special_floats |=
                    !mode.contains(ORDINARY_FLOATS);
                self.all_exact |= !mode.contains(FPFastMathMode::ALLOW_CONTRACT);
            }

            OriginUpperLeft
            | DepthReplacing
            | StencilRefReplacingEXT
            | Xfb
            | DenormFlushToZero
            | RoundingModeRTE
            | SubgroupUniformControlFlowKHR
            | MaximallyReconvergesKHR => {}
            other => return unsupported("execution mode", other),
        }
        Ok(())
    }

    fn declare(&mut self, inst: &Instruction) -> Result<()> {
        if let Some(ty) = self.declared_type(inst)? {
            within(
                ty.depth as usize,
                limits::TYPE_DEPTH as usize,
                "levels of nested types",
            )?;
            return self.define(ty.id, Object::Type(Rc::new(ty)));
        }
        let words = match inst.op {
            Op::ExtInstImport => {
                let set = match inst.string(1).0 {
                    name if name == "GLSL.std.450" => Object::GlslInstructions,
                    name if name.starts_with("NonSemantic.") => Object::NonSemanticInstructions,
                    name => return unsupported("instruction set", name),
                };
                return self.define(inst.word(0)?, set);
            }
            Op::ConstantTrue | Op::SpecConstantTrue => {
                smallvec![Shader::boolean(self.specialized(inst, 1)? != 0)]
            }
            Op::ConstantFalse | Op::SpecConstantFalse => {
                smallvec![Shader::boolean(self.specialized(inst, 0)? != 0)]
            }
            Op::Constant | Op::SpecConstant => self.number(inst)?,
            Op::ConstantComposite | Op::SpecConstantComposite => self.concatenate(inst.rest(2))?,
            Op::ConstantNull => {
                self.filled(self.result_type(inst)?, self.b.constant(0), Shader::FALSE)?
            }
            // The builder folds the operation, as its operands are constants.
            Op::SpecConstantOp => {
                let op = inst.named(2, Op::from_u32)?;
                let operands = [&inst.operands[..2], inst.rest(3)].concat();
                return self.instruction(&Instruction {
                    op,
                    operands: &operands,
                    ..*inst
                });
            }
            Op::Variable | Op::Undef => return self.instruction(inst),
            other => return unsupported("declaration", other),
        };
        self.define_words(inst, words)
    }

    /// The bits of a constant, which the application may have replaced.
    fn specialized(&self, inst: &Instruction, default: u64) -> Result<u64> {
        if matches!(inst.op, Op::Constant | Op::ConstantTrue | Op::ConstantFalse) {
            return Ok(default);
        }
        let id = self
            .module
            .decorations(inst.word(1)?)
            .get(Decoration::SpecId);
        Ok(self
            .specialization
            .iter()
            .find(|entry| Some(entry.0) == id)
            .map_or(default, |entry| entry.1))
    }

    fn number(&self, inst: &Instruction) -> Result<Values> {
        let scalar = self.result_type(inst)?.scalar()?;
        let default = u64::from(inst.word(2)?) | u64::from(inst.word(3).unwrap_or(0)) << 32;
        let bits = self.specialized(inst, default)? & u64::MAX >> (64 - scalar.bits);
        Ok((0..scalar.words())
            .map(|word| self.b.constant((bits >> (32 * word)) as u32))
            .collect())
    }

    fn declared_type(&mut self, inst: &Instruction) -> Result<Option<Type>> {
        let sequence = |form, length| -> Result<_> {
            let element = self.ty(inst.word(1)?)?.clone();
            let fits = match (form, &element.kind) {
                (Form::Vector, Kind::Scalar)
                | (
                    Form::Matrix,
                    Kind::Sequence {
                        form: Form::Vector, ..
                    },
                ) => (2..=4).contains(&length),
                (form, _) => matches!(form, Form::Array { .. }),
            };
            let scalar = element.scalar;
            if fits {
                Ok((
                    Kind::Sequence {
                        form,
                        element,
                        length,
                    },
                    scalar,
                ))
            } else {
                malformed("a vector or matrix has the wrong shape")
            }
        };
        let array = |length| {
            let stride_bytes = self
                .module
                .decorations(inst.word(0)?)
                .get(Decoration::ArrayStride)
                .unwrap_or(0);
            sequence(Form::Array { stride_bytes }, length)
        };
        let (kind, scalar) = match inst.op {
            Op::TypeVoid | Op::TypeFunction => (Kind::Nothing, None),
            Op::TypeBool => (Kind::Scalar, Some(Scalar::BOOL)),
            Op::TypeInt => match (inst.word(1)?, inst.word(2)?) {
                (bits @ (8 | 16 | 32 | 64), 0) => (
                    Kind::Scalar,
                    Some(Scalar {
                        class: Class::Unsigned,
                        bits,
                    }),
                ),
                (bits @ (8 | 16 | 32 | 64), _) => (
                    Kind::Scalar,
                    Some(Scalar {
                        class: Class::Signed,
                        bits,
                    }),
                ),
                (bits, _) => return unsupported("integer width", bits),
            },
            Op::TypeFloat => match inst.rest(1) {
                &[bits @ (16 | 32)] => (
                    Kind::Scalar,
                    Some(Scalar {
                        class: Class::Float,
                        bits,
                    }),
                ),
                other => return unsupported("float type", other),
            },
            Op::TypeVector => sequence(Form::Vector, inst.word(2)?)?,
            Op::TypeMatrix => sequence(Form::Matrix, inst.word(2)?)?,
            Op::TypeArray => array(self.literal(inst.word(2)?)?)?,
            Op::TypeRuntimeArray => array(0)?,
            Op::TypeStruct => (
                Kind::Struct(self.members(inst.word(0)?, inst.rest(1))?),
                None,
            ),
            Op::TypePointer | Op::TypeForwardPointer => {
                if inst.op == Op::TypePointer {
                    self.pointees
                        .insert(inst.word(0)?, self.ty(inst.word(2)?)?.clone());
                }
                let class = inst.named(1, StorageClass::from_u32)?;
                (
                    Kind::Pointer,
                    (class == StorageClass::PhysicalStorageBuffer).then_some(Scalar::ADDRESS),
                )
            }
            Op::TypeImage => (Kind::Image(self.image_type(inst)?), None),
            Op::TypeSampledImage => match self.ty(inst.word(1)?)?.kind {
                Kind::Image(image) => (Kind::Image(image), None),
                _ => return malformed("a sampled image has no image"),
            },
            Op::TypeSampler => (Kind::Sampler, None),
            _ => return Ok(None),
        };
        Ok(Some(Type::new(inst.word(0)?, kind, scalar)))
    }

    fn members(&self, id: Id, types: &[Id]) -> Result<Vec<Member>> {
        let mut next_word = 0u32;
        let member = |(index, &ty): (u32, &Id)| {
            let ty = self.ty(ty)?.clone();
            let first_word = next_word;
            next_word = next_word.saturating_add(ty.words);
            Ok(Member {
                ty,
                first_word,
                decorations: self.module.member_decorations(id, index).clone(),
            })
        };
        (0..).zip(types).map(member).collect()
    }

    fn image_type(&self, inst: &Instruction) -> Result<Image> {
        let texel = match self.ty(inst.word(1)?)?.scalar()? {
            Scalar { bits: 64, .. } => return unsupported("texel width", 64),
            Scalar {
                class: Class::Signed,
                ..
            } => ScalarKind::Signed,
            Scalar {
                class: Class::Unsigned,
                ..
            } => ScalarKind::Unsigned,
            _ => ScalarKind::Float,
        };
        let dimension = match inst.named(2, Dim::from_u32)? {
            Dim::Dim1D => Dimension::D1,
            Dim::Dim2D | Dim::DimRect => Dimension::D2,
            Dim::Dim3D => Dimension::D3,
            Dim::DimCube => Dimension::Cube,
            Dim::DimBuffer => Dimension::Buffer,
            Dim::DimSubpassData => Dimension::Subpass,
            other => return unsupported("image dimension", other),
        };
        let shape = ImageShape {
            dimension,
            arrayed: inst.word(4)? != 0,
            multisampled: inst.word(5)? != 0,
            texel,
        };
        let is_planar = matches!(dimension, Dimension::D2 | Dimension::Subpass);
        if shape.multisampled && !is_planar
            || shape.arrayed && matches!(dimension, Dimension::D3 | Dimension::Buffer)
        {
            return malformed("an image of this dimension cannot have layers or samples");
        }
        Ok(Image {
            shape,
            is_storage: inst.word(6)? == STORAGE_IMAGE,
        })
    }
}
