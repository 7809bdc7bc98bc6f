//! The two work items of a render: tiling, then fragment.

use russet_uapi::asahi::{BgEot, CmdRender, RENDER_DBIAS_IS_INT, RENDER_PROCESS_EMPTY_TILES};

use super::queue::{Placement, tag};
use super::registers::{ListPlace, Samplers};
use super::render_registers as lists;
use crate::Wire;
use crate::vertex_buffer::{Scene, context_offset};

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

/// The items have no register for the base of shader addresses; the chip uses this one.
pub const USC_BASE: u64 = 1 << 40;
pub const TILE_PX: u64 = 32;
/// Tile memory is handed out in blocks of this size.
pub const TILE_BLOCK_BYTES: u64 = 2048;
pub const MOST_TILE_BLOCKS: u64 = 16;
/// The unit of the sizes in [`Pass::utile_config`], and where they lie in it.
pub const UTILE_UNIT_PX: u8 = 16;
pub const UTILE_WIDTH_SHIFT: u32 = 12;
pub const UTILE_HEIGHT_SHIFT: u32 = 14;
pub const TILE_CONFIG_EMPTY_TILES: u64 = 1 << 16;
pub const ISP_CONTROL_INTEGER_BIAS: u64 = RENDER_DBIAS_IS_INT as u64;
pub(super) const AUXILIARY_PAGES: u64 = 0x10_0000;
pub(super) const ZLS_UNKNOWN: u64 = 0x0404_0404;
pub(super) const CLEAR_FLAGS: u64 = 0x300;

const TILE_CONFIG_BASE: u64 = 0x280;
const ISP_CONTROL_BASE: u64 = 0xc001;
const BACKGROUND_RESOURCES: u64 = 0x7_8000 << 32;
const MACRO_TILES: u64 = 4;
const REGION_ENTRY_BYTES: u64 = 5;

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

    /// A background or end-of-tile program.
    Program[0x10] Recorded {
        0x00 resources: u64;
        0x08 address: u64;
    }

    AuxiliaryFramebuffer[0x4000] Recorded {}, constants {
        0x480 unknown_480: u32 = 0x6000_0000, 0x35b;
    }
}

/// What the kernel supplies. Addresses are the client's, except where they are the firmware's.
#[derive(Clone, Copy, Debug)]
pub struct Resources {
    pub tile_map: u64,
    pub heap_metadata: u64,
    pub tail_pointers: u64,
    /// A page in which the tiler saves its state.
    pub preemption: u64,
    pub auxiliary_framebuffer: u64,
    pub scene: Scene,
    pub firmware_manager: u64,
    pub firmware_scene: u64,
    pub firmware_empty_scene: u64,
}

/// A client's render, with the values that the hardware wants in another form.
#[derive(Clone, Copy, Debug)]
pub struct Pass<'a> {
    pub command: &'a CmdRender,
    pub utile_config: u64,
    pub tile_blocks: u64,
    pub tile_config: u64,
    pub isp_control: u64,
    pub background: Program,
    pub end_of_tile: Program,
    pub partial_background: Program,
    pub partial_end_of_tile: Program,
}

impl<'a> Pass<'a> {
    pub fn new(command: &'a CmdRender) -> Self {
        let program = |program: BgEot, fixed: u64| Program {
            resources: fixed | u64::from(program.rsrc_spec),
            address: USC_BASE + u64::from(program.usc),
        };
        let (width, height) = (command.utile_width_px, command.utile_height_px);
        let utile_bytes = [width, height, command.samples, command.sample_size_bytes]
            .map(u64::from)
            .iter()
            .product();
        let empty_tiles = command.flags & RENDER_PROCESS_EMPTY_TILES != 0;
        Self {
            command,
            utile_config: u64::from(width / UTILE_UNIT_PX) << UTILE_WIDTH_SHIFT
                | u64::from(height / UTILE_UNIT_PX) << UTILE_HEIGHT_SHIFT
                | u64::from(command.samples.checked_ilog2().unwrap_or(0)),
            tile_blocks: u64::div_ceil(utile_bytes, TILE_BLOCK_BYTES),
            tile_config: TILE_CONFIG_BASE
                | u64::from(command.layers > 1)
                | (u64::from(empty_tiles) * TILE_CONFIG_EMPTY_TILES),
            isp_control: ISP_CONTROL_BASE | u64::from(command.flags) & ISP_CONTROL_INTEGER_BIAS,
            background: program(command.bg, BACKGROUND_RESOURCES),
            end_of_tile: program(command.eot, 0),
            partial_background: program(command.partial_bg, BACKGROUND_RESOURCES),
            partial_end_of_tile: program(command.partial_eot, 0),
        }
    }
}

/// How a framebuffer divides into 4x4 macro tiles of tiles of utiles. Pairs are x, then y.
#[derive(Clone, Copy, Debug)]
pub struct Tiling {
    pub tiles: [u64; 2],
    pub macro_tiles: [u64; 2],
    pub macro_utiles: [u64; 2],
    layers: u64,
}

impl Tiling {
    pub fn new(command: &CmdRender) -> Self {
        let tiles =
            [command.width_px, command.height_px].map(|px| u64::from(px.max(1)).div_ceil(TILE_PX));
        let macro_tiles @ [x, y] =
            tiles.map(|tiles| tiles.div_ceil(MACRO_TILES).next_multiple_of(4));
        let utiles = |px: u8| TILE_PX.checked_div(px.into()).unwrap_or(1);
        let macro_utiles = [
            x * utiles(command.utile_width_px),
            y * utiles(command.utile_height_px),
        ];
        Self {
            tiles,
            macro_tiles,
            macro_utiles,
            layers: command.layers.into(),
        }
    }

    /// The words of tile map for one macro tile.
    pub fn map_words(&self) -> u64 {
        (REGION_ENTRY_BYTES * self.macro_utiles.iter().product::<u64>()).div_ceil(4)
    }

    /// The words of tail pointers for one macro tile.
    pub fn tail_words(&self) -> u64 {
        2 * self.macro_utiles.iter().product::<u64>()
    }

    pub fn tile_map_bytes(&self) -> u64 {
        self.bytes(self.map_words())
    }

    pub fn tail_pointer_bytes(&self) -> u64 {
        self.bytes(self.tail_words())
    }

    pub(super) fn packed_macro_size(&self) -> u64 {
        let [x, y] = self.macro_utiles;
        x << 16 | y
    }

    fn bytes(&self, words: u64) -> u64 {
        4 * words * MACRO_TILES * MACRO_TILES * self.layers
    }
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
        preemption_offset: context_offset(resources.preemption)
            .wrapping_add(lists::PREEMPTION_STREAM) as u32,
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
