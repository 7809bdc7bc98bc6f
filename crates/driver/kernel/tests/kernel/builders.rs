//! Feeds each record's inputs to the builders that the drivers call, and compares every byte.

use russet_firmware_abi::a18pro::hardware_data::{HardwareDetails, Region};
use russet_firmware_abi::a18pro::initdata::*;
use russet_firmware_abi::a18pro::queue::*;
use russet_firmware_abi::a18pro::render::{self, AuxiliaryFramebuffer};
use russet_firmware_abi::a18pro::{compute, render_registers};
use russet_firmware_abi::channel::{Channel, ChannelSlot, Engine, control};
use russet_firmware_abi::hardware_data::Performance;
use russet_firmware_abi::initdata::{LevelDescriptor, Root, Status, TwoViews};
use russet_firmware_abi::pool::{self, Pool, PoolDescriptor};
use russet_firmware_abi::queue::{JobList, JobState, Kick, Placement};
use russet_firmware_abi::registers::Write;
use russet_firmware_abi::uat::FIRMWARE_BASE;
use russet_firmware_abi::vertex_buffer::{
    Block, BlockControl, CONTEXT_BASE, Manager, Scene, Scenes,
};
use russet_firmware_abi::{Chip, Wire};
use russet_uapi::asahi::CmdCompute;
use serde_json::Value;

use crate::client_streams::client_stream;
use crate::records::{self, list, number, numbers};
use crate::render_inputs::with_render;

/// The buffer addresses of one shader from Apple's compiler, where that shader's launch program
/// loads them. Neither firmware nor hardware knows the layout, and our shaders have no such table.
const NOT_BUILT: &str = "compute.buffer_resource_table";
/// Where the recorded start has what its records do not list among their inputs.
pub const LOW_ALIASES: u64 = 0x70_0000_0000;
pub const ITEMS: u64 = FIRMWARE_BASE + 0xc001_8000;
const CHIP: Chip = Chip::A18Pro;
const POOLS: pool::Shape = CHIP.facts().pool;
const POOL_STRIDE: u64 = 0x10_8000;

#[test]
fn every_structure_and_register_list_is_reproduced() {
    let Some(records) = records::load() else {
        return;
    };
    let mut compared = 0;
    for record in &records {
        let (name, inputs) = (record["name"].as_str().unwrap(), &record["inputs"]);
        if record["kind"] == "struct" && name != NOT_BUILT {
            let recorded = records::bytes(&record["runs"], number(&record["size"]));
            let mut ours = vec![0; recorded.len()];
            match name.split_once('.').unwrap() {
                ("initdata", name) => initdata(name, inputs, &mut ours),
                ("tvb", name) => vertex_buffer(name, inputs, &mut ours),
                ("compute", "direct_dispatch" | "cdm_stream") => client_stream(inputs, &mut ours),
                _ => structure(name, inputs, &mut ours),
            }
            records::assert_same(name, &ours, &recorded);
        } else if record["kind"] == "registers" {
            assert_eq!(
                registers(name, inputs),
                records::writes(&record["writes"]),
                "{name}"
            );
        } else {
            continue;
        }
        compared += 1;
    }
    assert_eq!(compared, 103);
}

fn put_all<T: Wire>(out: &mut [u8], items: impl IntoIterator<Item = T>) {
    items
        .into_iter()
        .enumerate()
        .for_each(|(index, item)| item.put_at(out, index * T::SIZE));
}

fn engine(inputs: &Value) -> Engine {
    Engine::ALL[["tiling", "fragment", "compute"]
        .iter()
        .position(|name| inputs["kind"] == *name)
        .unwrap()]
}

