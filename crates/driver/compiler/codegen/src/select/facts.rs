//! What selection must know about a shader before it walks backwards through it.

use russet_ir::{Alu, Machine, Op, Shader, Space, Type, Value, Values, Width};
use rustc_hash::FxHashMap;

/// Private arrays up to this size lie below the spilled values; larger ones leave this much room.
const SPILL_SPLIT_WORDS: u32 = crate::mir::SPILL_WORDS / 2;

#[derive(Clone, Copy, Default)]
pub struct ValueFacts {
    pub uses: u32,
    /// The same in every lane of a draw or dispatch, and safe to compute before it starts.
    pub invariant: bool,
    /// Tested against a bound, so an address must see it wrap at 32 bits as the test does.
    pub bounded: bool,
    /// Something reads more than its low 16 bits.
    pub high_half_used: bool,
    /// For a tuple, the components that its registers hold.
    components: u8,
    /// An earlier invariant value that is equal to it, perhaps in another scope.
    original: Option<Value>,
}

/// What a fragment program does that must happen in the order of its primitive.
#[derive(Clone, Copy, Default)]
pub struct PixelUse {
    pub samples_or_tests: bool,
    pub stores_images: bool,
    pub reads_tile: bool,
    pub reads_neighbours: bool,
    pub writes_tile: bool,
}

pub struct Facts {
    values: Vec<ValueFacts>,
    /// For each `EndLoop`, in order: the position of its `Loop` and its own.
    pub loops: Vec<(usize, usize)>,
    /// The positions of outermost `Loop`s that hold a depth test.
    pub testing_loops: Vec<usize>,
    pub pixels: PixelUse,
    /// The frame word at which the shader's private memory starts.
    pub private_word: u32,
    pub first_spill_word: u32,
    /// The frame that the shader needs if nothing is spilled.
    pub frame_words: u32,
}

impl Facts {
    pub fn new(shader: &Shader) -> Self {
        let mut facts = Self {
            values: vec![ValueFacts::default(); shader.value_count()],
            loops: Vec::new(),
            testing_loops: Vec::new(),
            pixels: PixelUse::default(),
            private_word: 0,
            first_spill_word: 0,
            frame_words: 0,
        };
        let mut open_loops = Vec::new();
        let mut depth = 0;
        let mut invariants = FxHashMap::default();
        let mut has_atomics = false;
        for (position, (value, inst)) in shader.iter().enumerate() {
            for (position, arg) in inst.args.iter().enumerate() {
                let used = &mut facts.values[arg.index()];
                used.uses += 1;
                used.high_half_used |= !reads_low_half(inst.op, position);
            }
            if facts.is_invariant(shader, value, depth > 0) {
                let args: Values = inst.args.iter().map(|&arg| facts.original(arg)).collect();
                let original = *invariants
                    .entry((inst.op, inst.exact, args))
                    .or_insert(value);
                facts.values[value.index()].invariant = true;
                facts.values[value.index()].original = Some(original);
            }
            match inst.op {
                Op::If => depth += 1,
                Op::EndIf => depth -= 1,
                Op::Loop => {
                    depth += 1;
                    open_loops.push(position);
                }
                Op::EndLoop => {
                    depth -= 1;
                    facts.loops.extend(open_loops.pop().zip(Some(position)));
                }
                Op::Extract(component) => facts.note_extract(shader, inst.args[0], component),
                Op::Alu(Alu::ULt | Alu::UGe | Alu::UMin) => facts.note_bound(shader, &inst.args),
                Op::Machine(Machine::Atomic(Space::Global, _)) => has_atomics = true,
                Op::Machine(machine) => {
                    if is_depth_test(machine) {
                        facts.testing_loops.extend(open_loops.first());
                    }
                    facts.pixels.note(machine);
                }
                _ => {}
            }
        }
        facts.lay_out_frame(has_atomics, shader.info.private_bytes.div_ceil(4));
        facts
    }

