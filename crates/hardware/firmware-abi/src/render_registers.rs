//! The writes with which both chips' renders start, in their recorded order.
//!
//! The tiler takes addresses as offsets into the render context; the fragment engine takes them whole.

use crate::queue::Placement;
use crate::registers::*;
use crate::render::{AUXILIARY_PAGES, CLEAR_FLAGS, Pass, Resources, Tiling, ZLS_UNKNOWN};
use crate::vertex_buffer::context_offset;

/// Where in the preemption page the tiler saves its stream and its state.
const PREEMPTION_STREAM: u64 = 0x2a0;
const PREEMPTION_STATE: u64 = 0x20;
/// The bits of [`TILER_LAYERS`] that hold the last layer.
pub const LAST_LAYER_MASK: u64 = 0x7ff;

/// The values that differ between the chips.
#[derive(Clone, Copy, Debug, Default)]
pub struct Variant {
    /// How far the heap's metadata lies past that of the layers.
    pub heap_offset: u64,
    pub ppp_multisample: u64,
    /// The bits of [`TILER_LAYERS`] that another register repeats.
    pub repeated_layer_bits: u64,
    pub gate: u64,
    pub identity: u64,
    pub work: u64,
    pub completion: u64,
}

/// Where the tiler saves its stream, as an offset into the render context.
pub fn saved_stream(resources: &Resources) -> u64 {
    context_offset(resources.preemption).wrapping_add(PREEMPTION_STREAM)
}

fn last_tile(tiling: &Tiling) -> [u64; 2] {
    tiling.tiles.map(|tiles| tiles - 1)
}

pub fn clear_values(pass: &Pass) -> u64 {
    u64::from(pass.command.isp_bgobjvals) | CLEAR_FLAGS
}

#[rustfmt::skip]
pub fn tiling(pass: &Pass, resources: &Resources, place: &Placement, variant: &Variant) -> [Write; 71] {
    let (command, tiling, slot) = (pass.command, Tiling::new(pass.command), u64::from(resources.slot));
    let Variant { gate, identity, work, completion, .. } = *variant;
    let [map, layer_metadata, tails, saved] =
        [resources.tile_map, resources.heap_metadata, resources.tail_pointers, resources.preemption].map(context_offset);
    let heap = layer_metadata.wrapping_add(variant.heap_offset);
    let (saved_stream, saved_state) = (saved_stream(resources), saved.wrapping_add(PREEMPTION_STATE));
    let [last_x, last_y, last_layer] =
        [command.width_px, command.height_px, command.layers].map(|count| u64::from(count.saturating_sub(1)));
    let [tile_x, tile_y] = last_tile(&tiling);
    let [edges_x, edges_y] = tiling.macro_tiles.map(|tiles| tiles << 18 | (2 * tiles) << 9 | (3 * tiles));
    let (scene, layers) = (resources.scene, if last_layer > 0 { 0xe000 | last_layer } else { 0x8000 });
    [
        (0x01748, 1), (0x10141, 0x200),
        (TILER_TILE_MAP, map), (0x1c9c8, map), (TILER_TAIL_POINTERS, tails),
        (0x1c031, heap | 1 << 63), (0x1c9c0, heap | 1 << 63), (0x1c051, 0x3a_0012_006b_0003), (0x1c061, 1),
        (TILER_UTILE_CONFIG, pass.utile_config), (TILER_MULTISAMPLE, command.ppp_multisamplectl),
        (0x10111, saved_stream), (0x1c9b0, saved_stream), (0x10119, saved_state), (0x1c9b8, saved_state),
        (0x1c958, 1), (0x1c950, saved | 1 << 50), (0x1c930, 0),
        (VDM_STREAM, context_offset(command.vdm_ctrl_stream_base)), (0x1c079, layer_metadata), (0x1c9d8, layer_metadata),
        (0x10151, 0), (0x1c199, 0), (0x1c1a1, 0), (0x1c1a9, 0), (0x1c1b1, 0), (0x1c1b9, 0), (0x1c8f8, 0x8860),
        (0x1c0b1, tiling.map_words()), (0x1c850, tiling.map_words()),
        (PPP_MULTISAMPLE, variant.ppp_multisample), (PPP_CONTROL, command.ppp_ctrl.into()),
        (PPP_LAST_PIXEL, last_y << 16 | last_x), (0x101b9, tile_y << 12 | tile_x),
        (0x1c069, edges_x), (0x1c071, edges_y),
        (0x1c081, tiling.macro_tiles.iter().product()), (0x1c0a9, tiling.tail_words()), (0x10171, 0x100),
        (TILER_LAYERS, layers),
        (0x0a309, 0), (0x1c8e0, !0), (0x1c8e8, !0), (0x1c898, 0), (0x101e1, 0x1c), (0x1c9e8, layers & variant.repeated_layer_bits),
        (0x1a099, 0), (0x1a0a1, 0), (0x1a069, 0), (0x1a071, 0), (0x1a0c9, 0), (0x1a0d1, 0),
        (0x101c9, 0), (0x0d471, 0), (0x1a0f1, 8), (0x10799, 0xff_0000), (0x1c830, slot),
        (0x1ca30, scene.scratch_offset), (0x16c39, scene.scratch_offset), (0x1c910, context_offset(scene.gpu_counter) | 1),
        (0x0a5a1, gate), (0x0d419, 0x2_0000_0001), (0x1ca10, identity), (0x014a1, identity), (0x0a349, identity),
        (0x10209, work), (0x1c9f0, work), (0x14320, work), (0x14308, completion), (TILER_STATUS, place.gpu_status | 1),
        (0x01740, 1),
    ]
}

#[rustfmt::skip]
pub fn fragment(pass: &Pass, resources: &Resources, place: &Placement, variant: &Variant) -> [Write; 86] {
    let (command, tiling, slot) = (pass.command, Tiling::new(pass.command), u64::from(resources.slot));
    let Variant { gate, identity, work, completion, .. } = *variant;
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
        (0x0a301, 0), (0x10791, 0xff_0200), (0x16098, resources.heap_metadata.wrapping_add(variant.heap_offset)),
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
        (0x101c1, 0), (0x0d469, 0), (0x1a0f9, 8), (0x0a5a9, gate), (0x0d429, 0x2_0000_0001),
        (0x160e0, identity), (0x01499, identity), (0x0a341, identity), (0x1c838, slot), (0x1ca28, resources.scene.scratch_offset),
        (0x10211, work), (0x10420, work), (0x14048, completion), (ISP_STATUS, place.gpu_status | 1),
        (0x01731, 1),
    ]
}
