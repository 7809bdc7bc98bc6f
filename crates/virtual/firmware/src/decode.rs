//! Reads work items, and the register lists that their kick entries bind, into work for the GPU.

use russet_firmware_abi::a18pro::compute::ComputeItem;
use russet_firmware_abi::a18pro::queue::{JobState, Kick, KickEntry, tag};
use russet_firmware_abi::a18pro::registers::*;
use russet_firmware_abi::a18pro::render::{self, FragmentItem, TilingItem, USC_BASE};
use russet_firmware_abi::a18pro::render_registers::LAST_LAYER_MASK;
use russet_firmware_abi::channel::Engine;
use russet_firmware_abi::uat::CONTEXTS;
use russet_firmware_abi::vertex_buffer::CONTEXT_BASE;
use russet_firmware_abi::{Field, Structure, Wire};
use russet_memory::{AddressSpace, GpuVa};
use russet_streams::apple9::cdm;
use russet_uapi::asahi::{
    BgEot, CmdCompute, CmdRender, HelperProgram, RENDER_PROCESS_EMPTY_TILES, ZlsBuffer,
};

use crate::mistake::Symptom::NeverRuns;
use crate::mistake::{Place, Result, place, require_constants};
use crate::translation::{Pointer, View};

/// What the GPU is asked to do, as far as the registers say.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Work {
    Compute { command: CmdCompute, usc_base: u64 },
    Render(Box<CmdRender>),
}

pub const fn item_tag_and_size(engine: Engine) -> (u32, usize) {
    match engine {
        Engine::Tiling => (tag::TILING, TilingItem::SIZE),
        Engine::Fragment => (tag::FRAGMENT, FragmentItem::SIZE),
        Engine::Compute => (tag::COMPUTE, ComputeItem::SIZE),
    }
}

/// A copy of a work item, with its register lists.
pub struct Item {
    va: u64,
    bytes: Vec<u8>,
    lists: Vec<List>,
    pub context: u8,
    pub outputs: Outputs,
}

/// What the firmware writes for an item that has run. A zero address asks for nothing.
#[derive(Clone, Copy)]
pub struct Outputs {
    pub times: [Pointer; 2],
    pub user_times: [Pointer; 2],
    pub stamps: [Pointer; 2],
    pub stamp: u32,
}

struct List {
    place: Place,
    writes: Vec<Write>,
}

impl List {
    fn read(view: &View, binding: u64, entry_va: u64) -> Result<Self> {
        let start = place(KickEntry::register_lists, entry_va).to(bound_address(binding));
        let bytes = view.bytes(start, RegisterList::SIZE)?;
        let (list, count) = (
            RegisterList::get_at(&bytes, 0),
            place(RegisterList::count, start.va),
        );
        place(RegisterList::alias, start.va).require_value(
            list.alias,
            start.va,
            NeverRuns,
            "the kick entry binds the list at",
        )?;
        let fits = usize::from(list.count) <= MOST_WRITES
            && usize::from(list.size_bytes) == usize::from(list.count) * RegisterWrite::SIZE;
        count.require(
            fits,
            NeverRuns,
            "must be at most 128, and agree with the size",
        )?;
        let writes = bytes
            .chunks(RegisterWrite::SIZE)
            .take(list.count.into())
            .map(|bytes| RegisterWrite::get_at(bytes, 0));
        Ok(Self {
            place: Place {
                field: "writes",
                address: start.va,
                ..count
            },
            writes: writes.map(|write| (write.number, write.value)).collect(),
        })
    }

    fn get(&self, register: u32) -> Result<u64> {
        first_value(&self.writes, register).ok_or_else(|| {
            self.place
                .mistake(NeverRuns, format_args!("lacks register {register:#x}"))
        })
    }

    fn program(&self, registers: ProgramRegisters) -> Result<BgEot> {
        Ok(BgEot {
            usc: self.get(registers.address)? as u32,
            rsrc_spec: self.get(registers.resources)? as u32,
        })
    }

    fn zls(&self, load: ZlsRegisters, store: ZlsRegisters) -> Result<ZlsBuffer> {
        let read = |registers: ZlsRegisters| -> Result<ZlsBuffer> {
            Ok(ZlsBuffer {
                base: self.get(registers.base)?,
                comp_base: self.get(registers.metadata)?,
                stride: self.get(registers.stride)? as u32,
                comp_stride: self.get(registers.metadata_stride)? as u32,
            })
        };
        let buffer = read(load)?;
        self.place.require(
            buffer == read(store)?,
            NeverRuns,
            "loads and stores different depth or stencil buffers, which the model cannot do",
        )?;
        Ok(buffer)
    }
}

