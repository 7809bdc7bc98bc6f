//! Turns a recorded render's inputs into what its builders take.

use russet_firmware_abi::Wire;
use russet_firmware_abi::a18pro::render;
use russet_firmware_abi::queue::{JobState, Placement};
use russet_firmware_abi::render::{Pass, Program, Resources};
use russet_firmware_abi::uat::FIRMWARE_BASE;
use russet_firmware_abi::vertex_buffer::Scene;
use russet_uapi::asahi::{CmdRender, RENDER_PROCESS_EMPTY_TILES, ZlsBuffer};
use serde_json::Value;

use crate::builders::{ITEMS, LOW_ALIASES, scenes};
use crate::records::number;

pub fn with_render<T>(
    item: &Value,
    parameters: &Value,
    build: impl FnOnce(&Pass, &Resources, [Placement; 2]) -> T,
) -> T {
    let (n, p) = (
        |key: &str| number(&item[key]),
        |key: &str| number(&parameters[key]),
    );
    let zls = |name: &str| {
        let [base, comp_base, stride, comp_stride] =
            ["buffer", "aux_buffer", "stride", "aux_stride"]
                .map(|part| p(&format!("{name}_{part}")));
        ZlsBuffer {
            base,
            comp_base,
            stride: stride as u32,
            comp_stride: comp_stride as u32,
        }
    };
    // Without a client, the shim works out what a client would pass.
    let merge = |given: &str, size: &str| match p("emit_uapi_fields") {
        0 => ((1.732051 / p(size) as f64) as f32).to_bits(),
        _ => p(given) as u32,
    };
    let command = CmdRender {
        flags: p("process_empty_tiles") as u32 * RENDER_PROCESS_EMPTY_TILES,
        isp_zls_pixels: p("depth_dimensions") as u32,
        vdm_ctrl_stream_base: p("encoder"),
        isp_scissor_base: p("scissor_array"),
        isp_dbias_base: p("depth_bias_array"),
        isp_oclqry_base: p("occlusion_query_base"),
        depth: zls("depth"),
        stencil: zls("stencil"),
        zls_ctrl: p("depth_flags"),
        ppp_multisamplectl: p("multisample_control"),
        sampler_heap: p("sampler_array"),
        ppp_ctrl: p("ppp_control") as u32,
        width_px: p("width") as u16,
        height_px: p("height") as u16,
        layers: p("layers") as u16,
        sampler_count: p("sampler_count") as u16,
        utile_width_px: p("utile_width") as u8,
        utile_height_px: p("utile_height") as u8,
        samples: p("samples") as u8,
        sample_size_bytes: p("sample_size") as u8,
        isp_merge_upper_x: merge("merge_upper_x_bits", "width"),
        isp_merge_upper_y: merge("merge_upper_y_bits", "height"),
        isp_bgobjdepth: p("depth_clear_value_bits") as u32,
        isp_bgobjvals: p("stencil_clear_value") as u32,
        ..Default::default()
    };
    let program = |name: &str| Program {
        resources: p(&format!("{name}_pipeline_bind")),
        address: p(&format!("{name}_pipeline")),
    };
    let pass = Pass {
        tile_blocks: p("tib_blocks"),
        tile_config: p("tile_config"),
        background: program("load"),
        end_of_tile: program("store"),
        partial_background: program("partial_load"),
        partial_end_of_tile: program("partial_store"),
        ..render::pass(&command)
    };
    let index = n("item_index");
    let resources = Resources {
        tile_map: p("tilemap"),
        heap_metadata: p("heapmeta"),
        tail_pointers: p("tpc"),
        preemption: p("deflake_3"),
        auxiliary_framebuffer: p("aux_fb"),
        scene: scenes(0, 0).scene(1),
        slot: 0,
        firmware_manager: n("shared_object"),
        firmware_scene: n("pool_b") + index * Scene::SIZE as u64,
        firmware_empty_scene: n("zero_object"),
    };
    let place = |queue_id: u8, stage: &str, times: [&str; 2], status: u64| Placement {
        alias: n("address").wrapping_sub(ITEMS).wrapping_add(LOW_ALIASES),
        context: 1,
        queue_id,
        index: index as u32,
        job_state: n("pool_a") + index * JobState::SIZE as u64,
        pool: FIRMWARE_BASE + 0xc083_0000,
        stamps: [0x1c_8000, 0xc07c_0000]
            .map(|offset| FIRMWARE_BASE + offset + 4 * u64::from(queue_id)),
        times: times.map(p),
        user_times: ["start", "end"].map(|edge| p(&format!("{stage}_user_timestamp_{edge}"))),
        status: FIRMWARE_BASE + status + index * 0x40,
        gpu_status: p(&format!("{stage}_status")),
        ..Default::default()
    };
    let tiling = place(0, "ta", ["timestamp_a", "ta_timestamp_end"], 0x161_0000);
    build(
        &pass,
        &resources,
        [
            tiling,
            place(
                1,
                "fragment",
                ["fragment_timestamp_start", "fragment_timestamp_end"],
                0x163_0000,
            ),
        ],
    )
}