    pub fn of(&self, value: Value) -> ValueFacts {
        self.values[value.index()]
    }

    /// The first of the invariant values that are equal to this one; otherwise itself.
    pub fn original(&self, value: Value) -> Value {
        self.of(value).original.unwrap_or(value)
    }

    /// The components that a tuple's registers hold.
    pub fn components(&self, tuple: Value) -> u8 {
        self.of(self.original(tuple)).components
    }

    fn is_invariant(&self, shader: &Shader, value: Value, conditional: bool) -> bool {
        let inst = &shader[value];
        let may_be = match inst.op {
            Op::Alu(_) | Op::Extract(_) => true,
            Op::Machine(Machine::Uniform(_) | Machine::Pack(_) | Machine::Unpack { .. }) => true,
            Op::Machine(Machine::Load(Space::Global, access)) => {
                access.always_valid || (access.read_only && !conditional)
            }
            _ => false,
        };
        may_be && (inst.args.iter()).all(|&arg| self.of(arg).invariant || shader[arg].op.is_leaf())
    }

    fn note_extract(&mut self, shader: &Shader, tuple: Value, component: u8) {
        let original = self.original(tuple);
        let components = &mut self.values[original.index()].components;
        *components |= 1 << component;
        match (shader[tuple].op, shader[tuple].ty) {
            // A load moves a run of words with no gaps.
            (Op::Machine(Machine::Load(Space::Global, _)), _) => {
                *components |= (1 << components.ilog2()) - (1 << components.trailing_zeros());
            }
            (Op::Machine(Machine::Load(..) | Machine::LoadTile { .. }), _) => {}
            (Op::Machine(Machine::Sample(sample)), _) if !sample.kind.is_gather() => {}
            (_, Type::Tuple(words)) => *components = (1 << words) - 1,
            _ => {}
        }
    }

    fn note_bound(&mut self, shader: &Shader, args: &[Value]) {
        for &arg in args {
            self.values[arg.index()].bounded = true;
            if shader[arg].op == Op::Alu(Alu::IAdd) {
                for term in &shader[arg].args {
                    self.values[term.index()].bounded = true;
                }
            }
        }
    }

    /// A returning atomic passes its result through word 0, and spills reach only the first words.
    fn lay_out_frame(&mut self, has_atomics: bool, private_words: u32) {
        let reserved = u32::from(has_atomics);
        (self.private_word, self.first_spill_word) = match private_words {
            ..=SPILL_SPLIT_WORDS => (reserved, reserved + private_words),
            _ => (SPILL_SPLIT_WORDS, reserved),
        };
        self.frame_words = self.private_word + private_words;
    }

    /// The end of the frame words that spilled values may take.
    pub fn spill_limit(&self) -> u32 {
        match self.first_spill_word < self.private_word {
            true => self.private_word,
            false => crate::mir::SPILL_WORDS,
        }
    }
}

fn reads_low_half(op: Op, argument: usize) -> bool {
    const STORED_ARGUMENT: usize = 3;
    match op {
        Op::Alu(Alu::HalfToFloat) => true,
        Op::Machine(Machine::Store(Space::Global, access)) => {
            access.width != Width::Bits32 && argument == STORED_ARGUMENT
        }
        _ => false,
    }
}

pub fn is_depth_test(machine: Machine) -> bool {
    matches!(
        machine,
        Machine::WriteCoverage { test: true } | Machine::WriteDepthStencil { .. }
    )
}

impl PixelUse {
    fn note(&mut self, machine: Machine) {
        match machine {
            Machine::Sample(_)
            | Machine::WriteCoverage { .. }
            | Machine::WriteDepthStencil { .. } => {
                self.samples_or_tests = true;
            }
            Machine::StoreBlock { .. } => self.stores_images = true,
            Machine::LoadTile { .. } => self.reads_tile = true,
            Machine::LoadTileAt { .. } => self.reads_neighbours = true,
            Machine::StoreTile { .. } => self.writes_tile = true,
            _ => {}
        }
    }
}
