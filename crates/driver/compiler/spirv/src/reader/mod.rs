//! Translates instructions to IR: the table of what each ID stands for, and the dispatch on opcodes.
//!
//! Invariant: a [`Data`] holds exactly as many words as its type, at most
//! [`limits::VALUE_WORDS`]. Code that indexes words relies on it.

mod arithmetic;
mod composite;
mod control;
mod declarations;
mod image;
mod interface;
mod memory;
mod subgroup;

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use russet_ir::{Binding, Builder, Machine, Shader, Value, Values, Variable};
use rustc_hash::FxHashMap;
use spirv::{Decoration, FPFastMathMode, Op};

use self::control::Flow;
use self::image::Handle;
use self::interface::OutputVariable;
use self::memory::Pointer;
use crate::error::{Result, malformed, unsupported, within, wrong_id};
use crate::limits;
use crate::module::{Decorations, Entry, Id, Instruction, Module};
use crate::types::Type;

/// The shader has no use for NaNs, infinities or the sign of zero.
const ORDINARY_FLOATS: FPFastMathMode = FPFastMathMode::NOT_NAN
    .union(FPFastMathMode::NOT_INF)
    .union(FPFastMathMode::NSZ);

/// A value of a type that flattens to words.
#[derive(Clone)]
struct Data {
    ty: Rc<Type>,
    words: Values,
}

/// What an ID stands for.
#[derive(Clone)]
enum Object {
    Type(Rc<Type>),
    Data(Data),
    /// A physical pointer is also data: its address.
    Pointer(Pointer, Option<Data>),
    Handle(Handle),
    GlslInstructions,
    NonSemanticInstructions,
}

struct Reader<'a> {
    b: &'a Builder<'a>,
    module: &'a Module<'a>,
    entry: &'a Entry<'a>,
    specialization: &'a [(u32, u64)],
    /// For each ID, its position in `objects` plus one.
    positions: Vec<u32>,
    objects: Vec<Object>,
    pointees: FxHashMap<Id, Rc<Type>>,
    outputs: Vec<OutputVariable>,
    flow: Flow,
    /// An output is invariant, so all its arithmetic is exact.
    all_exact: bool,
    /// The instruction being translated must round each operation by itself.
    no_contraction: bool,
    /// What half-float results were before rounding: the next operation takes that instead.
    unrounded: RefCell<FxHashMap<Value, Value>>,
    /// What the current block has loaded from uniform buffers, by binding, element and offset.
    uniform_rows: RefCell<FxHashMap<(Binding, Value, Value), Values>>,
    zeroes_shared_memory: bool,
    /// Set for the lanes that have run `OpKill`.
    terminated: Option<Variable>,
    work: Cell<usize>,
}

pub fn translate<'a>(
    b: &'a Builder<'a>,
    module: &'a Module<'a>,
    entry: &'a Entry<'a>,
    specialization: &'a [(u32, u64)],
) -> Result<()> {
    let mut reader = Reader {
        b,
        module,
        entry,
        specialization,
        positions: vec![0; module.bound as usize],
        objects: Vec::with_capacity(module.globals.len() + module.code.len()),
        pointees: FxHashMap::default(),
        outputs: Vec::new(),
        flow: Flow::default(),
        all_exact: false,
        no_contraction: false,
        unrounded: RefCell::default(),
        uniform_rows: RefCell::default(),
        zeroes_shared_memory: false,
        terminated: module.terminates.then(|| b.variable(false)),
        work: Cell::new(0),
    };
    reader.declare_globals()?;
    reader.inline(entry.function, &[], None)?;
    reader.store_outputs()
}

