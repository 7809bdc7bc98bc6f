//! The register lists of a render, in their recorded order.

use super::render::ordinal;
use crate::queue::Placement;
use crate::registers::*;
use crate::render::{Pass, Resources, TILE_CONFIG_EMPTY_TILES, ZLS_UNKNOWN};
use crate::render_registers::{self as shared, Variant, clear_values, saved_stream};

fn variant(pass: &Pass, place: &Placement, gate: u64) -> Variant {
    Variant {
        ppp_multisample: pass.command.ppp_multisamplectl,
        gate,
        work: u64::from(place.context) << 8 | u64::from(ordinal(place)),
        ..Variant::default()
    }
}

pub fn tiling(pass: &Pass, resources: &Resources, place: &Placement) -> [Write; 73] {
    join(&[
        &shared::tiling(
            pass,
            resources,
            place,
            &variant(pass, place, 0xfe_0040_0020),
        ),
        &[(VDM_STREAM, saved_stream(resources)), (0x1c898, 1)],
    ])
}

pub fn fragment(pass: &Pass, resources: &Resources, place: &Placement) -> [Write; 89] {
    join(&[
        &shared::fragment(
            pass,
            resources,
            place,
            &variant(pass, place, 0x146_0040_0020),
        ),
        &[(0x16020, 1), (0x16020, 0), (0x16068, 0x4_0000)],
    ])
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