impl Item {
    pub fn read(
        view: &View,
        engine: Engine,
        kick: Kick,
        entry: &KickEntry,
        entry_va: u64,
    ) -> Result<Self> {
        let va = entry.item;
        let bytes = view.bytes(
            place(KickEntry::item, entry_va).to(va),
            item_tag_and_size(engine).1,
        )?;
        // The three kinds have these fields in common, at different offsets.
        macro_rules! common {
            ($item:ident, $lists:expr) => {{
                require_constants::<$item>(&bytes, va, NeverRuns)?;
                let pointers = [$item::times, $item::user_times, $item::stamps];
                (
                    $item::context,
                    $item::queue_id,
                    $item::job_state,
                    $item::stamp,
                    pointers,
                    $lists.len(),
                )
            }};
        }
        let (context, queue_id, job_state, stamp, pointers, list_count) = match engine {
            Engine::Tiling => common!(TilingItem, render::TILING_LISTS),
            Engine::Fragment => common!(FragmentItem, render::FRAGMENT_LISTS),
            Engine::Compute => common!(ComputeItem, russet_firmware_abi::a18pro::compute::LISTS),
        };
        let is_clients = (1..CONTEXTS as u32).contains(&context.get(&bytes));
        place(context, va).require(is_clients, NeverRuns, "must be 1 to 63")?;
        place(queue_id, va).require_value(
            queue_id.get(&bytes),
            kick.queue_id,
            NeverRuns,
            "the item is on queue",
        )?;
        let state = place(job_state, va).to(job_state.get(&bytes));
        let marker = view.get(state, JobState::marker)?;
        place(JobState::marker, state.va).require_value(
            marker,
            JobState::new(0, 0).marker,
            NeverRuns,
            "a job in use has",
        )?;
        let [times, user_times, stamps] =
            pointers.map(|field| field.get(&bytes).map(|to| place(field, va).to(to)));
        Ok(Self {
            va,
            lists: entry.register_lists[..list_count]
                .iter()
                .map(|binding| List::read(view, *binding, entry_va))
                .collect::<Result<_>>()?,
            context: context.get(&bytes) as u8,
            outputs: Outputs {
                times,
                user_times,
                stamps,
                stamp: stamp.get(&bytes),
            },
            bytes,
        })
    }

    pub fn get<T: Wire>(&self, field: Field<T>) -> T {
        field.get(&self.bytes)
    }

    pub fn place<T: Wire>(&self, field: Field<T>) -> Place {
        place(field, self.va)
    }
}

pub fn compute(item: &Item) -> Result<Work> {
    let (list, samplers) = (&item.lists[0], item.get(ComputeItem::samplers));
    // The recorded start sets none of these.
    let optional = |register| list.get(register).unwrap_or(0);
    let command = CmdCompute {
        cdm_ctrl_stream_base: list.get(CDM_STREAM)?,
        cdm_ctrl_stream_end: item
            .get(ComputeItem::terminator)
            .wrapping_add(u32::SIZE as u64),
        sampler_heap: samplers.heap,
        sampler_count: samplers.count,
        helper: HelperProgram {
            binary: optional(CDM_HELPER_BINARY) as u32,
            cfg: optional(CDM_HELPER_CONFIG) as u32,
            data: optional(CDM_HELPER_DATA),
        },
        ..Default::default()
    };
    Ok(Work::Compute {
        command,
        usc_base: list.get(CDM_USC_BASE).unwrap_or(USC_BASE),
    })
}

/// A stream that links onward is let through: no source says what its end pointer should be.
/// One that cannot be read is left for the GPU to fault on.
pub fn check_terminator(space: &AddressSpace, command: &CmdCompute, place: Place) -> Result<()> {
    let (mut at, named) = (
        command.cdm_ctrl_stream_base,
        command.cdm_ctrl_stream_end.wrapping_sub(u32::SIZE as u64),
    );
    while at <= named {
        let mut bytes = [0; cdm::MAX_WORDS * u32::SIZE];
        let readable = space.read_available(GpuVa(at), &mut bytes) > 0;
        match cdm::Block::decode(&Wire::get_at(&bytes, 0)) {
            Ok((cdm::Block::Terminate, _)) => {
                return place.require_value(named, at, NeverRuns, "the stream's terminator is at");
            }
            Ok((cdm::Block::Launch { .. } | cdm::Block::Barrier { .. }, words)) if readable => {
                at += (words * u32::SIZE) as u64
            }
            _ => return Ok(()),
        }
    }
    Err(place.mistake(
        NeverRuns,
        format_args!("is {named:#x}, but the stream's terminator comes later"),
    ))
}

