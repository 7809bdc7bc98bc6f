//! The two work items of a render: tiling, then fragment.

use russet_uapi::asahi::{CmdRender, RENDER_PROCESS_EMPTY_TILES};

use super::queue::ListPlace;
use super::render_registers as lists;
use crate::Wire;
use crate::queue::{Placement, tag};
use crate::registers::Samplers;
use crate::render::{AUXILIARY_PAGES, CLEAR_FLAGS, Pass, Program, Resources, Tiling, ZLS_UNKNOWN};
use crate::render_registers::saved_stream;

pub const TILING_LISTS: [ListPlace; 1] = [ListPlace {
    offset: 0x60,
    checkpoint: 0x47,
}];
/// The render itself, then for partial renders: store, store and resume, load.
pub const FRAGMENT_LISTS: [ListPlace; 4] = [
    ListPlace {
        offset: 0xa0,
        checkpoint: 0x56,
    },
    ListPlace {
        offset: 0x7c0,
        checkpoint: 2,
    },
    ListPlace {
        offset: 0xee0,
        checkpoint: 2,
    },
    ListPlace {
        offset: 0x1600,
        checkpoint: 2,
    },
];

const ISP_CONTROL_UNKNOWN: u64 = 1;
const BACKGROUND_RESOURCES: u64 = 0x7_8000 << 32;

structures! {
    /// Holds the [`TILING_LISTS`] too.
    TilingItem[0x9c0] Recorded {
        0x000 tag: u32;
        0x004 sequence: u64;
        0x00c context: u32;
        0x010 job_state: u64;
        0x020 vertex_buffer: u64;
        0x028 scene: u64;
        0x030 empty_scene: u64;
        0x048 ordinal: u32;
        0x780 tail_pointers: u64;
        0x79c fragment_queue_id: u32, inferred;
        0x7a0 fragment_stamp: u32, inferred;
        0x7a8 fragment_kick: u32, inferred;
        0x7b0 stamp_and_kick: u32, inferred;
        0x7d6 preemption_offset: u32;
        0x876 samplers: Samplers;
        0x8a6 stamps: [u64; 2];
        0x8b6 stamp: u32;
        0x8ba queue_id: u32;
        0x8c6 kick: u32;
        0x8ca second_stamp: u32;
        0x8d6 index: u32;
        0x8fe times: [u64; 2];
        0x90e user_times: [u64; 2];
        0x934 pool: u64;
        0x945 status: u64;
    }, constants {
        0x038 checkpoints: u16 = 0x47, 0x49, 0x49;
        0x789 unknown_789: u8 = 0x78;
        0x932 unknown_932: u8 = 0x44;
        0x93c unknown_93c: u8 = 1;
        0x94d unknown_94d: u8 = 1;
    }

    /// Holds the [`FRAGMENT_LISTS`] too.
    FragmentItem[0x2240] Recorded {
        0x0000 tag: u32;
        0x0004 sequence: u64;
        0x000c context: u32;
        0x0020 job_state: u64;
        0x0028 vertex_buffer: u64;
        0x0030 scene: u64;
        0x0038 empty_scene: u64;
        0x0040 tile_map: u64;
        0x0048 multisample: u64;
        0x0054 macro_tile_size: u32;
        0x0068 merge: [u32; 2];
        0x0078 tiles: u64;
        0x0090 tiling_kick: u32, inferred;
        0x1d20 depth_biases: u64;
        0x1d30 scissors: u64;
        0x1d40 occlusion_queries: u64;
        0x1e78 background: Program;
        0x1ea8 partial_background: Program;
        0x1f38 tile_blocks: u64;
        0x1f40 isp_control: u64;
        0x1f48 size_px: [u32; 2];
        0x1f58 tile_config: u64;
        0x1f78 end_of_tile_resources: u32;
        0x1f7c end_of_tile: u64;
        0x1f98 partial_end_of_tile_resources: u32;
        0x1f9c partial_end_of_tile: u64;
        0x1fa8 clear_depth: u32;
        0x1fb0 twice_tile_blocks: u32;
        0x2100 skips_empty_tiles: u8;
        0x2110 samplers: Samplers;
        0x2124 processes_empty_tiles: u8;
        0x2140 stamps: [u64; 2];
        0x2150 stamp: u32;
        0x2154 queue_id: u32;
        0x2160 kick: u32;
        0x2164 second_stamp: u32;
        0x2170 index: u32;
        0x2198 times: [u64; 2];
        0x21a8 user_times: [u64; 2];
        0x21ce pool: u64;
        0x21df status: u64;
    }, constants {
        0x0050 unknown_0050: u32 = 1;
        0x0080 checkpoints: u16 = 0x56, 0x57, 0x57, 0, 0x59;
        0x1ec0 unknown_1ec0: u32 = ZLS_UNKNOWN;
        0x1f50 auxiliary_pages: u64 = AUXILIARY_PAGES;
        0x1fac clear_flags: u32 = CLEAR_FLAGS;
        0x2128 unknown_2128: u8 = 1;
        0x215c unknown_215c: u32 = 1;
        0x21cc unknown_21cc: u8 = 0x53;
        0x21d6 unknown_21d6: u8 = 1;
        0x21e7 unknown_21e7: u8 = 1;
        0x2208 unknown_2208: u32 = 1, 1;
        0x222d unknown_222d: u8 = 1;
    }

    AuxiliaryFramebuffer[0x4000] Recorded {}, constants {
        0x480 unknown_480: u32 = 0x6000_0000, 0x35b;
    }
}

