//! The two work items of a render: tiling, then fragment.
//!
//! What a partial render needs is in the fragment item's fields, not in register lists.

use russet_uapi::asahi::{BgEot, CmdRender, RENDER_PROCESS_EMPTY_TILES, ZlsBuffer};

use super::microsequence::{
    self, Clock, FinishFragment, FinishTiling, StartFragment, StartTiling, identity, opcode,
};
use crate::Wire;
use crate::queue::{Placement, tag};
use crate::registers::{Samplers, Write, join, put_list};
use crate::render::{AUXILIARY_PAGES, Pass, Program, Resources, Tiling, ZLS_UNKNOWN};
use crate::render_registers::{self as lists, Variant, clear_values, saved_stream};
use crate::uat::PAGE_BYTES;

pub const TILING_LIST_OFFSET: usize = 0x40;
pub const FRAGMENT_LIST_OFFSET: usize = 0x80;

/// A list's count leaves out its last writes.
const UNCOUNTED_WRITES: usize = 6;
const BACKGROUND_RESOURCES: u64 = !0 << 47;
/// Tile memory has banks of this many blocks, and the count of blocks wraps after two.
const BANK_BLOCKS: u64 = 32;
const LAYER_METADATA_BYTES: u64 = 0x100;

const TILING_CLOCK: Clock = Clock {
    times: TilingItem::times.0.offset,
    user_times: TilingItem::user_times.0.offset,
    item_state: [0x928, 0x83c],
};
const FRAGMENT_CLOCK: Clock = Clock {
    times: FragmentItem::times.0.offset,
    user_times: FragmentItem::user_times.0.offset,
    item_state: [0xc70, 0xb84],
};

structures! {
    /// Holds a register list too.
    TilingItem[0x940] Sourced {
        0x000 tag: u32;
        0x004 sequence: u64;
        0x00c context: u32;
        0x010 job_state: u64;
        0x018 slot: u32;
        0x020 vertex_buffer: u64;
        0x028 scene: u64;
        0x030 empty_scene: u64;
        0x760 tail_pointers: u64;
        0x768 tail_pointer_bytes: u64;
        0x770 microsequence: u64;
        0x778 microsequence_bytes: u32;
        0x77c fragment_queue_id: u32, inferred;
        0x780 fragment_stamp: u32;
        0x7a8 preemption_offset: u64;
        0x840 identity_high: u32;
        0x848 samplers: Samplers;
        0x878 stamps: [u64; 2];
        0x888 stamp: u32;
        0x88c queue_id: u32;
        0x898 identity: u32;
        0x8a0 last_layer: u64;
        0x8c8 times: [u64; 2];
        0x8d8 user_times: [u64; 2];
        0x8fe pool: u64;
        0x90f status: u64, inferred;
    }, constants {
        0x864 asks_for_growth: u8 = 1;
        0x906 unknown_906: u8 = 1;
        0x908 unknown_908: u32 = 0xdaa0;
        0x917 unknown_917: u8 = 1;
    }

    /// Holds a register list too.
    FragmentItem[0xcc0] Sourced {
        0x000 tag: u32;
        0x004 sequence: u64;
        0x00c context: u32;
        0x014 microsequence: u64;
        0x01c microsequence_bytes: u32;
        0x020 job_state: u64;
        0x028 vertex_buffer: u64;
        0x030 scene: u64;
        0x038 empty_scene: u64;
        0x040 tile_map: u64;
        0x048 multisample: u64;
        0x050 samples: u32;
        0x054 macro_tile_size: u32;
        0x068 merge: [u32; 2];
        0x078 tiles: u64;
        0x7a0 depth_biases: u64;
        0x7b0 scissors: u64;
        0x7c0 occlusion_queries: u64;
        0x8f8 background: Program;
        0x928 partial_background: Program;
        0x938 zls_control: u64;
        0x948 depth: PartialZls;
        0x978 stencil: PartialZls;
        0x9b8 tile_blocks: u32;
        0x9c0 isp_control: u64;
        0x9c8 size_px: [u32; 2];
        0x9d8 tile_config: u64;
        0x9f4 end_of_tile_resources: u32;
        0x9fc end_of_tile: u64;
        0xa14 partial_end_of_tile_resources: u32;
        0xa1c partial_end_of_tile: u64;
        0xa28 clear_depth: u32;
        0xa2c clear_values: u32;
        0xa30 sample_bytes: u32;
        0xa50 zls_pixels: u32;
        0xb88 identity_high: u32;
        0xb90 samplers: Samplers;
        0xba4 processes_empty_tiles: u32;
        0xbac is_multisampled: u32;
        0xbc0 stamps: [u64; 2];
        0xbd0 stamp: u32;
        0xbd4 queue_id: u32;
        0xbe0 identity: u32;
        0xbe8 last_layer: u64;
        0xc10 times: [u64; 2];
        0xc20 user_times: [u64; 2];
        0xc46 pool: u64;
        0xc57 status: u64, inferred;
    }, constants {
        0x680 unknown_680: u64 = 0x8c_0200_01dd_dc00, 0xa00_01de_1800, 0x8c_0202_0002_9800, 0x2202_0003_9520;
        0x940 unknown_940: u32 = ZLS_UNKNOWN;
        0x9d0 auxiliary_pages: u64 = AUXILIARY_PAGES;
        0xba8 unknown_ba8: u32 = 1;
        0xc4e unknown_c4e: u8 = 1;
        0xc50 unknown_c50: u32 = 0x1_13a0;
        0xc5f unknown_c5f: u8 = 1;
        0xc84 unknown_c84: u32 = 1;
    }

    /// A depth or stencil buffer, for the firmware to store and load between partial renders.
    PartialZls[0x30] Sourced {
        0x00 load: u64, inferred;
        0x08 stride: u64;
        0x10 metadata_stride: u64;
        0x18 stores: [u64; 2], inferred;
        0x28 metadata: u64;
    }

    AuxiliaryFramebuffer[0x4000] Sourced {}, constants {
        0x600 unknown_600: u32 = 0x6000_0000, 0x35b;
    }
}