pub fn render(tiling: &Item, fragment: &Item) -> Result<Work> {
    let (tiler, main, resume) = (&tiling.lists[0], &fragment.lists[0], &fragment.lists[2]);
    for (field, other) in [
        (FragmentItem::vertex_buffer, TilingItem::vertex_buffer),
        (FragmentItem::scene, TilingItem::scene),
    ] {
        fragment.place(field).require_value(
            fragment.get(field),
            tiling.get(other),
            NeverRuns,
            "the tiling item has",
        )?;
    }
    fragment.place(FragmentItem::context).require_value(
        fragment.context,
        tiling.context,
        NeverRuns,
        "the tiling item has",
    )?;
    let (size, last_pixel, utile) = (
        main.get(ISP_SIZE)?,
        tiler.get(PPP_LAST_PIXEL)?,
        main.get(ISP_UTILE_CONFIG)?,
    );
    let (width_px, height_px) = (size as u16, (size >> 32) as u16);
    let agreed = [width_px, height_px]
        == [last_pixel as u16, (last_pixel >> 16) as u16].map(|last| last.wrapping_add(1))
        && utile == tiler.get(TILER_UTILE_CONFIG)?
        && main.get(ISP_MULTISAMPLE)? == tiler.get(PPP_MULTISAMPLE)?
        && main.get(ISP_TILE_MAP)? == tiler.get(TILER_TILE_MAP)?.wrapping_add(CONTEXT_BASE);
    main.place.require(
        agreed,
        NeverRuns,
        "must agree with the tiler's on size, utile, samples and tile map",
    )?;

    let [utile_width_px, utile_height_px] = [render::UTILE_WIDTH_SHIFT, render::UTILE_HEIGHT_SHIFT]
        .map(|shift| (utile >> shift & 3) as u8 * render::UTILE_UNIT_PX);
    let samples = 1u8 << (utile & 3);
    let utile_samples = [utile_width_px, utile_height_px, samples]
        .map(u64::from)
        .iter()
        .product();
    let sample_bytes = main
        .get(ISP_TILE_BLOCKS)?
        .saturating_mul(render::TILE_BLOCK_BYTES)
        .checked_div(utile_samples);
    let empty_tiles = main.get(ISP_TILE_CONFIG)? & render::TILE_CONFIG_EMPTY_TILES != 0;
    let samplers = fragment.get(FragmentItem::samplers);
    Ok(Work::Render(Box::new(CmdRender {
        flags: (main.get(ISP_CONTROL)? & render::ISP_CONTROL_INTEGER_BIAS) as u32
            | (u32::from(empty_tiles) * RENDER_PROCESS_EMPTY_TILES),
        isp_zls_pixels: main.get(ZLS_PIXELS)? as u32,
        vdm_ctrl_stream_base: tiler.get(VDM_STREAM)?.wrapping_add(CONTEXT_BASE),
        isp_scissor_base: main.get(ISP_SCISSORS)?,
        isp_dbias_base: main.get(ISP_DEPTH_BIASES)?,
        isp_oclqry_base: main.get(ISP_OCCLUSION_QUERIES)?,
        depth: main.zls(DEPTH_LOAD, DEPTH_STORE)?,
        stencil: main.zls(STENCIL_LOAD, STENCIL_STORE)?,
        zls_ctrl: main.get(ZLS_CONTROL)?,
        ppp_multisamplectl: tiler.get(PPP_MULTISAMPLE)?,
        sampler_heap: samplers.heap,
        ppp_ctrl: tiler.get(PPP_CONTROL)? as u32,
        width_px,
        height_px,
        layers: (tiler.get(TILER_LAYERS)? & LAST_LAYER_MASK) as u16 + 1,
        sampler_count: samplers.count as u16,
        utile_width_px,
        utile_height_px,
        samples,
        sample_size_bytes: sample_bytes
            .and_then(|bytes| bytes.try_into().ok())
            .unwrap_or(u8::MAX),
        isp_merge_upper_x: main.get(ISP_MERGE_X)? as u32,
        isp_merge_upper_y: main.get(ISP_MERGE_Y)? as u32,
        bg: main.program(BACKGROUND)?,
        eot: main.program(END_OF_TILE)?,
        partial_bg: resume.program(BACKGROUND)?,
        partial_eot: resume.program(END_OF_TILE)?,
        isp_bgobjdepth: main.get(ISP_CLEAR_DEPTH)? as u32,
        isp_bgobjvals: main.get(ISP_CLEAR_VALUES)? as u32,
        ..Default::default()
    })))
}

/// The structure's name for an item of this engine.
pub const fn item_name(engine: Engine) -> &'static str {
    match engine {
        Engine::Tiling => TilingItem::NAME,
        Engine::Fragment => FragmentItem::NAME,
        Engine::Compute => ComputeItem::NAME,
    }
}
