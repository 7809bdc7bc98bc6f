//! Finds compiled programs by the address of their code, and by the code itself.
//!
//! Invariant: a program is only used where memory holds the bytes that it was lifted from, which
//! is checked once in each command.

use std::sync::{Arc, Mutex};

use russet_engine::Executable;
use russet_lanes::{Effect, Program, Stage, Trap};
use russet_memory::{AddressSpace, GpuVa};
use rustc_hash::FxHashMap;

use super::variants::Variants;
use crate::pool::lock;

/// When either table holds this many, both start afresh.
const MOST_PROGRAMS: usize = 8192;

/// The first bytes of a program, which narrow the search for the same code elsewhere.
type Opening = [u8; 32];

/// What a program's effects say about how it must be scheduled.
#[derive(Clone, Copy, Debug, Default)]
pub struct Traits {
    pub writes_memory: bool,
    /// It kills samples or triggers the depth and stencil tests.
    pub decides_coverage: bool,
    pub writes_depth_or_stencil: bool,
    pub writes_tile: bool,
    pub has_barrier: bool,
}

impl Traits {
    fn of(program: &Program) -> Self {
        let mut traits = Self {
            has_barrier: program.has_barrier(),
            ..Self::default()
        };
        for effect in program.effects() {
            match effect {
                Effect::Store { address, .. } | Effect::Atomic { address, .. } => {
                    traits.writes_memory |= address.space == russet_lanes::Space::Device;
                }
                Effect::ImageStore(_) => traits.writes_memory = true,
                Effect::Coverage { .. } => traits.decides_coverage = true,
                Effect::DepthStencil { .. } => {
                    (traits.decides_coverage, traits.writes_depth_or_stencil) = (true, true)
                }
                Effect::TileStore { .. } => traits.writes_tile = true,
                _ => {}
            }
        }
        traits
    }
}

struct Compiled {
    executable: Executable,
    traits: Traits,
    variants: Variants,
    /// Where the code was when it was lifted.
    entry: GpuVa,
    /// Each piece of the code, with its distance from the entry.
    code: Vec<(u64, Box<[u8]>)>,
}

impl Compiled {
    fn new(memory: &AddressSpace, entry: GpuVa, executable: Executable) -> Self {
        let copy = |range: &std::ops::Range<GpuVa>| {
            let mut bytes = vec![0; range.end.0.saturating_sub(range.start.0) as usize];
            memory.read_available(range.start, &mut bytes);
            (range.start.0.wrapping_sub(entry.0), bytes.into())
        };
        let program = executable.program();
        let traits = Traits::of(program);
        Self {
            traits,
            variants: Variants::new(&executable, traits),
            entry,
            code: program.code().iter().map(copy).collect(),
            executable,
        }
    }

    /// A program that may have run into unmapped memory says nothing of what is there later.
    fn is_reusable(&self) -> bool {
        let unreadable =
            |effect: &Effect<_>| matches!(effect, Effect::Fault(russet_lanes::Cause::Memory(_)));
        !self.code.is_empty() && !self.executable.program().effects().any(unreadable)
    }

    fn is_at(&self, memory: &AddressSpace, entry: GpuVa) -> bool {
        let mut found = [0; 512];
        self.code.iter().all(|(distance, bytes)| {
            bytes
                .chunks(found.len())
                .zip((0..).step_by(found.len()))
                .all(|(expected, offset)| {
                    let found = &mut found[..expected.len()];
                    memory.read_bytes(entry + *distance + offset, found).is_ok()
                        && found == expected
                })
        })
    }
}

/// A compiled program at one of the addresses that hold its code.
#[derive(Clone)]
pub struct Shader {
    compiled: Arc<Compiled>,
    entry: GpuVa,
}

impl Shader {
    pub fn uncached(memory: &AddressSpace, entry: GpuVa, executable: Executable) -> Self {
        let compiled = Arc::new(Compiled::new(memory, entry, executable));
        Self { compiled, entry }
    }

    /// Where the pieces of its code are.
    pub fn code(&self) -> impl Iterator<Item = std::ops::Range<GpuVa>> {
        self.compiled.code.iter().map(|(distance, bytes)| {
            let start = self.entry + *distance;
            start..start + bytes.len() as u64
        })
    }

    #[inline]
    pub fn executable(&self) -> &Executable {
        &self.compiled.executable
    }

    #[inline]
    pub fn program(&self) -> &Program {
        self.compiled.executable.program()
    }

    #[inline]
    pub fn traits(&self) -> Traits {
        self.compiled.traits
    }

    #[inline]
    pub(super) fn variants(&self) -> &Variants {
        &self.compiled.variants
    }

    pub fn entry(&self) -> GpuVa {
        self.entry
    }

    /// Moves a trap from where the code was lifted to where it ran.
    pub fn locate(&self, trap: Trap) -> Trap {
        Trap {
            at: trap.at + self.entry.0.wrapping_sub(self.compiled.entry.0),
            ..trap
        }
    }
}

#[derive(Default)]
struct Tables {
    /// With the command in which the bytes were last compared.
    by_address: FxHashMap<(GpuVa, Stage), (Arc<Compiled>, u64)>,
    by_opening: FxHashMap<(Opening, Stage), Vec<Arc<Compiled>>>,
    programs: usize,
}

#[derive(Default)]
pub struct ShaderCache(Mutex<Tables>);

impl ShaderCache {
    /// `command` tells one command from another.
    pub fn get(
        &self,
        memory: &AddressSpace,
        command: u64,
        entry: GpuVa,
        stage: Stage,
        compile: impl FnOnce() -> Executable,
    ) -> Shader {
        let mut tables = lock(&self.0);
        if let Some((compiled, checked_in)) = tables.by_address.get_mut(&(entry, stage))
            && (*checked_in == command || compiled.is_at(memory, entry))
        {
            *checked_in = command;
            return Shader {
                compiled: compiled.clone(),
                entry,
            };
        }
        if tables.programs.max(tables.by_address.len()) >= MOST_PROGRAMS {
            *tables = Tables::default();
        }
        let mut opening = Opening::default();
        memory.read_available(entry, &mut opening);
        let mut candidates = tables
            .by_opening
            .get(&(opening, stage))
            .into_iter()
            .flatten();
        let compiled = match candidates.rfind(|compiled| compiled.is_at(memory, entry)) {
            Some(compiled) => compiled.clone(),
            None => {
                let compiled = Arc::new(Compiled::new(memory, entry, compile()));
                if !compiled.is_reusable() {
                    return Shader { compiled, entry };
                }
                tables
                    .by_opening
                    .entry((opening, stage))
                    .or_default()
                    .push(compiled.clone());
                tables.programs += 1;
                compiled
            }
        };
        tables
            .by_address
            .insert((entry, stage), (compiled.clone(), command));
        Shader { compiled, entry }
    }
}
