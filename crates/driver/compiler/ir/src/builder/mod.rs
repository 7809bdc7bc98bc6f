//! Appends instructions to a shader.
//!
//! Methods take `&self`, so calls nest, and literals stand for constants:
//!
//! ```
//! use russet_ir::{Shader, Stage, SystemValue};
//!
//! let mut shader = Shader::new(Stage::Compute);
//! let b = shader.builder();
//! let thread = b.system(SystemValue::ThreadInGrid(0));
//! b.if_then(b.ult(thread, b.uniform(2)), || {
//!     b.store_global(b.uniform_wide(0), b.imul(thread, 4), &[b.fmul(b.u2f(thread), 0.5)]);
//! });
//! ```

mod arithmetic;
mod control;
mod intrinsics;

use std::cell::{Cell, Ref, RefCell, RefMut};

use crate::{Alu, Inst, Op, Shader, Type, Value, Values, Variable};

/// A value, or a literal that stands for a constant.
pub trait Operand: Copy {
    fn into_value(self, b: &Builder) -> Value;
}

impl Operand for Value {
    #[inline]
    fn into_value(self, _: &Builder) -> Value {
        self
    }
}

impl Operand for u32 {
    fn into_value(self, b: &Builder) -> Value {
        b.shader_mut().constant(self)
    }
}

impl Operand for i32 {
    fn into_value(self, b: &Builder) -> Value {
        self.cast_unsigned().into_value(b)
    }
}

impl Operand for f32 {
    fn into_value(self, b: &Builder) -> Value {
        self.to_bits().into_value(b)
    }
}

impl Operand for bool {
    fn into_value(self, _: &Builder) -> Value {
        Shader::boolean(self)
    }
}

/// Appends instructions to a shader's body.
pub struct Builder<'a> {
    shader: RefCell<&'a mut Shader>,
    exact: Cell<bool>,
}

impl<'a> Builder<'a> {
    pub fn new(shader: &'a mut Shader) -> Self {
        Self {
            shader: RefCell::new(shader),
            exact: Cell::new(false),
        }
    }

    /// The shader so far. Drop the guard before building again.
    pub fn shader(&self) -> Ref<'_, Shader> {
        Ref::map(self.shader.borrow(), |shader| &**shader)
    }

    /// The shader so far. Drop the guard before building again.
    pub fn shader_mut(&self) -> RefMut<'_, Shader> {
        RefMut::map(self.shader.borrow_mut(), |shader| &mut **shader)
    }

    /// Sets [`Inst::exact`] for the arithmetic that follows, and returns the previous setting.
    pub fn set_exact(&self, exact: bool) -> bool {
        self.exact.replace(exact)
    }

    pub fn constant(&self, literal: impl Operand) -> Value {
        literal.into_value(self)
    }

    pub fn undefined(&self) -> Value {
        Shader::undefined(Type::Word)
    }

    pub fn as_constant(&self, value: Value) -> Option<u32> {
        self.shader().as_constant(value)
    }

    pub fn type_of(&self, value: Value) -> Type {
        self.shader()[value].ty
    }

    /// Appends an instruction just as it is given.
    pub fn push(&self, op: Op, ty: Type, args: &[Value]) -> Value {
        let exact = self.exact.get() && matches!(op, Op::Alu(_));
        let mut shader = self.shader_mut();
        let value = shader.add(Inst {
            op,
            ty,
            exact,
            args: Values::from_slice(args),
        });
        shader.body.push(value);
        value
    }

    /// Appends an instruction and returns the components of its result.
    pub fn emit(&self, op: Op, ty: Type, args: &[Value]) -> Values {
        let value = self.push(op, ty, args);
        match ty {
            Type::Void => Values::new(),
            Type::Tuple(count) => (0..count)
                .map(|i| self.push(Op::Extract(i), Type::Word, &[value]))
                .collect(),
            Type::Bool | Type::Word => Values::from_slice(&[value]),
        }
    }

    /// Appends arithmetic, or gives a constant if every argument is one.
    pub fn alu(&self, alu: Alu, args: &[Value]) -> Value {
        if let (Alu::Select, &[condition, if_true, if_false]) = (alu, args)
            && self.type_of(if_true) == Type::Bool
        {
            return self.or(
                self.and(condition, if_true),
                self.and(self.not(condition), if_false),
            );
        }
        match (
            alu.fold(args, |arg| self.as_constant(arg)),
            alu.result_type(),
        ) {
            (Some(bits), Type::Bool) => Shader::boolean(bits != 0),
            (Some(bits), _) => self.constant(bits),
            (None, ty) => self.push(Op::Alu(alu), ty, args),
        }
    }

    /// A new scalar variable that holds `initial`.
    pub fn variable(&self, initial: impl Operand) -> Variable {
        let initial = initial.into_value(self);
        let element = self.type_of(initial);
        let variable = self.shader_mut().add_variable(element, 1);
        self.set(variable, initial);
        variable
    }

    /// A new array of undefined words.
    pub fn array(&self, length: u32) -> Variable {
        self.shader_mut().add_variable(Type::Word, length)
    }

    pub fn get(&self, variable: Variable) -> Value {
        self.get_element(variable, 0)
    }

    pub fn set(&self, variable: Variable, value: impl Operand) {
        self.set_element(variable, 0, value);
    }

    /// An index out of range reads some value.
    pub fn get_element(&self, variable: Variable, index: impl Operand) -> Value {
        let ty = self.shader().variables[variable.index()].element;
        self.push(Op::LoadVariable(variable), ty, &[index.into_value(self)])
    }

    /// An index out of range writes some element of this variable, or nothing.
    pub fn set_element(&self, variable: Variable, index: impl Operand, value: impl Operand) {
        let args = [index.into_value(self), value.into_value(self)];
        self.push(Op::StoreVariable(variable), Type::Void, &args);
    }
}
