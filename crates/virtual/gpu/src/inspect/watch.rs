//! Stands between a running group and its host, and logs what passes.

use russet_engine::{Context, Group, Outcome};
use russet_lanes::{
    BlockStore, Cause, Descriptor, DescriptorKind, Host, ImageStore, LaneMask, Lanes, Operand,
    Register, TextureRead, TileAccess, Trap,
};
use russet_layout::descriptor::SAMPLER_BYTES;
use russet_layout::{
    DescriptorBytes, DescriptorError, PbeDescriptor, SamplerDescriptor, TextureDescriptor,
};
use russet_memory::GpuVa;
use russet_texture::{Table, locate};

use super::target::Source;
use super::{Log, Place, Step, Target, Trace};
use crate::shader::Run;

/// For each draw, and for each run of its shader.
const MOST_TRACES: usize = 16;
const MOST_STEPS: usize = 4096;

/// Runs the group as its executable would, and gives the number of instructions too.
pub fn run_watched(
    log: &mut Log,
    run: Run,
    group: &mut Group,
    context: &mut Context,
    host: &mut dyn Host,
) -> (Result<Outcome, Trap>, u64) {
    let shader = &run.launch.shader;
    log.note_shader(run.job, run.unit, run.launch);
    let mut watch = Watch {
        lane: log.traced_lane.take(),
        log,
        run,
        host,
        steps: Vec::new(),
        omitted_steps: 0,
    };
    let outcome = shader.executable().run(group, context, &mut watch);
    let Watch {
        lane,
        steps,
        omitted_steps,
        ..
    } = watch;
    if let Some(lane) = lane.filter(|_| log.work().traces.len() < MOST_TRACES && !log.is_full()) {
        log.spent_bytes += 2 * size_of_val(&steps[..]);
        let trace = Trace {
            listing: log.listing(run.job, shader),
            steps,
            omitted_steps,
            survives: outcome.is_ok() && host.storing_lanes() >> lane & 1 != 0,
        };
        log.work().traces.push(trace);
    }
    let instructions = group.take_instructions();
    log.profile().instructions += instructions;
    (outcome, instructions)
}

struct Watch<'a> {
    log: &'a mut Log,
    run: Run<'a>,
    host: &'a mut dyn Host,
    lane: Option<usize>,
    steps: Vec<Step>,
    omitted_steps: u64,
}

impl Watch<'_> {
    /// Notes each descriptor that the lanes name, the first time that the work uses it, and gives
    /// the last of those.
    fn note_descriptors<T: std::fmt::Debug>(
        &mut self,
        name: &str,
        (table, descriptor): (Table, &Descriptor<Operand>),
        mut left: LaneMask,
        unpack: impl Fn(&DescriptorBytes) -> Result<T, DescriptorError>,
    ) -> Option<T> {
        let mut latest = None;
        while left != 0 && !self.log.is_full() {
            let mut sharing = left;
            let at = locate(&self.run, table, descriptor, &mut sharing).ok()?;
            left &= !sharing;
            if !self.log.seen_descriptors.insert((self.log.running, at)) {
                continue;
            }
            let mut bytes = DescriptorBytes::default();
            if self.run.job.memory.read_available(at, &mut bytes) == 0 {
                return None;
            }
            match unpack(&bytes) {
                Ok(decoded) => self.log.note(name, at, latest.insert(decoded)),
                Err(error) => self.log.note_error(name, at, &error),
            }
        }
        latest
    }

    fn note_image(&mut self, mask: LaneMask, image: &Descriptor<Operand>) -> Option<PbeDescriptor> {
        let generation = self.run.job.generation();
        self.note_descriptors("image", (Table::Images, image), mask, |bytes| {
            PbeDescriptor::unpack(generation, bytes)
        })
    }

    fn note_target(&mut self, descriptor: PbeDescriptor) {
        let targets = &mut self.log.inspection.targets;
        let colours = || targets.iter().filter_map(Target::descriptor);
        if colours().all(|known| known.surface.address != descriptor.surface.address) {
            let surface = descriptor.surface;
            let target = Target {
                name: format!("colour {}", colours().count()),
                size_px: [surface.width_px, surface.height_px]
                    .map(|size| size.checked_shr(descriptor.level).unwrap_or(0).max(1)),
                source: Source::Colour(descriptor),
            };
            targets.push(target);
        }
    }

    fn note_write(&mut self, mask: LaneMask, place: Place, value: impl FnOnce(usize) -> u32) {
        let lane = self.lane.filter(|lane| mask >> lane & 1 != 0);
        if let (Some(lane), Some(step), 0) = (lane, self.steps.last_mut(), self.omitted_steps) {
            step.writes.retain(|(earlier, _)| *earlier != place);
            step.writes.push((place, value(lane)));
        }
    }
}