pub fn pass(command: &CmdRender) -> Pass<'_> {
    let mut pass = Pass::new(command);
    pass.isp_control |= ISP_CONTROL_UNKNOWN;
    pass.background.resources |= BACKGROUND_RESOURCES;
    pass.partial_background.resources |= BACKGROUND_RESOURCES;
    pass
}

/// Numbers the renders of a queue, skipping every third number as the recorded ones do.
pub(super) fn ordinal(place: &Placement) -> u8 {
    place.index.wrapping_add(place.index / 2) as u8
}

/// Fills zeroed bytes. `fragment` is the placement of the other half.
pub fn build_tiling(
    out: &mut [u8],
    pass: &Pass,
    resources: &Resources,
    place: &Placement,
    fragment: &Placement,
) {
    let item = TilingItem {
        tag: tag::TILING,
        sequence: 2 * u64::from(place.index) + 1,
        context: place.context.into(),
        job_state: place.job_state,
        vertex_buffer: resources.firmware_manager,
        scene: resources.firmware_scene,
        empty_scene: resources.firmware_empty_scene,
        ordinal: ordinal(place).into(),
        tail_pointers: resources.tail_pointers,
        fragment_queue_id: fragment.queue_id.into(),
        fragment_stamp: fragment.stamp(),
        fragment_kick: fragment.kick(),
        stamp_and_kick: place.stamp() | u32::from(place.kick() as u8),
        preemption_offset: saved_stream(resources) as u32,
        samplers: Samplers::new(pass.command.sampler_heap, pass.command.sampler_count.into()),
        stamps: place.stamps,
        stamp: place.stamp(),
        queue_id: place.queue_id.into(),
        kick: place.kick(),
        second_stamp: place.stamp(),
        index: place.index,
        times: place.times,
        user_times: place.user_times,
        pool: place.pool,
        status: place.status,
    };
    item.put_at(out, 0);
    let [list] = TILING_LISTS;
    list.put(out, place.alias, &lists::tiling(pass, resources, place));
}

/// Fills zeroed bytes.
pub fn build_fragment(out: &mut [u8], pass: &Pass, resources: &Resources, place: &Placement) {
    let (command, tiling) = (pass.command, Tiling::new(pass.command));
    let empty_tiles = command.flags & RENDER_PROCESS_EMPTY_TILES != 0;
    let item = FragmentItem {
        tag: tag::FRAGMENT,
        sequence: 2 * u64::from(place.index),
        context: place.context.into(),
        job_state: place.job_state,
        vertex_buffer: resources.firmware_manager,
        scene: resources.firmware_scene,
        empty_scene: resources.firmware_empty_scene,
        tile_map: resources.tile_map,
        multisample: command.ppp_multisamplectl,
        macro_tile_size: tiling.packed_macro_size() as u32,
        merge: [command.isp_merge_upper_x, command.isp_merge_upper_y],
        tiles: tiling.tiles.iter().product(),
        tiling_kick: place.kick(),
        depth_biases: command.isp_dbias_base,
        scissors: command.isp_scissor_base,
        occlusion_queries: command.isp_oclqry_base,
        background: pass.background,
        partial_background: pass.partial_background,
        tile_blocks: pass.tile_blocks,
        isp_control: pass.isp_control,
        size_px: [command.width_px, command.height_px].map(u32::from),
        tile_config: pass.tile_config,
        end_of_tile_resources: pass.end_of_tile.resources as u32,
        end_of_tile: pass.end_of_tile.address,
        partial_end_of_tile_resources: pass.partial_end_of_tile.resources as u32,
        partial_end_of_tile: pass.partial_end_of_tile.address,
        clear_depth: command.isp_bgobjdepth,
        twice_tile_blocks: (pass.tile_blocks as u32).wrapping_mul(2),
        skips_empty_tiles: (!empty_tiles).into(),
        samplers: Samplers::new(command.sampler_heap, command.sampler_count.into()),
        processes_empty_tiles: empty_tiles.into(),
        stamps: place.stamps,
        stamp: place.stamp(),
        queue_id: place.queue_id.into(),
        kick: place.kick(),
        second_stamp: place.stamp(),
        index: place.index,
        times: place.times,
        user_times: place.user_times,
        pool: place.pool,
        status: place.status,
    };
    item.put_at(out, 0);
    let [main, store, resume, load] = FRAGMENT_LISTS;
    main.put(out, place.alias, &lists::fragment(pass, resources, place));
    store.put(out, place.alias, &lists::partial_store(pass));
    resume.put(out, place.alias, &lists::partial_resume(pass));
    load.put(out, place.alias, &lists::partial_load(pass));
}
