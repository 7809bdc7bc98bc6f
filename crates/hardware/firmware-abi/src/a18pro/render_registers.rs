//! The register lists of a render, in their recorded order.
//!
//! The tiler takes addresses as offsets into the render context; the fragment engine takes them whole.

use super::queue::Placement;
use super::registers::*;
use super::render::{
    AUXILIARY_PAGES, CLEAR_FLAGS, Pass, Resources, TILE_CONFIG_EMPTY_TILES, Tiling, ZLS_UNKNOWN,
    ordinal,
};
use crate::vertex_buffer::context_offset;

/// Where in the preemption page the tiler saves its stream and its state.
pub(super) const PREEMPTION_STREAM: u64 = 0x2a0;
const PREEMPTION_STATE: u64 = 0x20;
/// The bits of [`TILER_LAYERS`] that hold the last layer.
pub const LAST_LAYER_MASK: u64 = 0x7ff;

fn work(place: &Placement) -> u64 {
    u64::from(place.context) << 8 | u64::from(ordinal(place))
}

fn last_tile(tiling: &Tiling) -> [u64; 2] {
    tiling.tiles.map(|tiles| tiles - 1)
}

fn clear_values(pass: &Pass) -> u64 {
    u64::from(pass.command.isp_bgobjvals) | CLEAR_FLAGS
}

#[rustfmt::skip]
pub fn tiling(pass: &Pass, resources: &Resources, place: &Placement) -> [Write; 73] {
    let (command, tiling, work) = (pass.command, Tiling::new(pass.command), work(place));
    let [map, heap, tails, saved] =
        [resources.tile_map, resources.heap_metadata, resources.tail_pointers, resources.preemption].map(context_offset);
    let (saved_stream, saved_state) = (saved.wrapping_add(PREEMPTION_STREAM), saved.wrapping_add(PREEMPTION_STATE));
    let [last_x, last_y, last_layer] =
        [command.width_px, command.height_px, command.layers].map(|count| u64::from(count.saturating_sub(1)));
    let [tile_x, tile_y] = last_tile(&tiling);
    let [edges_x, edges_y] = tiling.macro_tiles.map(|tiles| tiles << 18 | (2 * tiles) << 9 | (3 * tiles));
    let scene = resources.scene;
    [
        (0x01748, 1), (0x10141, 0x200),
        (TILER_TILE_MAP, map), (0x1c9c8, map), (TILER_TAIL_POINTERS, tails),
        (0x1c031, heap | 1 << 63), (0x1c9c0, heap | 1 << 63), (0x1c051, 0x3a_0012_006b_0003), (0x1c061, 1),
        (TILER_UTILE_CONFIG, pass.utile_config), (0x10139, command.ppp_multisamplectl),
        (0x10111, saved_stream), (0x1c9b0, saved_stream), (0x10119, saved_state), (0x1c9b8, saved_state),
        (0x1c958, 1), (0x1c950, saved | 1 << 50), (0x1c930, 0),
        (VDM_STREAM, context_offset(command.vdm_ctrl_stream_base)), (0x1c079, heap), (0x1c9d8, heap),
        (0x10151, 0), (0x1c199, 0), (0x1c1a1, 0), (0x1c1a9, 0), (0x1c1b1, 0), (0x1c1b9, 0), (0x1c8f8, 0x8860),
        (0x1c0b1, tiling.map_words()), (0x1c850, tiling.map_words()),
        (PPP_MULTISAMPLE, command.ppp_multisamplectl), (PPP_CONTROL, command.ppp_ctrl.into()),
        (PPP_LAST_PIXEL, last_y << 16 | last_x), (0x101b9, tile_y << 12 | tile_x),
        (0x1c069, edges_x), (0x1c071, edges_y),
        (0x1c081, tiling.macro_tiles.iter().product()), (0x1c0a9, tiling.tail_words()), (0x10171, 0x100),
        (TILER_LAYERS, if last_layer > 0 { 0xe000 | last_layer } else { 0x8000 }),
        (0x0a309, 0), (0x1c8e0, !0), (0x1c8e8, !0), (0x1c898, 0), (0x101e1, 0x1c), (0x1c9e8, 0),
        (0x1a099, 0), (0x1a0a1, 0), (0x1a069, 0), (0x1a071, 0), (0x1a0c9, 0), (0x1a0d1, 0),
        (0x101c9, 0), (0x0d471, 0), (0x1a0f1, 8), (0x10799, 0xff_0000), (0x1c830, 0),
        (0x1ca30, scene.scratch_offset), (0x16c39, scene.scratch_offset), (0x1c910, context_offset(scene.gpu_counter) | 1),
        (0x0a5a1, 0xfe_0040_0020), (0x0d419, 0x2_0000_0001), (0x1ca10, 0), (0x014a1, 0), (0x0a349, 0),
        (0x10209, work), (0x1c9f0, work), (0x14320, work), (0x14308, 0), (TILER_STATUS, place.gpu_status | 1),
        (0x01740, 1), (VDM_STREAM, saved_stream), (0x1c898, 1),
    ]
}