fn initdata(name: &str, inputs: &Value, out: &mut [u8]) {
    let n = |key: &str| number(&inputs[key]);
    let views = |record: &Value| TwoViews {
        gpu: LOW_ALIASES | number(&record["value"]),
        firmware: number(&record["addr"]),
    };
    match name {
        "region_record" => {
            Region::pair(views(inputs), views(inputs))[usize::from(n("lead") == 0)].put_at(out, 0)
        }
        "hwdata" => {
            let ladder = |key: &str| numbers(&inputs["perf"][key]).map(|value| value as u32);
            let performance = Performance {
                highest_mhz: ladder("freq_a"),
                lowest_mhz: ladder("freq_b"),
                highest_state: ladder("index_a"),
                lowest_state: ladder("index_b"),
                core_millivolts: ladder("core_voltage"),
                memory_millivolts: ladder("memory_voltage"),
            };
            assert_eq!(performance, Performance::NOMINAL);
            let regions = Region::pair(
                views(&inputs["region_records"][0]),
                views(&inputs["region_records"][1]),
            );
            HardwareDetails {
                regions,
                unknown_page: FIRMWARE_BASE + 0x15d_8000,
            }
            .build(out, &performance);
        }
        "region_c" => Tuning {
            pool_gate: POOL_GATE,
        }
        .put_at(out, 0),
        "status_block" => Status::ZERO.put_at(out, 0),
        "primary_status_b" => PrimaryStatus {
            firmware_control_cursors: n("fwctl_state"),
            firmware_control_ring: n("fwctl_ring"),
        }
        .put_at(out, 0),
        "level_descriptor" => LevelDescriptor::ALL
            .iter()
            .find(|level| u64::from(level.shift) == n("index_shift"))
            .unwrap()
            .put_at(out, 0),
        "compute_dispatch_record" => PoolDescriptor::new(21).put_at(out, 0),
        "root" => Root {
            scratch: n("region_a"),
            main_config: n("main_config"),
            tuning: n("region_c"),
            instance: n("kind") as u32,
            status: n("status_a"),
            primary_status: n("status_b"),
            power_settings: n("secondary_extra_0"),
            secondary_status: n("secondary_extra_1"),
            ..Root::new(CHIP)
        }
        .put_at(out, 0),
        _ => {
            let [[unknown_2d0, first_gpu], [first, second_gpu], [second, _]] =
                [0, 1, 2].map(|index| numbers(&inputs["region_triples"][index]));
            let mut config = MainConfig {
                hardware_data: n("hwdata_addr"),
                unknown_008: [n("repeated_addr"); 2],
                channels: std::array::from_fn(|index| {
                    let [first, second, producer] = numbers(&inputs["channels"][index][0]);
                    Channel {
                        consumers: [first, second],
                        producer,
                        ring: number(&inputs["channels"][index][1]),
                    }
                }),
                bundle_views: numbers(&inputs["addr_array"]),
                unknown_2d0,
                vertex_buffer_descriptors: TwoViews {
                    gpu: LOW_ALIASES | first_gpu,
                    firmware: first,
                },
                pool_descriptors: TwoViews {
                    gpu: LOW_ALIASES | second_gpu,
                    firmware: second,
                },
                secondary_view: n("extra_addr"),
                ..MainConfig::ZERO
            };
            if name == "main_config" {
                (config.engine_mask, config.first_opcode) =
                    (PRIMARY_ENGINE_MASK, control::OPEN_PRIMARY);
            } else {
                (config.role, config.first_opcode) = (SECONDARY_ROLE, control::OPEN_SECONDARY);
                config.channels[..12].fill(Channel::ZERO);
            }
            config.put_at(out, 0);
        }
    }
}

pub fn scenes(counters: u64, block_control: u64) -> Scenes {
    Scenes {
        gpu_counters: CONTEXT_BASE + 0x8_0000,
        counters,
        scratch: CONTEXT_BASE + 0x17_8000,
        scratch_bytes: CHIP.facts().vertex_buffer.scene_scratch_bytes,
        block_control,
    }
}

fn vertex_buffer(name: &str, inputs: &Value, out: &mut [u8]) {
    let n = |key: &str| number(&inputs[key]);
    let runs = [(0x8_8000, 6), (0x25_0000, 26)];
    let blocks = runs.into_iter().flat_map(|(start, count)| {
        (0..count).map(move |index| Block::at(CONTEXT_BASE + start + index * 0x2_8000))
    });
    match name {
        "page_list" => put_all(out, blocks.map(Block::pages)),
        "block_list" => put_all(out, blocks),
        "block_control" => BlockControl {
            total: n("shared_count") as u32,
            written: n("shared_count") as u32,
            statistics: 0,
        }
        .put_at(out, 0),
        "counter" => 1u32.put_at(out, 0),
        "scene_list" | "empty_scene" => Scene::ZERO.put_at(out, 0),
        "scene_array" => {
            let scenes = scenes(n("slot_base") - 4, n("shared_addr") - 0x40);
            put_all(
                out,
                (1..80).map(|number| Scene {
                    in_use: (number == 1).into(),
                    ..scenes.scene(number)
                }),
            );
        }
        _ => {
            let [page_list, block_list, block_control, counter] = numbers(&inputs["addresses"]);
            let manager = Manager {
                page_list,
                gpu_page_list: CONTEXT_BASE + 0x19_0000,
                block_list,
                block_control,
                counter,
                ..CHIP.facts().vertex_buffer.manager()
            };
            manager.with_blocks(n("group_count") as u32).put_at(out, 0);
        }
    }
}

