//! The arena that holds a shader's instructions, and their order.

use std::ops::{Index, IndexMut};

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::{Builder, Info, Op, Stage, Type};

/// Names an instruction and its result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Value(u32);

impl Value {
    /// The position in the arena, below [`Shader::value_count`]: the key for side tables.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// A short list of values: arguments, or the components of a result.
pub type Values = SmallVec<[Value; 4]>;

/// Names a mutable scalar or array that belongs to one invocation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Variable(pub(crate) u32);

impl Variable {
    /// The position in [`Shader::variables`].
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// The shape of a [`Variable`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct VariableInfo {
    pub element: Type,
    pub length: u32,
}

/// An operation and its arguments.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Inst {
    pub op: Op,
    pub ty: Type,
    /// Forbids fusing this float operation, or any rewrite that could change its result.
    pub exact: bool,
    pub args: Values,
}

/// One entry point, with every call inlined.
///
/// Constants and undefined values live in the arena only: they are not in [`Self::body`] and are
/// visible everywhere. While a shader is being built, any earlier value may be used anywhere (it
/// is undefined for a lane that did not run its definition). The optimiser then makes the form
/// *strict*: no variables are left, and a value is used only in the `if` arm or loop body that
/// defines it, or one nested in that; a [`Op::Phi`] is the only way out.
#[derive(Clone, Debug)]
pub struct Shader {
    pub info: Info,
    /// The instructions in program order.
    pub body: Vec<Value>,
    pub variables: Vec<VariableInfo>,
    insts: Vec<Inst>,
    constants: FxHashMap<u32, Value>,
}

impl Shader {
    pub const FALSE: Value = Value(0);
    pub const TRUE: Value = Value(1);
    const UNDEFINED_BOOL: Value = Value(2);
    const UNDEFINED_WORD: Value = Value(3);

    pub fn new(stage: Stage) -> Self {
        let mut shader = Self {
            info: Info::new(stage),
            body: Vec::new(),
            variables: Vec::new(),
            insts: Vec::with_capacity(256),
            constants: FxHashMap::default(),
        };
        shader.add_leaf(Op::Const(0), Type::Bool);
        shader.add_leaf(Op::Const(1), Type::Bool);
        shader.add_leaf(Op::Undefined, Type::Bool);
        shader.add_leaf(Op::Undefined, Type::Word);
        shader
    }

    /// A builder that appends to the end of the body.
    pub fn builder(&mut self) -> Builder<'_> {
        Builder::new(self)
    }

    /// Builds instructions at the start of the body.
    pub fn prepend<R>(&mut self, build: impl FnOnce(&Builder) -> R) -> R {
        let rest = std::mem::take(&mut self.body);
        let result = build(&self.builder());
        self.body.extend(rest);
        result
    }

    /// The size of the arena, removed instructions included.
    pub fn value_count(&self) -> usize {
        self.insts.len()
    }

    /// The body, in program order.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (Value, &Inst)> {
        self.body.iter().map(|&value| (value, &self[value]))
    }

    /// Adds an instruction to the arena without placing it in the body.
    pub fn add(&mut self, inst: Inst) -> Value {
        let value = Value(self.insts.len() as u32);
        self.insts.push(inst);
        value
    }

    /// The one value that stands for the word `bits`.
    pub fn constant(&mut self, bits: u32) -> Value {
        if let Some(&value) = self.constants.get(&bits) {
            return value;
        }
        let value = self.add_leaf(Op::Const(bits), Type::Word);
        self.constants.insert(bits, value);
        value
    }

    pub fn boolean(truth: bool) -> Value {
        if truth { Self::TRUE } else { Self::FALSE }
    }

    pub fn undefined(ty: Type) -> Value {
        if ty == Type::Bool {
            Self::UNDEFINED_BOOL
        } else {
            Self::UNDEFINED_WORD
        }
    }

    /// The bits of a constant; a Boolean gives 0 or 1.
    pub fn as_constant(&self, value: Value) -> Option<u32> {
        match self[value].op {
            Op::Const(bits) => Some(bits),
            _ => None,
        }
    }

    pub fn add_variable(&mut self, element: Type, length: u32) -> Variable {
        self.variables.push(VariableInfo { element, length });
        Variable(self.variables.len() as u32 - 1)
    }

    fn add_leaf(&mut self, op: Op, ty: Type) -> Value {
        self.add(Inst {
            op,
            ty,
            exact: false,
            args: Values::new(),
        })
    }
}

impl Index<Value> for Shader {
    type Output = Inst;

    #[inline]
    fn index(&self, value: Value) -> &Inst {
        &self.insts[value.index()]
    }
}

impl IndexMut<Value> for Shader {
    #[inline]
    fn index_mut(&mut self, value: Value) -> &mut Inst {
        &mut self.insts[value.index()]
    }
}