#[rustfmt::skip]
pub fn fragment(pass: &Pass, resources: &Resources, place: &Placement) -> [Write; 89] {
    let (command, tiling, work) = (pass.command, Tiling::new(pass.command), work(place));
    let (depth, stencil) = (command.depth, command.stencil);
    let [tile_x, tile_y] = last_tile(&tiling);
    let tile_state = tile_y << 53 | tile_x << 44 | (pass.utile_config & 0xf000) << 28
        | u64::from(command.layers > 1) << 32 | 0x20_0003_717f;
    [
        (0x01739, 1), (ISP_UTILE_CONFIG, pass.utile_config),
        (END_OF_TILE.resources, pass.end_of_tile.resources), (END_OF_TILE.address, pass.end_of_tile.address),
        (BACKGROUND.resources, pass.background.resources), (BACKGROUND.address, pass.background.address),
        (ISP_MERGE_X, command.isp_merge_upper_x.into()), (ISP_MERGE_Y, command.isp_merge_upper_y.into()),
        (0x100a1, 0), (0x15069, 0), (0x15071, 0), (0x16058, 0), (ISP_MULTISAMPLE, command.ppp_multisamplectl),
        (0x100b1, tiling.packed_macro_size()), (0x16030, tiling.packed_macro_size()), (0x100d9, tile_y << 12 | tile_x),
        (0x0a301, 0), (0x10791, 0xff_0200), (0x16098, resources.heap_metadata),
        (ISP_SCISSORS, command.isp_scissor_base), (ISP_DEPTH_BIASES, command.isp_dbias_base), (ISP_CONTROL, pass.isp_control),
        (ISP_SIZE, u64::from(command.height_px) << 32 | u64::from(command.width_px)),
        (0x15049, AUXILIARY_PAGES), (ISP_TILE_BLOCKS, pass.tile_blocks), (ZLS_PIXELS, command.isp_zls_pixels.into()),
        (ISP_CLEAR_DEPTH, command.isp_bgobjdepth.into()), (ISP_CLEAR_VALUES, clear_values(pass)),
        (ISP_OCCLUSION_QUERIES, command.isp_oclqry_base), (ZLS_CONTROL, command.zls_ctrl), (0x15349, ZLS_UNKNOWN), (0x15351, 0),
        (DEPTH_LOAD.base, depth.base), (DEPTH_STORE.base, depth.base),
        (STENCIL_LOAD.base, stencil.base), (STENCIL_STORE.base, stencil.base),
        (0x15231, 0), (0x15221, 0), (0x15239, 0), (0x15229, 0),
        (DEPTH_LOAD.stride, depth.stride.into()), (DEPTH_STORE.stride, depth.stride.into()),
        (STENCIL_LOAD.stride, stencil.stride.into()), (STENCIL_STORE.stride, stencil.stride.into()),
        (DEPTH_LOAD.metadata, depth.comp_base), (DEPTH_LOAD.metadata_stride, depth.comp_stride.into()),
        (DEPTH_STORE.metadata, depth.comp_base), (DEPTH_STORE.metadata_stride, depth.comp_stride.into()),
        (STENCIL_LOAD.metadata, stencil.comp_base), (STENCIL_LOAD.metadata_stride, stencil.comp_stride.into()),
        (STENCIL_STORE.metadata, stencil.comp_base), (STENCIL_STORE.metadata_stride, stencil.comp_stride.into()),
        (ISP_TILE_MAP, resources.tile_map), (0x16060, resources.heap_metadata), (0x16431, (4 * tiling.map_words()) << 24),
        (ISP_TILE_CONFIG, pass.tile_config), (0x16020, 0), (0x16451, 0), (0x15359, 0), (0x100b8, 0x8860),
        (0x16461, resources.auxiliary_framebuffer), (0x16090, resources.auxiliary_framebuffer),
        (0x101e9, 0x1c), (0x160a8, 0), (0x16068, tile_state),
        (0x1a0a9, 0), (0x1a0b1, 0), (0x1a079, 0), (0x1a081, 0), (0x1a0d9, 0), (0x1a0e1, 0),
        (0x101c1, 0), (0x0d469, 0), (0x1a0f9, 8), (0x0a5a9, 0x146_0040_0020), (0x0d429, 0x2_0000_0001),
        (0x160e0, 0), (0x01499, 0), (0x0a341, 0), (0x1c838, 0), (0x1ca28, resources.scene.scratch_offset),
        (0x10211, work), (0x10420, work), (0x14048, 0), (ISP_STATUS, place.gpu_status | 1),
        (0x01731, 1), (0x16020, 1), (0x16020, 0), (0x16068, 0x4_0000),
    ]
}

