//! Turns the register lists of work items into work for the GPU.

use russet_firmware_abi::Wire;
use russet_firmware_abi::registers::*;
use russet_firmware_abi::render::{self, USC_BASE};
use russet_firmware_abi::render_registers::LAST_LAYER_MASK;
use russet_firmware_abi::vertex_buffer::CONTEXT_BASE;
use russet_memory::{AddressSpace, GpuVa};
use russet_streams::apple9::cdm;
use russet_uapi::asahi::{
    BgEot, CmdCompute, CmdRender, HelperProgram, RENDER_PROCESS_EMPTY_TILES, ZlsBuffer,
};

use crate::item::{Compute, Fragment};
use crate::mistake::Symptom::NeverRuns;
use crate::mistake::{Place, Result, place};
use crate::translation::{Pointer, View};

/// What the GPU is asked to do, as far as the registers say.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Work {
    Compute { command: CmdCompute, usc_base: u64 },
    Render(Box<CmdRender>),
}

#[derive(Clone)]
pub struct List {
    pub place: Place,
    pub writes: Vec<Write>,
}

impl List {
    /// `start` is its address in context 0, through which the GPU reads it.
    pub fn read(view: &View, start: Pointer) -> Result<Self> {
        let bytes = view.bytes(start, RegisterList::SIZE)?;
        let (list, count) = (
            RegisterList::get_at(&bytes, 0),
            place(RegisterList::count, start.va),
        );
        place(RegisterList::alias, start.va).require_value(
            list.alias,
            start.va,
            NeverRuns,
            "the GPU finds the list at",
        )?;
        let fits = usize::from(list.count) <= MOST_WRITES
            && usize::from(list.size_bytes) == usize::from(list.count) * RegisterWrite::SIZE;
        count.require(
            fits,
            NeverRuns,
            "must be at most 128, and agree with the size",
        )?;
        Ok(Self {
            place: Place {
                field: "writes",
                address: start.va,
                ..count
            },
            writes: listed(&bytes).collect(),
        })
    }

    fn get(&self, register: u32) -> Result<u64> {
        first_value(&self.writes, register).ok_or_else(|| {
            self.place
                .mistake(NeverRuns, format_args!("lacks register {register:#x}"))
        })
    }

    pub fn program(&self, registers: ProgramRegisters) -> Result<BgEot> {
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

pub fn compute(list: &List, item: &Compute) -> Result<Work> {
    // The M4 and the recorded start set none of these.
    let optional = |register| list.get(register).unwrap_or(0);
    let command = CmdCompute {
        cdm_ctrl_stream_base: list.get(CDM_STREAM)?,
        cdm_ctrl_stream_end: item.terminator.va.wrapping_add(u32::SIZE as u64),
        sampler_heap: item.samplers.heap,
        sampler_count: item.samplers.count,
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

pub fn render(tiler: &List, main: &List, fragment: &Fragment) -> Result<Work> {
    let (size, last_pixel, utile) = (
        main.get(ISP_SIZE)?,
        tiler.get(PPP_LAST_PIXEL)?,
        main.get(ISP_UTILE_CONFIG)?,
    );
    let (width_px, height_px) = (size as u16, (size >> 32) as u16);
    let agreed = [width_px, height_px]
        == [last_pixel as u16, (last_pixel >> 16) as u16].map(|last| last.wrapping_add(1))
        && utile == tiler.get(TILER_UTILE_CONFIG)?
        && main.get(ISP_MULTISAMPLE)? == tiler.get(TILER_MULTISAMPLE)?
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
    let from_blocks = main
        .get(ISP_TILE_BLOCKS)?
        .saturating_mul(render::TILE_BLOCK_BYTES)
        .checked_div(utile_samples);
    let empty_tiles = main.get(ISP_TILE_CONFIG)? & render::TILE_CONFIG_EMPTY_TILES != 0;
    let samplers = fragment.samplers;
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
        ppp_multisamplectl: tiler.get(TILER_MULTISAMPLE)?,
        sampler_heap: samplers.heap,
        ppp_ctrl: tiler.get(PPP_CONTROL)? as u32,
        width_px,
        height_px,
        layers: (tiler.get(TILER_LAYERS)? & LAST_LAYER_MASK) as u16 + 1,
        sampler_count: samplers.count as u16,
        utile_width_px,
        utile_height_px,
        samples,
        sample_size_bytes: fragment
            .sample_bytes
            .or(from_blocks)
            .and_then(|bytes| bytes.try_into().ok())
            .unwrap_or(u8::MAX),
        isp_merge_upper_x: main.get(ISP_MERGE_X)? as u32,
        isp_merge_upper_y: main.get(ISP_MERGE_Y)? as u32,
        bg: main.program(BACKGROUND)?,
        eot: main.program(END_OF_TILE)?,
        partial_bg: fragment.partial_background,
        partial_eot: fragment.partial_end_of_tile,
        isp_bgobjdepth: main.get(ISP_CLEAR_DEPTH)? as u32,
        isp_bgobjvals: main.get(ISP_CLEAR_VALUES)? as u32,
        ..Default::default()
    })))
}