impl PartialZls {
    pub fn new(buffer: ZlsBuffer) -> Self {
        Self {
            load: buffer.base,
            stride: buffer.stride.into(),
            metadata_stride: buffer.comp_stride.into(),
            stores: [buffer.base; 2],
            metadata: buffer.comp_base,
        }
    }
}

pub fn pass(command: &CmdRender) -> Pass<'_> {
    let pass = Pass::new(command);
    let background = |given: BgEot, program: Program| match given.usc {
        0 => Program::ZERO,
        _ => Program {
            resources: BACKGROUND_RESOURCES | program.resources,
            ..program
        },
    };
    let sample_banks = match u64::from(command.samples) {
        1 => 0,
        samples => samples * pass.tile_blocks.div_ceil(BANK_BLOCKS).max(1),
    };
    Pass {
        tile_blocks: sample_banks << 16 | (pass.tile_blocks % (2 * BANK_BLOCKS)),
        background: background(command.bg, pass.background),
        partial_background: background(command.partial_bg, pass.partial_background),
        ..pass
    }
}

fn variant(pass: &Pass, place: &Placement, gate: u64, work: u64) -> Variant {
    Variant {
        heap_offset: if pass.command.layers > 1 {
            LAYER_METADATA_BYTES
        } else {
            0
        },
        ppp_multisample: 0x88,
        repeated_layer_bits: 0x4fff,
        gate,
        identity: u64::from(place.context) << 32 | u64::from(identity(place)),
        work,
        completion: 4,
    }
}

fn put_writes(out: &mut [u8], offset: usize, place: &Placement, writes: &[Write]) {
    put_list(
        out,
        offset,
        place.alias,
        writes,
        writes.len() - UNCOUNTED_WRITES,
    );
}

