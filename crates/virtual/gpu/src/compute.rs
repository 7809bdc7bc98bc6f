//! Runs a compute shader over a grid. A workgroup stays on one thread, where its SIMD groups take
//! turns from barrier to barrier.

use russet_engine::{Group, Outcome};
use russet_lanes::{
    BlockStore, Cause, Host, ImageStore, LANES, LaneMask, Lanes, Operand, Stage, SystemValue,
    TextureRead, TileAccess, Trap,
};
use russet_memory::GpuVa;
use russet_texture::TilePlace;

use crate::fault::{Fault, Unit};
use crate::job::Job;
use crate::shader::{Core, Launch, Run, TextureHost, TileMemory};

const MAX_GROUP_THREADS: u64 = 1024;
const MAX_THREADGROUP_BYTES: usize = 64 << 10;
const MAX_PRIVATE_BYTES: usize = 256 << 10;
/// Fewer threads than this are not worth waking a host thread for.
const THREADS_PER_HOST_THREAD: u64 = 256;

/// The workgroups at the far edges are smaller if the sizes do not divide.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Grid {
    pub threads: [u32; 3],
    pub group: [u32; 3],
}

impl Grid {
    /// A grid of whole workgroups.
    pub fn of_groups(counts: [u32; 3], group: [u32; 3]) -> Self {
        Self {
            threads: std::array::from_fn(|axis| counts[axis].saturating_mul(group[axis])),
            group,
        }
    }

    fn group_counts(&self) -> [u32; 3] {
        std::array::from_fn(|axis| self.threads[axis].div_ceil(self.group[axis]))
    }
}

fn volume(size: [u32; 3]) -> u64 {
    size.into_iter().map(u64::from).fold(1, u64::saturating_mul)
}

/// The position of the cell with this number, counting along X first.
fn position(number: u64, size: [u32; 3]) -> [u32; 3] {
    let [width, height, _] = size.map(u64::from);
    [
        number % width,
        number / width % height,
        number / width / height,
    ]
    .map(|at| at as u32)
}

pub fn dispatch(job: &Job, at: GpuVa, launch: &Launch, grid: Grid) -> Result<(), Fault> {
    if grid.threads.contains(&0) {
        return Ok(());
    }
    let refuse = |words: String| Err(Fault::rule(Unit::ComputeStream, at, words));
    if !(1..=MAX_GROUP_THREADS).contains(&volume(grid.group)) {
        return refuse(format!(
            "has workgroups of {:?} threads, where 1 to {MAX_GROUP_THREADS} are allowed",
            grid.group
        ));
    }
    if launch.threadgroup_bytes > MAX_THREADGROUP_BYTES || launch.private_bytes > MAX_PRIVATE_BYTES
    {
        return refuse(format!(
            "asks for over {MAX_THREADGROUP_BYTES} bytes for a workgroup or {MAX_PRIVATE_BYTES} for a thread"
        ));
    }
    let run = Run::new(job, Unit::Shader(Stage::Compute), launch);
    let groups = volume(grid.group_counts());
    let groups_per_ticket = (groups / (8 * job.gpu.pool.threads() as u64)).clamp(1, 64);
    let useful_threads = volume(grid.threads).div_ceil(THREADS_PER_HOST_THREAD);
    job.gpu.pool.run(
        groups.div_ceil(groups_per_ticket) as usize,
        useful_threads as usize,
        &|tickets| {
            let (mut core, mut workgroup) = (Core::new(job), job.gpu.workgroups.lend());
            while let Some(ticket) = tickets.take() {
                let first = ticket as u64 * groups_per_ticket;
                for number in first..groups.min(first.saturating_add(groups_per_ticket)) {
                    workgroup.run(run, &mut core, grid, position(number, grid.group_counts()))?;
                }
            }
            Ok(())
        },
    )
}

/// What one thread needs to run workgroups.
#[derive(Default)]
pub struct Workgroup {
    /// One for each SIMD group if the program has barriers.
    groups: Vec<Group>,
    size: [u32; 3],
    /// For each SIMD group of a workgroup of that size, its threads' X, Y and Z.
    thread_positions: Vec<[Lanes; 3]>,
    threadgroup: Vec<u8>,
    tile: TileMemory,
}

impl Workgroup {
    fn resize(&mut self, size: [u32; 3]) {
        if size != self.size {
            self.size = size;
            let positions = |first: u64| {
                [0, 1, 2]
                    .map(|axis| Lanes::from_fn(|lane| position(first + lane as u64, size)[axis]))
            };
            self.thread_positions.clear();
            self.thread_positions
                .extend((0..volume(size)).step_by(LANES).map(positions));
        }
    }