impl Reader<'_> {
    /// Counts work against the limit, before it is done.
    fn charge(&self, work: usize) -> Result<()> {
        self.work.set(self.work.get().saturating_add(work));
        let done = self.work.get().max(self.b.shader().value_count());
        within(
            done,
            limits::WORK,
            "instructions once calls are inlined (or its control flow is not structured)",
        )
    }

    /// Checks that a value of this type may be made.
    fn charge_for(&self, ty: &Type) -> Result<()> {
        within(
            ty.words as usize,
            limits::VALUE_WORDS as usize,
            "words in one value or variable",
        )?;
        self.charge(ty.parts as usize)
    }

    fn define(&mut self, id: Id, object: Object) -> Result<()> {
        match self.positions.get_mut(id as usize) {
            None => return wrong_id(id, "below the bound in the header"),
            Some(position @ 0) => {
                self.objects.push(object);
                *position = self.objects.len() as u32;
            }
            // A function's IDs are defined anew for each call.
            Some(&mut position) => self.objects[position as usize - 1] = object,
        }
        Ok(())
    }

    /// Defines the result of an instruction whose first operands are a type and an ID.
    fn define_words(&mut self, inst: &Instruction, words: Values) -> Result<()> {
        let ty = self.result_type(inst)?.clone();
        if words.len() != ty.words as usize {
            return malformed("the operands do not match the result's type");
        }
        self.charge_for(&ty)?;
        self.define(inst.word(1)?, Object::Data(Data { ty, words }))
    }

    fn object(&self, id: Id) -> Result<&Object> {
        match self.positions.get(id as usize) {
            Some(&position @ 1..) => Ok(&self.objects[position as usize - 1]),
            _ => wrong_id(id, "defined before its use"),
        }
    }

    fn ty(&self, id: Id) -> Result<&Rc<Type>> {
        match self.object(id)? {
            Object::Type(ty) => Ok(ty),
            _ => wrong_id(id, "a type"),
        }
    }

    fn result_type(&self, inst: &Instruction) -> Result<&Rc<Type>> {
        self.ty(inst.word(0)?)
    }

    fn data(&self, id: Id) -> Result<&Data> {
        match self.object(id)? {
            Object::Data(data) | Object::Pointer(_, Some(data)) => Ok(data),
            Object::Pointer(..) => unsupported("a logical pointer used as a value: ID", id),
            _ => wrong_id(id, "a value"),
        }
    }

    fn operand(&self, inst: &Instruction, index: usize) -> Result<&Data> {
        self.data(inst.word(index)?)
    }

    /// The first word of a value.
    fn first_word(&self, id: Id) -> Result<Value> {
        self.data(id)?
            .words
            .first()
            .copied()
            .map_or_else(|| wrong_id(id, "a scalar"), Ok)
    }

    fn literal(&self, id: Id) -> Result<u32> {
        self.b
            .as_constant(self.first_word(id)?)
            .map_or_else(|| wrong_id(id, "a constant"), Ok)
    }

    /// Translates any instruction that is neither control flow nor a declaration.
    fn instruction(&mut self, inst: &Instruction) -> Result<()> {
        use Op::*;
        self.no_contraction = self.module.has_float_modes
            && inst
                .operands
                .get(1)
                .is_some_and(|&id| is_precise(self.module.decorations(id)));
        self.b.set_exact(self.all_exact || self.no_contraction);
        self.charge(inst.operands.len() / 4 + 1)?;
        let words = match inst.op {
            Variable => return self.variable(inst),
            FunctionCall => return self.call(inst),
            Phi => self.phi(inst)?,
            CopyObject => return self.define(inst.word(1)?, self.object(inst.word(2)?)?.clone()),
            Undef => self.filled(self.result_type(inst)?, self.b.undefined(), Shader::FALSE)?,
            ExtInst | ExtInstWithForwardRefsKHR => match self.object(inst.word(2)?)? {
                Object::GlslInstructions => self.glsl(inst)?,
                Object::NonSemanticInstructions => return Ok(()),
                _ => return wrong_id(inst.word(2)?, "an instruction set"),
            },
            DemoteToHelperInvocation => {
                self.b.machine(Machine::Demote, &[Shader::TRUE]);
                return Ok(());
            }
            IsHelperInvocationEXT => self.b.machine(Machine::IsHelper, &[]),
            AssumeTrueKHR => return Ok(()),
            _ => return self.delegate(inst),
        };
        self.define_words(inst, words)
    }

    /// Offers an instruction to each family of operations in turn.
    fn delegate(&mut self, inst: &Instruction) -> Result<()> {
        if self.memory_instruction(inst)? || self.handle_instruction(inst)? {
            return Ok(());
        }
        for family in [
            Self::composite,
            Self::arithmetic,
            Self::image_read,
            Self::subgroup,
        ] {
            if let Some(words) = family(self, inst)? {
                return self.define_words(inst, words);
            }
        }
        unsupported("instruction", inst.op)
    }

    /// A value whose every number is `word` and every Boolean `truth`.
    fn filled(&self, ty: &Type, word: Value, truth: Value) -> Result<Values> {
        self.charge_for(ty)?;
        let mut words = Values::new();
        ty.for_each_word(&mut |is_bool| words.push(if is_bool { truth } else { word }));
        Ok(words)
    }
}

/// Whether a result must be computed just as it is written.
fn is_precise(decorations: &Decorations) -> bool {
    let mode = decorations
        .get(Decoration::FPFastMathMode)
        .map(FPFastMathMode::from_bits_retain);
    decorations.has(Decoration::NoContraction)
        || mode.is_some_and(|mode| !mode.contains(ORDINARY_FLOATS | FPFastMathMode::ALLOW_CONTRACT))
}