fn tiling_sequence(place: &Placement) -> u64 {
    2 * u64::from(place.index) + 1
}

fn status_page(place: &Placement) -> u64 {
    place.gpu_status - place.gpu_status % PAGE_BYTES
}

/// Fills zeroed bytes with an item and its microsequence. `fragment` is the other half's placement.
pub fn build_tiling(
    out: &mut [u8],
    pass: &Pass,
    resources: &Resources,
    place: &Placement,
    fragment: &Placement,
) {
    let (command, context) = (pass.command, place.context.into());
    let item = TilingItem {
        tag: tag::TILING,
        sequence: tiling_sequence(place),
        context,
        job_state: place.job_state,
        slot: resources.slot,
        vertex_buffer: resources.firmware_manager,
        scene: resources.firmware_scene,
        empty_scene: resources.firmware_empty_scene,
        tail_pointers: resources.tail_pointers,
        tail_pointer_bytes: Tiling::new(command).tail_pointer_bytes(),
        microsequence: microsequence::address(place),
        microsequence_bytes: microsequence::SHORT_BYTES,
        fragment_queue_id: fragment.queue_id.into(),
        fragment_stamp: fragment.stamp(),
        preemption_offset: saved_stream(resources),
        identity_high: context,
        samplers: Samplers::new(command.sampler_heap, command.sampler_count.into()),
        stamps: place.stamps,
        stamp: place.stamp(),
        queue_id: place.queue_id.into(),
        identity: identity(place),
        last_layer: command.layers.saturating_sub(1).into(),
        times: place.times,
        user_times: place.user_times,
        pool: place.pool,
        status: place.status,
    };
    item.put_at(out, 0);
    let writes = lists::tiling(
        pass,
        resources,
        place,
        &variant(pass, place, 0xa9_0040_0020, 0x120),
    );
    put_writes(out, TILING_LIST_OFFSET, place, &writes);

    let (at, [_, stamp]) = (|offset: u64| place.item.wrapping_add(offset), place.stamps);
    let start = StartTiling {
        opcode: opcode::START_TILING,
        registers: at(TILING_LIST_OFFSET as u64),
        vertex_buffer: item.vertex_buffer,
        scene: item.scene,
        statistics: place.statistics,
        queue: place.queue,
        item_state: at(0x85c),
        context,
        sequence: item.sequence as u32,
        slot: item.slot,
        parameters: at(0x784),
        second_item_state: at(0x8a8),
        identity: item.identity,
        pool: place.pool,
        status_page: status_page(place),
        queue_id: item.queue_id,
    };
    let finish = FinishTiling {
        opcode: opcode::FINISH_TILING,
        scene: item.scene,
        vertex_buffer: item.vertex_buffer,
        statistics: place.statistics,
        queue: place.queue,
        item_state: start.item_state,
        context,
        parameters: start.parameters,
        identity: item.identity,
        stamp,
        stamp_value: item.stamp,
        pool_field: StartTiling::pool.at(item.microsequence),
        restart: microsequence::restart::<StartTiling>(),
        second_item_state: at(0x918),
    };
    microsequence::put(out, place, &TILING_CLOCK, start, finish);
}