    fn run(&mut self, run: Run, core: &mut Core, grid: Grid, id: [u32; 3]) -> Result<(), Fault> {
        let launch = run.launch;
        let origin: [u32; 3] = std::array::from_fn(|axis| id[axis] * grid.group[axis]);
        self.resize(std::array::from_fn(|axis| {
            grid.group[axis].min(grid.threads[axis] - origin[axis])
        }));
        self.threadgroup.clear();
        self.threadgroup.resize(launch.threadgroup_bytes, 0);
        let (samples, sample_bytes) = launch
            .tile
            .map_or((0, 0), |tile| (tile.samples, tile.sample_bytes));
        self.tile.shape(samples.into(), sample_bytes.into());
        self.tile.fill(&[]);

        let mut context = run.context();
        context.threadgroup = &mut self.threadgroup;
        let tile_size_px = launch.tile.map_or([1; 2], |tile| tile.size_px);
        let mut host = WorkgroupHost {
            textures: TextureHost::new(run, &mut core.textures),
            tile: &mut self.tile,
            tile_size_px,
        };
        let (thread_count, simd_count) = (volume(self.size) as usize, self.thread_positions.len());
        let has_barrier = launch.shader.traits().has_barrier;
        if has_barrier && self.groups.len() < simd_count {
            self.groups.resize_with(simd_count, Group::default);
        }

        let mut waiting = false;
        for (simd, positions) in self.thread_positions.iter().enumerate() {
            let group = if has_barrier {
                &mut self.groups[simd]
            } else {
                &mut *core.group
            };
            let threads = LaneMask::MAX >> (LANES - LANES.min(thread_count - simd * LANES));
            run.start(group, threads, |value, lanes| {
                let on = |axis: u8, values: [u32; 3]| values[usize::from(axis) % 3];
                let in_group = |axis: u8| &positions[usize::from(axis) % 3];
                *lanes = match value {
                    SystemValue::ThreadInGrid(axis) => {
                        Lanes::from_fn(|lane| on(axis, origin).wrapping_add(in_group(axis).0[lane]))
                    }
                    SystemValue::ThreadInGroup(axis) => *in_group(axis),
                    SystemValue::GroupInGrid(axis) => Lanes::splat(on(axis, id)),
                    SystemValue::GroupSize(axis) => Lanes::splat(on(axis, grid.group)),
                    SystemValue::GroupCount(axis) => Lanes::splat(on(axis, grid.group_counts())),
                    SystemValue::GridSize(axis) => Lanes::splat(on(axis, grid.threads)),
                    SystemValue::ThreadIndexInGroup => {
                        Lanes::from_fn(|lane| (simd * LANES + lane) as u32)
                    }
                    SystemValue::SimdIndexInGroup => Lanes::splat(simd as u32),
                    SystemValue::SampleCount => Lanes::splat(samples.max(1).into()),
                    _ => Lanes::ZERO,
                };
            });
            waiting |= run.resume(group, &mut context, &mut host, &mut core.instructions)?
                == Outcome::AtBarrier;
        }
        while std::mem::take(&mut waiting) {
            for group in &mut self.groups[..simd_count] {
                waiting |= run.resume(group, &mut context, &mut host, &mut core.instructions)?
                    == Outcome::AtBarrier;
            }
        }
        Ok(())
    }
}

/// Adds tile memory, in which a compute shader names its pixels and has no coverage.
struct WorkgroupHost<'a, 'space> {
    textures: TextureHost<'a, 'space>,
    tile: &'a mut TileMemory,
    tile_size_px: [u16; 2],
}

impl Host for WorkgroupHost<'_, '_> {
    fn warn(&mut self, warning: Trap) {
        self.textures.warn(warning);
    }

    fn texture(
        &mut self,
        mask: LaneMask,
        read: &TextureRead<Operand>,
        texels: &mut [Lanes; 4],
    ) -> Result<(), Cause> {
        self.textures.texture(mask, read, texels)
    }

    fn image_store(&mut self, mask: LaneMask, store: &ImageStore<Operand>) -> Result<(), Cause> {
        self.textures.image_store(mask, store)
    }

    fn block_store(&mut self, mask: LaneMask, store: &BlockStore<Operand>) -> Result<(), Cause> {
        let place = TilePlace {
            origin_px: [0; 2],
            extent_px: self.tile_size_px.map(u32::from),
            layer: 0,
        };
        self.textures.store_block(mask, store, self.tile, place)
    }

    fn tile_load(
        &mut self,
        mask: LaneMask,
        access: &TileAccess<Operand>,
        word: &mut Lanes,
    ) -> Result<(), Cause> {
        let pixel = access.pixel.ok_or(Cause::WrongStage("its own pixel"))?;
        self.tile.gather(
            mask,
            access,
            |lane| TileMemory::named_pixel(pixel, lane, self.tile_size_px),
            word,
        )
    }

    fn tile_store(
        &mut self,
        mask: LaneMask,
        access: &TileAccess<Operand>,
        data: Operand,
        bits: u32,
    ) -> Result<(), Cause> {
        let pixel = access.pixel.ok_or(Cause::WrongStage("its own pixel"))?;
        // Mesa's blits store four components, however few a sample has room for.
        if self.tile.is_past_sample(access.word) {
            return Ok(());
        }
        self.tile.scatter(
            mask,
            access,
            |lane| TileMemory::named_pixel(pixel, lane, self.tile_size_px),
            data,
            bits,
        )
    }
}