impl Host for Watch<'_> {
    fn trace_step(&mut self, mask: LaneMask, at: GpuVa) {
        match self.lane {
            Some(lane) if mask >> lane & 1 == 0 => {}
            _ if self.steps.len() == MOST_STEPS => self.omitted_steps += 1,
            _ => self.steps.push(Step {
                at,
                writes: Vec::new(),
            }),
        }
    }

    fn trace_write(&mut self, mask: LaneMask, register: Register, value: Operand) {
        self.note_write(mask, Place::Register(register), |lane| value.lane(lane));
    }

    fn texture(
        &mut self,
        mask: LaneMask,
        read: &TextureRead<Operand>,
        texels: &mut [Lanes; 4],
    ) -> Result<(), Cause> {
        let generation = self.run.job.generation();
        self.log.profile().texture_reads += u64::from(mask.count_ones());
        self.note_descriptors("texture", (Table::Images, &read.texture), mask, |bytes| {
            TextureDescriptor::unpack(generation, bytes)
        });
        if let Some(sampler) = &read.sampler {
            self.note_descriptors("sampler", (Table::Samplers, sampler), mask, |bytes| {
                SamplerDescriptor::unpack(generation, &bytes.as_chunks::<SAMPLER_BYTES>().0[0])
            });
        }
        self.host.texture(mask, read, texels)
    }

    fn image_store(&mut self, mask: LaneMask, store: &ImageStore<Operand>) -> Result<(), Cause> {
        self.note_image(mask, &store.image);
        self.host.image_store(mask, store)
    }

    fn block_store(&mut self, mask: LaneMask, store: &BlockStore<Operand>) -> Result<(), Cause> {
        if let Some(descriptor) = self.note_image(mask, &store.image)
            && self.log.running.is_none()
        {
            self.note_target(descriptor);
        }
        self.host.block_store(mask, store)
    }

    fn tile_store(
        &mut self,
        mask: LaneMask,
        access: &TileAccess<Operand>,
        data: Operand,
        bits: u32,
    ) -> Result<(), Cause> {
        let stored = mask & self.host.storing_lanes();
        self.note_write(stored, Place::Tile(access.word), |lane| {
            data.lane(lane) & bits
        });
        self.host.tile_store(mask, access, data, bits)
    }

    fn warn(&mut self, warning: Trap) {
        self.host.warn(warning);
    }

    fn storing_lanes(&self) -> LaneMask {
        self.host.storing_lanes()
    }

    fn bind_descriptor(
        &mut self,
        kind: DescriptorKind,
        index: u8,
        address: GpuVa,
    ) -> Result<(), Cause> {
        self.host.bind_descriptor(kind, index, address)
    }

    fn tile_load(
        &mut self,
        mask: LaneMask,
        access: &TileAccess<Operand>,
        word: &mut Lanes,
    ) -> Result<(), Cause> {
        self.host.tile_load(mask, access, word)
    }

    fn coverage(&mut self, mask: LaneMask, target: Operand, live: Operand) -> Result<(), Cause> {
        self.host.coverage(mask, target, live)
    }

    fn depth_stencil(
        &mut self,
        mask: LaneMask,
        samples: Operand,
        depth: Option<Operand>,
        stencil: Option<Operand>,
    ) -> Result<(), Cause> {
        self.host.depth_stencil(mask, samples, depth, stencil)
    }
}