/// Fills zeroed bytes with an item and its microsequence.
pub fn build_fragment(out: &mut [u8], pass: &Pass, resources: &Resources, place: &Placement) {
    let (command, tiling) = (pass.command, Tiling::new(pass.command));
    let item = FragmentItem {
        tag: tag::FRAGMENT,
        sequence: 2 * u64::from(place.index),
        context: place.context.into(),
        microsequence: microsequence::address(place),
        microsequence_bytes: microsequence::MOST_BYTES as u32,
        job_state: place.job_state,
        vertex_buffer: resources.firmware_manager,
        scene: resources.firmware_scene,
        empty_scene: resources.firmware_empty_scene,
        tile_map: resources.tile_map,
        multisample: command.ppp_multisamplectl,
        samples: command.samples.into(),
        macro_tile_size: tiling.packed_macro_size() as u32,
        merge: [command.isp_merge_upper_x, command.isp_merge_upper_y],
        tiles: tiling.tiles.iter().product(),
        depth_biases: command.isp_dbias_base,
        scissors: command.isp_scissor_base,
        occlusion_queries: command.isp_oclqry_base,
        background: pass.background,
        partial_background: pass.partial_background,
        zls_control: command.zls_ctrl,
        depth: PartialZls::new(command.depth),
        stencil: PartialZls::new(command.stencil),
        tile_blocks: pass.tile_blocks as u32,
        isp_control: pass.isp_control,
        size_px: [command.width_px, command.height_px].map(u32::from),
        tile_config: pass.tile_config,
        end_of_tile_resources: pass.end_of_tile.resources as u32,
        end_of_tile: pass.end_of_tile.address,
        partial_end_of_tile_resources: pass.partial_end_of_tile.resources as u32,
        partial_end_of_tile: pass.partial_end_of_tile.address,
        clear_depth: command.isp_bgobjdepth,
        clear_values: clear_values(pass) as u32,
        sample_bytes: command.sample_size_bytes.into(),
        zls_pixels: command.isp_zls_pixels,
        identity_high: place.context.into(),
        samplers: Samplers::new(command.sampler_heap, command.sampler_count.into()),
        processes_empty_tiles: (command.flags & RENDER_PROCESS_EMPTY_TILES != 0).into(),
        is_multisampled: (command.samples > 1).into(),
        stamps: place.stamps,
        stamp: place.stamp(),
        queue_id: place.queue_id.into(),
        identity: identity(place),
        last_layer: command.layers.saturating_sub(1).into(),
        times: place.times,
        user_times: place.user_times,
        pool: place.pool,
        status: place.status,
    };
    item.put_at(out, 0);
    let variant = variant(pass, place, 0xd5_0040_0020, 0x121);
    let writes: [Write; 87] = join(&[
        &lists::fragment(pass, resources, place, &variant),
        &[(0x01731, 1)],
    ]);
    put_writes(out, FRAGMENT_LIST_OFFSET, place, &writes);
    put_fragment_sequence(out, &item, resources, place);
}

fn put_fragment_sequence(
    out: &mut [u8],
    item: &FragmentItem,
    resources: &Resources,
    place: &Placement,
) {
    let (at, [_, stamp]) = (|offset: u64| place.item.wrapping_add(offset), place.stamps);
    let start = StartFragment {
        opcode: opcode::START_FRAGMENT,
        registers: at(FRAGMENT_LIST_OFFSET as u64),
        scene: item.scene,
        statistics: place.statistics,
        item_state: at(0xb70),
        scene_state: item.scene.wrapping_add(0x54),
        overflow_state: [0xbb0, 0xbb4].map(at),
        queue: place.queue,
        item: place.item,
        context: item.context,
        tiling_sequence: tiling_sequence(place) as u32,
        slot: resources.slot,
        parameters: at(0xa58),
        second_item_state: at(0xbf0),
        identity: item.identity,
        pool: place.pool,
        status_page: status_page(place),
        queue_id: item.queue_id,
    };
    let finish = FinishFragment {
        opcode: opcode::FINISH_FRAGMENT,
        identity: item.identity,
        stamp,
        stamp_value: item.stamp,
        scene: item.scene,
        vertex_buffer: item.vertex_buffer,
        statistics: place.statistics,
        overflow_state: start.overflow_state,
        item_state: start.item_state,
        queue: place.queue,
        item: place.item,
        context: item.context,
        parameters: start.parameters,
        pool_field: StartFragment::pool.at(item.microsequence),
        restart: microsequence::restart::<StartFragment>(),
        second_item_state: at(0xc60),
    };
    microsequence::put(out, place, &FRAGMENT_CLOCK, start, finish);
}
