//! Starts a shader from its list of USC words: fills its registers and runs its preamble.

use russet_lanes::{DescriptorKind, Stage, UNIFORM_WORDS, Uniforms};
use russet_memory::GpuVa;
use russet_streams::g13::usc::{
    Descriptors, FragmentProperties, PipelinePointer, Preamble, RegisterCounts, Registers,
    SamplerRegisters, Shader, Shared, SharedLayout, Tag, Uniform,
};
use zerocopy::IntoBytes;

use crate::fault::{Blame, Fault, Unit};
use crate::inspect::Log;
use crate::job::Job;
use crate::shader::{DescriptorTables, Launch, TileShape};

/// Enough to fill every register with a word of its own.
const MAX_WORDS: usize = 1024;
const TEXTURE_BYTES: u64 = 24;
const SAMPLER_BYTES: u64 = 8;
/// A sampler and its border colour.
const EXTENDED_SAMPLER_BYTES: u64 = SAMPLER_BYTES + 16;

/// What a stream says of a shader.
#[derive(Clone, Copy, Default)]
pub struct Pipeline {
    pub counts: RegisterCounts,
    pub pointer: PipelinePointer,
}

/// What the words have set so far.
struct Loaded {
    uniforms: [u32; UNIFORM_WORDS],
    tables: DescriptorTables,
    shared: Shared,
    code_offset: Option<u32>,
    preamble_offset: Option<u32>,
}

impl Pipeline {
    pub fn launch(self, job: &Job, unit: Unit, stage: Stage) -> Result<Launch, Fault> {
        let start = job.usc_base + u64::from(self.pointer.offset_bytes());
        let Loaded {
            uniforms,
            tables,
            shared,
            code_offset,
            preamble_offset,
        } = self.load(job, unit, start)?;
        let code_offset = code_offset
            .ok_or_else(|| Fault::rule(unit, start, "has USC words that name no code"))?;
        let mut launch = Launch::new(
            job.shader(job.usc_base + u64::from(code_offset), stage),
            Box::new(Uniforms::new(&uniforms)),
        );
        launch.tables = tables;
        let tile = |size_px| TileShape {
            size_px,
            samples: 1 << shared.samples_log2(),
            sample_bytes: shared.sample_stride_div_8() * 8,
        };
        match shared.layout() {
            _ if !shared.enable() => {}
            SharedLayout::Bytes => launch.threadgroup_bytes = shared.size_bytes() as usize,
            SharedLayout::Tile32x32 => launch.tile = Some(tile([32, 32])),
            SharedLayout::Tile32x16 => launch.tile = Some(tile([32, 16])),
            SharedLayout::Tile16x16 => launch.tile = Some(tile([16, 16])),
            SharedLayout::Reserved(code) => {
                return Err(Fault::rule(
                    unit,
                    start,
                    format!("has local memory of the unknown layout {code:#x}"),
                ));
            }
        }
        if let Some(offset) = preamble_offset {
            job.run_preamble(job.usc_base + u64::from(offset), &mut launch)?;
        }
        Ok(launch)
    }

    fn load(self, job: &Job, unit: Unit, start: GpuVa) -> Result<Loaded, Fault> {
        let mut loaded = Loaded {
            uniforms: [0; UNIFORM_WORDS],
            tables: DescriptorTables::default(),
            shared: Shared::new(),
            code_offset: None,
            preamble_offset: None,
        };
        let mut at = start;
        for _ in 0..MAX_WORDS {
            let tag = Tag::from_bits(job.memory.read(at).blame(unit, at)?);
            let unknown = || {
                job.inspect(|log| log.note("usc_word", at, &tag));
                Fault::rule(
                    unit,
                    at,
                    format!(
                        "has a USC word with the unknown tag {:#04x}",
                        tag.into_bits()
                    ),
                )
            };
            let length = tag.word_bytes().ok_or_else(unknown)?;
            let mut bytes = [0; size_of::<u64>()];
            job.memory
                .read_bytes(at, &mut bytes[..length])
                .blame(unit, at)?;
            let word = u64::from_le_bytes(bytes);
            job.inspect(|log| note_word(log, at, tag, word));
            match tag {
                Tag::Uniform | Tag::UniformHigh => {
                    let uniform = Uniform::from_bits(word);
                    let registers = loaded
                        .uniforms
                        .as_mut_bytes()
                        .get_mut(uniform.halves().start * 2..uniform.halves().end * 2);
                    let registers = registers.ok_or_else(|| {
                        Fault::rule(unit, at, "loads uniforms past the last register")
                    })?;
                    job.memory
                        .read_bytes(GpuVa(uniform.address()), registers)
                        .blame(unit, at)?;
                }
                Tag::Texture => bind(
                    &mut loaded.tables,
                    DescriptorKind::Texture,
                    word.into(),
                    TEXTURE_BYTES,
                ),
                Tag::Sampler => bind(
                    &mut loaded.tables,
                    DescriptorKind::Sampler,
                    word.into(),
                    self.sampler_bytes(),
                ),
                Tag::Shared => loaded.shared = Shared::from_bits(word as u32),
                Tag::Shader => loaded.code_offset = Some(Shader::from_bits(word).code_offset()),
                Tag::Preamble | Tag::NoPreamble => {
                    loaded.preamble_offset =
                        (tag == Tag::Preamble).then(|| Preamble::from_bits(word).code_offset());
                    return Ok(loaded);
                }
                // The model has registers to spare, and sees from the code when depth is tested.
                Tag::Registers | Tag::FragmentProperties | Tag::Reserved(_) => {}
            }
            at = at + length as u64;
        }
        Err(Fault::rule(
            unit,
            start,
            format!("has more than {MAX_WORDS} USC words"),
        ))
    }

    fn sampler_bytes(self) -> u64 {
        match self.counts.samplers() {
            SamplerRegisters::Extended8 | SamplerRegisters::Extended16 => EXTENDED_SAMPLER_BYTES,
            _ => SAMPLER_BYTES,
        }
    }
}

fn note_word(log: &mut Log, at: GpuVa, tag: Tag, word: u64) {
    let (name, words): (_, &dyn std::fmt::Debug) = match tag {
        Tag::Uniform | Tag::UniformHigh => ("usc_uniform", &Uniform::from_bits(word)),
        Tag::Texture => ("usc_textures", &Descriptors::from_bits(word)),
        Tag::Sampler => ("usc_samplers", &Descriptors::from_bits(word)),
        Tag::Shared => ("usc_shared", &Shared::from_bits(word as u32)),
        Tag::Shader => ("usc_shader", &Shader::from_bits(word)),
        Tag::Preamble => ("usc_preamble", &Preamble::from_bits(word)),
        Tag::Registers => ("usc_registers", &Registers::from_bits(word as u32)),
        Tag::FragmentProperties => ("usc_fragment", &FragmentProperties::from_bits(word as u32)),
        Tag::NoPreamble | Tag::Reserved(_) => return,
    };
    log.note(name, at, words);
}

fn bind(tables: &mut DescriptorTables, kind: DescriptorKind, word: Descriptors, stride_bytes: u64) {
    for (index, place) in (word.first()..=u8::MAX).zip(0..u64::from(word.count())) {
        tables.bind(kind, index, GpuVa(word.address()) + place * stride_bytes);
    }
}