fn structure(name: &str, inputs: &Value, out: &mut [u8]) {
    let n = |key: &str| number(&inputs[key]);
    let spaced =
        |count: u64| (0..count).map(|index| POOLS.buffer(n("buffer_base") + index * POOL_STRIDE));
    match name {
        "compute.compact_control_support" | "compute.class1_support" | "compute.shared_support" => {
            let mut pool = Pool {
                identity: n("header").max(1),
                slot: n("word_08") as u32,
                class: n("word_10").max(1) as u32,
                page_list: LOW_ALIASES | n("low_buffer"),
                table: n("operand_table") | n("client_state"),
                counter: n("firmware_state"),
                unknown_54: n("field_54") as u32,
                unknown_5c: n("field_5c") as u32,
                ..POOLS.pool(n("resource_class") as u32)
            };
            if n("word_20") != 0 {
                (pool.unknown_20, pool.page_counts[0]) =
                    (n("word_20") as u32, (n("word_20") >> 32) as u32);
            }
            pool.put_at(out, 0);
        }
        "compute.operand_table_bases" => put_all(
            out,
            list(&inputs["buffer_bases"])
                .iter()
                .map(number)
                .map(|va| POOLS.buffer(va)),
        ),
        "compute.operand_table" => put_all(out, spaced(n("entries"))),
        "render.partial_operand_table" => put_all(out, spaced(n("buffer_count"))),
        "compute.shared_state" => (n("active") as u32).put_at(out, 0),
        "compute.scheduler_record" => {
            JobState::new(n("slot_addr"), n("work_id") as u32).put_at(out, 0)
        }
        "render.job_counters" => put_all(out, [0u32, 2]),
        "render.job_state_array" => {
            let idle = (1..35).map(|index| JobState {
                counter: n("slot_base") + 4 * index,
                ..JobState::ZERO
            });
            put_all(
                out,
                [JobState::new(n("slot_base"), 0)].into_iter().chain(idle),
            );
        }
        "compute.kick_entry" => {
            let kick = Kick {
                queue_id: n("grid_index") as u8,
                number: n("item_index") + 1,
            };
            let [main, exchange] =
                compute::LISTS.map(|list| binding(n("descriptor") - ITEMS + LOW_ALIASES, list));
            let mut entry = KickEntry {
                item: n("descriptor"),
                queue: n("queue"),
                qos_slot: (n("word_220") >> 32) as u8,
                register_lists: [main, exchange, 0, 0],
                ..kick.entry(Engine::Compute, 2, None)
            };
            entry.event_mask[2] = n("word_338");
            entry.put_at(out, 0);
        }
        "compute.queue_config" => QueueConfig {
            gpu_kick_ring: n("context_low"),
            kick_ring: n("context_high"),
            queue_id: n("grid_index") as u16,
            priority: n("field_1e") as u16,
            context: n("field_32") as u16,
            pool: n("shared_control"),
            pool_generation: n("submission_ordinal"),
            pool_slot: n("field_46") as u32,
            scheduler: n("channel_control"),
            qos_slot: n("field_56") as u16,
            process: n("uuid") as u32,
            policy: n("field_5e") as u16,
            ..QueueConfig::new(Engine::Compute, n("first_submit") != 0)
        }
        .put_at(out, 0),
        "render.queue_config" => {
            let mut config = QueueConfig {
                gpu_kick_ring: n("context_scratch"),
                kick_ring: n("firmware_scratch"),
                queue_id: n("grid_index") as u16,
                pool: n("shared_control"),
                scheduler: n("channel_control"),
                process: 0xa6,
                vertex_buffer: n("tiling_shared_object"),
                ..QueueConfig::new(engine(inputs), true)
            };
            if engine(inputs) == Engine::Tiling {
                (
                    config.vertex_buffer_token,
                    config.vertex_buffer_slot,
                    config.fragment_queue_id,
                ) = (0, 0, 1);
            }
            config.put_at(out, 0);
        }
        "compute.work_item" => {
            let command = CmdCompute {
                cdm_ctrl_stream_end: n("cdm_terminator") + 4,
                sampler_heap: n("sampler_array"),
                sampler_count: n("sampler_count") as u32,
                ..Default::default()
            };
            let place = Placement {
                alias: n("low_alias"),
                context: n("context_id") as u8,
                queue_id: n("grid_index") as u8,
                index: n("work_ordinal") as u32,
                job_state: n("scheduler_record"),
                pool: n("shared_control"),
                stamps: [n("dispatch_a"), n("dispatch_b")],
                times: [n("status_a"), n("status_b")],
                user_times: [n("user_timestamp_start"), n("user_timestamp_end")],
                status: n("zero_page"),
                ..Default::default()
            };
            compute::build(
                out,
                &command,
                &records::writes(&inputs["registers"]),
                &place,
            );
            compute::ComputeItem::pool_control.put(
                out,
                [n("support_control") as u32, n("support_flags") as u32],
            );
        }
        "queue.job_list" => JobList {
            first: 0,
            last: n("self_addr"),
        }
        .put_at(out, 0),
        "queue.pointers" => RingSize::ZERO.put_at(out, 0),
        "queue.info" => QueueRecord {
            cursors: n("pointers_addr"),
            ring: n("ring_addr"),
            job_list: n("job_list_addr"),
            scheduler: n("context_addr"),
            process: n("uuid") as u32,
            priority: [n("priority") as u32, n("unk_2c") as u32],
            ..if n("prio5") == 1 {
                QueueRecord::RENDER
            } else {
                QueueRecord::COMPUTE
            }
        }
        .put_at(out, 0),
        "queue.kick_announce" => Kick {
            queue_id: n("queue_index") as u8,
            number: n("group_number"),
        }
        .announce(engine(inputs), 0)
        .put_at(out, 0),
        "queue.channel_slot" => ChannelSlot {
            sequence: 0,
            queue: n("queue_addr"),
            engine: engine(inputs) as u32,
            head: n("write_index") as u16,
            queue_id: n("queue_index") as u8,
            first_use: n("first_submit") as u8,
        }
        .put_at(out, 0),
        "render.aux_fb" => AuxiliaryFramebuffer {}.put_at(out, 0),
        "render.tiling_work_item" => with_render(
            inputs,
            &inputs["parameters"],
            |pass, resources, [tiling, fragment]| {
                render::build_tiling(out, pass, resources, &tiling, &fragment)
            },
        ),
        "render.fragment_work_item" => with_render(
            inputs,
            &inputs["parameters"],
            |pass, resources, [_, fragment]| {
                render::build_fragment(out, pass, resources, &fragment)
            },
        ),
        other => panic!("no builder for {other}"),
    }
}

fn registers(name: &str, inputs: &Value) -> Vec<Write> {
    let n = |key: &str| number(&inputs[key]);
    if name == "compute.register_program" {
        let command = CmdCompute {
            cdm_ctrl_stream_base: n("cdm_base"),
            ..Default::default()
        };
        let resources = russet_firmware_abi::compute::Resources {
            usc_base: n("usc_exec_base"),
            preemption: n("preempt_base"),
            scratch: n("operand_state_base"),
        };
        let place = Placement {
            context: n("context_id") as u8,
            index: n("work_ordinal") as u32,
            gpu_status: n("robustness"),
            ..Default::default()
        };
        return compute::registers(&command, &resources, &place).into();
    }
    with_render(
        inputs,
        &inputs["params"],
        |pass, resources, [tiling, fragment]| match name {
            "render.tiling_registers" => render_registers::tiling(pass, resources, &tiling).into(),
            "render.fragment_registers" => {
                render_registers::fragment(pass, resources, &fragment).into()
            }
            "render.fragment_partial_store_registers" => {
                render_registers::partial_store(pass).into()
            }
            "render.fragment_partial_resume_registers" => {
                render_registers::partial_resume(pass).into()
            }
            _ => render_registers::partial_load(pass).into(),
        },
    )
}