/// The writes that a partial render's lists are made of.
struct Partial {
    store: [Write; 2],
    load: [Write; 2],
    all_tiles: [Write; 1],
    used_tiles: [Write; 1],
    store_targets: [Write; 11],
    load_sources: [Write; 5],
    control: [Write; 2],
}

impl Partial {
    #[rustfmt::skip]
    fn new(pass: &Pass) -> Self {
        let (depth, stencil) = (pass.command.depth, pass.command.stencil);
        let (store, load) = (pass.partial_end_of_tile, pass.partial_background);
        Self {
            store: [(END_OF_TILE.resources, store.resources), (END_OF_TILE.address, store.address)],
            load: [(BACKGROUND.resources, load.resources), (BACKGROUND.address, load.address)],
            all_tiles: [(ISP_TILE_CONFIG, pass.tile_config)],
            used_tiles: [(ISP_TILE_CONFIG, pass.tile_config & !TILE_CONFIG_EMPTY_TILES)],
            store_targets: [
                (0x15359, 0x20),
                (DEPTH_STORE.base, depth.base), (DEPTH_STORE.metadata, depth.comp_base),
                (STENCIL_STORE.base, stencil.base), (STENCIL_STORE.metadata, stencil.comp_base),
                (DEPTH_STORE.stride, depth.stride.into()), (DEPTH_STORE.metadata_stride, depth.comp_stride.into()),
                (STENCIL_STORE.stride, stencil.stride.into()), (STENCIL_STORE.metadata_stride, stencil.comp_stride.into()),
                (0x15221, 0), (0x15229, 0),
            ],
            load_sources: [
                (ISP_CLEAR_VALUES, clear_values(pass)),
                (DEPTH_LOAD.base, depth.base), (DEPTH_LOAD.metadata, depth.comp_base),
                (STENCIL_LOAD.base, stencil.base), (STENCIL_LOAD.metadata, stencil.comp_base),
            ],
            control: [(ZLS_CONTROL, pass.command.zls_ctrl), (0x15349, ZLS_UNKNOWN)],
        }
    }
}

fn join<const N: usize>(parts: &[&[Write]]) -> [Write; N] {
    let mut writes = parts.iter().copied().flatten();
    core::array::from_fn(|_| writes.next().copied().unwrap_or_default())
}

pub fn partial_store(pass: &Pass) -> [Write; 16] {
    let parts = Partial::new(pass);
    join(&[
        &parts.store,
        &parts.all_tiles,
        &parts.store_targets,
        &parts.control,
    ])
}

pub fn partial_resume(pass: &Pass) -> [Write; 23] {
    let parts = Partial::new(pass);
    join(&[
        &parts.store,
        &parts.load,
        &parts.used_tiles,
        &parts.store_targets,
        &parts.load_sources,
        &parts.control,
    ])
}

pub fn partial_load(pass: &Pass) -> [Write; 10] {
    let parts = Partial::new(pass);
    join(&[
        &parts.load,
        &parts.used_tiles,
        &parts.load_sources,
        &parts.control,
    ])
}
