//! Forms of a shader that read their textures without calling the texture unit.
//!
//! Making one costs as much as about a thousand groups save, so a shader gets them only once it has
//! run that many. They give the same bits as the plain form, so when that happens does not show.

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex};

use russet_engine::{Engine, Executable};
use russet_lanes::{BlockId, Descriptor, Effect, Operand, Program, Resources, Value};
use russet_texture::{Recipe, TextureUnit};
use rustc_hash::FxHashMap;

use super::{Run, Traits};
use crate::pool::lock;

const GROUPS_BEFORE_VARIANTS: u32 = 1024;
/// Launches that would need more use the plain form.
const MOST_VARIANTS: usize = 32;

/// A texture and a sampler, as one block names them.
#[derive(PartialEq)]
struct Source {
    block: BlockId,
    texture: Descriptor<Value>,
    sampler: Option<Descriptor<Value>>,
}

#[derive(Default)]
pub struct Variants {
    sources: Vec<Source>,
    /// For each effect that may be replaced, the index of its source.
    reads: FxHashMap<(BlockId, usize), usize>,
    groups_run: AtomicU32,
    /// By the recipe for each source.
    made: Mutex<FxHashMap<Vec<Option<Recipe>>, Arc<Executable>>>,
}

/// A variant, with the resources of one launch.
pub struct Variant<'space> {
    pub executable: Arc<Executable>,
    pub resources: Resources<'space>,
}

impl Variants {
    pub fn new(executable: &Executable, traits: Traits) -> Self {
        let mut variants = Self::default();
        // A variant reads texels in any order, and an interpreter would gain nothing.
        if traits.writes_memory || executable.engine() != Engine::Jit {
            return variants;
        }
        for (block, code) in (0..).map(BlockId).zip(executable.program().blocks()) {
            for (index, site) in code.effects.iter().enumerate() {
                if let Effect::Texture(read) = &site.effect
                    && Recipe::may_serve(read)
                {
                    let source = variants.index_of(Source {
                        block,
                        texture: read.texture,
                        sampler: read.sampler,
                    });
                    variants.reads.insert((block, index), source);
                }
            }
        }
        variants
    }

    fn index_of(&mut self, source: Source) -> usize {
        let of_block = self
            .sources
            .partition_point(|known| known.block != source.block);
        let found = self.sources[of_block..]
            .iter()
            .position(|known| *known == source);
        found.map(|index| of_block + index).unwrap_or_else(|| {
            self.sources.push(source);
            self.sources.len() - 1
        })
    }

    /// Counts a group, and says whether variants are worth making by now.
    #[inline]
    pub fn are_due(&self) -> bool {
        !self.sources.is_empty()
            && (self.groups_run.load(Ordering::Relaxed) >= GROUPS_BEFORE_VARIANTS
                || self.groups_run.fetch_add(1, Ordering::Relaxed) >= GROUPS_BEFORE_VARIANTS)
    }

    /// The variant for the descriptors that the launch names.
    pub fn choose<'space>(
        &self,
        run: &Run,
        unit: &mut TextureUnit<'space>,
    ) -> Option<Variant<'space>> {
        let (program, mut resources) = (run.launch.shader.program(), Resources::default());
        let recipe = |source: &Source| {
            let (block, mut is_known) = (&program.blocks()[source.block.index()], true);
            let mut word = |value| {
                let word = block.common_word(value, &run.launch.uniforms);
                is_known &= word.is_some();
                Operand::Scalar(word.unwrap_or_default())
            };
            let texture = source.texture.map(&mut word);
            let sampler = source.sampler.map(|sampler| sampler.map(&mut word));
            is_known.then(|| unit.recipe(run, &texture, &sampler, &mut resources))?
        };
        let recipes: Vec<_> = self.sources.iter().map(recipe).collect();
        recipes.iter().flatten().next()?;
        let mut made = lock(&self.made);
        if made.len() >= MOST_VARIANTS && !made.contains_key(&recipes) {
            return None;
        }
        let executable = made.entry(recipes).or_insert_with_key(|recipes| {
            let (program, isa) = (self.expand(program, recipes), run.job.gpu.config.host_isa);
            Arc::new(Executable::new(program, Engine::Jit, isa))
        });
        Some(Variant {
            executable: executable.clone(),
            resources,
        })
    }

    fn expand(&self, program: &Program, recipes: &[Option<Recipe>]) -> Program {
        program.expand(|b, id, site| {
            let Effect::Texture(read) = &site.effect else {
                return None;
            };
            recipes[*self.reads.get(&id)?]?.expand(b, read, site.mask)
        })
    }
}
