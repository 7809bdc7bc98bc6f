//! The core's start against the recorded one, and the model against images that we did not build.

use russet_firmware::{Memory, Work};
use russet_firmware_abi::Structure;
use russet_firmware_abi::a18pro::initdata::{MainConfig, MainConfigAtBoot, TuningAtBoot};
use russet_firmware_abi::initdata::Root;
use russet_firmware_abi::mailbox::coprocessor::{SEND, SEND_ENDPOINT};
use russet_firmware_abi::mailbox::{Block, Instance, Message};
use russet_firmware_abi::uat::{
    self, FIRMWARE_BASE, LEAF, MIDDLE, PAGE_BYTES, Physical, Protection, SECONDARY_ROOT_OFFSET, TOP,
};
use russet_kernel::{Bus, Chip, PageTable, Pages};
use serde_json::Value;

use crate::records::{self, list, number, numbers};
use crate::rig::{Driver, Machine};

fn named<'a>(records: &'a [Value], name: &str) -> &'a Value {
    records
        .iter()
        .find(|record| record["name"] == name)
        .unwrap()
}

fn host_writes(records: &[Value], kind: &str) -> Vec<(Block, u32, u64)> {
    let writes = |event: &Value| {
        let n = |key: &str| number(&event[key]);
        let to = Block::Coprocessor(if event["to"] == "primary" {
            Instance::Primary
        } else {
            Instance::Secondary
        });
        match (n("sgx_write"), n("asc_write")) {
            (0, 0) => vec![(to, SEND, n("message")), (to, SEND_ENDPOINT, n("endpoint"))],
            (0, offset) => vec![(to, offset as u32, n("value"))],
            (offset, _) => vec![(Block::Gpu, offset as u32, n("value"))],
        }
    };
    list(&named(records, &format!("host_writes.{kind}"))["events"])
        .iter()
        .flat_map(writes)
        .collect()
}

#[test]
fn the_core_makes_the_recorded_writes_in_order() {
    let Some(records) = records::load() else {
        return;
    };
    for kind in ["render", "compute"] {
        let machine = Machine::new(Chip::A18Pro);
        let driver = Driver::boot(&machine).unwrap();
        let submit = if kind == "render" {
            Driver::render
        } else {
            Driver::compute
        };
        submit(&driver, driver.client().unwrap().1, 1).unwrap();
        assert_eq!(driver.finish(), [(1, Ok(()))]);
        assert_eq!(*machine.writes.lock().unwrap(), host_writes(&records, kind));
    }
}

#[test]
fn the_core_leaves_the_recorded_initdata_in_memory() {
    let Some(records) = records::load() else {
        return;
    };
    let machine = Machine::with_hook(Chip::A18Pro, move |machine, instance, message| {
        if (instance, message)
            != (
                Instance::Primary,
                Message::Initdata {
                    address: (FIRMWARE_BASE + 0x1a_8000) & ((1 << 44) - 1),
                },
            )
        {
            return;
        }
        let [primary, secondary]: [Root; 2] =
            [0x1a_8000, 0x1b_0000].map(|offset| machine.peek(FIRMWARE_BASE + offset));
        for record in records.iter().filter(|record| record["kind"] == "struct") {
            let name = record["name"].as_str().unwrap();
            let mut recorded = records::bytes(&record["runs"], number(&record["size"]));
            let va = match name {
                "initdata.root" => {
                    FIRMWARE_BASE + 0x1a_8000 + 0x8000 * number(&record["inputs"]["kind"])
                }
                "initdata.main_config" => primary.main_config,
                "initdata.secondary_main_config" => secondary.main_config,
                "initdata.hwdata" => {
                    machine.peek(MainConfig::hardware_data.at(primary.main_config))
                }
                "initdata.region_c" => primary.tuning,
                "initdata.status_block" => primary.status,
                "initdata.primary_status_b" => primary.primary_status,
                _ => continue,
            };
            match name {
                "initdata.main_config" => MainConfigAtBoot::put_constants(&mut recorded, 0),
                "initdata.region_c" => TuningAtBoot::put_constants(&mut recorded, 0),
                _ => {}
            }
            let mut ours = vec![0; recorded.len()];
            machine.read(machine.find(va), &mut ours);
            records::assert_same(name, &ours, &recorded);
        }
        machine
            .countdown
            .store(0, std::sync::atomic::Ordering::Relaxed);
    });
    Driver::boot(&machine).unwrap();
    assert_eq!(
        machine.countdown.into_inner(),
        0,
        "the comparison did not run"
    );
}

#[test]
fn page_tables_give_the_recorded_walks() {
    let Some(records) = records::load() else {
        return;
    };
    let machine = &Machine::new(Chip::A18Pro);
    let tops = [
        machine.allocate(PAGE_BYTES).unwrap(),
        Memory::RESERVED.firmware_root,
    ];
    let mut halves = tops.map(PageTable::new);
    let walks: Vec<_> = records
        .iter()
        .filter(|record| record["kind"] == "walk")
        .collect();
    assert_eq!(walks.len(), 7);
    for walk in walks {
        let n = |key: &str| number(&walk["inputs"][key]);
        let protection = match (n("AP"), n("AttrIndex"), n("UXN")) {
            (1, 0, _) => Protection::FIRMWARE_CACHED,
            (1, 1, _) => Protection::FIRMWARE_REGISTERS,
            (1, _, 1) => Protection::FIRMWARE_SHARED,
            (1, ..) => Protection::FIRMWARE_READ_ONLY,
            (.., 1) => Protection::GPU_READ_WRITE,
            _ => Protection::GPU_READ_ONLY,
        };
        let (context, va, half) = (n("context") as u8, n("va"), (n("va") >> 63) as usize);
        halves[half]
            .map(
                &machine,
                va,
                PAGE_BYTES,
                Pages {
                    start: Physical(n("pa")),
                    protection,
                    repeat: false,
                },
            )
            .unwrap();
        machine.store(
            Memory::RESERVED.root_entry(context, va),
            uat::root(tops[half], context),
        );
        let indices = [half as u64, TOP.index(va), MIDDLE.index(va), LEAF.index(va)];
        for (level, ours) in machine.walk(context, va).into_iter().enumerate() {
            // The tables' own addresses are arbitrary.
            let (recorded, mask) = (
                &walk["entries"][level],
                if level == 3 { !0 } else { !uat::ADDRESS_MASK },
            );
            assert_eq!(
                (indices[level], ours & mask),
                (
                    number(&recorded["index"]),
                    number(&recorded["entry"]) & mask
                )
            );
        }
    }
}

fn map_image(machine: &Machine, image: &Value) {
    let (reserved, low_top) = (Memory::RESERVED, machine.allocate(PAGE_BYTES).unwrap());
    let (mut low, mut high) = (
        PageTable::new(low_top),
        PageTable::new(reserved.firmware_root),
    );
    machine.store(
        reserved.context_table,
        [uat::root(low_top, 0), uat::root(reserved.firmware_root, 0)],
    );
    for [va, pages, bits] in list(&image["maps"]).iter().map(numbers) {
        let start = machine.memory.allocate(pages * PAGE_BYTES).unwrap();
        high.map(
            &machine,
            va,
            pages * PAGE_BYTES,
            Pages {
                start,
                protection: Protection(bits),
                repeat: false,
            },
        )
        .unwrap();
    }
    for [va, shown, pages, bits] in list(&image["context0_aliases"]).iter().map(numbers) {
        for offset in (0..pages).map(|page| page * PAGE_BYTES) {
            low.map(
                &machine,
                va + offset,
                PAGE_BYTES,
                Pages {
                    start: machine.find(shown + offset),
                    protection: Protection(bits),
                    repeat: false,
                },
            )
            .unwrap();
        }
    }
    machine.store(
        reserved.firmware_root + SECONDARY_ROOT_OFFSET,
        machine.load::<[u64; 64]>(reserved.firmware_root),
    );
}

fn fill_pages(machine: &Machine, image: &Value) {
    for (va, runs) in image["pages"].as_object().unwrap() {
        machine.write(
            machine.find(records::hex(va)),
            &records::bytes(runs, PAGE_BYTES),
        );
    }
}

/// Replays a recorded start on its images, and gives the work that the model finds.
fn replay(records: &[Value], kind: &str) -> Vec<Work> {
    let [first, second] =
        ["initdata", "doorbell"].map(|stage| named(records, &format!("image.{kind}.at_{stage}")));
    let machine = &Machine::new(Chip::A18Pro);
    map_image(machine, first);
    fill_pages(machine, first);
    for (block, offset, value) in host_writes(records, kind) {
        if value == (Message::Control {}).encode().1 {
            fill_pages(machine, second);
        }
        machine.write_register(block, offset, value);
    }
    assert_eq!(machine.mistakes(), []);
    machine.firmware.waiting()
}

#[test]
fn the_model_boots_the_recorded_images_and_decodes_their_work() {
    let Some(records) = records::load() else {
        return;
    };
    let [Work::Compute { command, .. }] = replay(&records, "compute")[..] else {
        panic!("not one compute")
    };
    assert_eq!(
        (command.cdm_ctrl_stream_base, command.cdm_ctrl_stream_end),
        (0x100_000c_8000, 0x100_000c_8030)
    );

    let [Work::Render(command)] = &replay(&records, "render")[..] else {
        panic!("not one render")
    };
    let n =
        |key: &str| number(&named(&records, "render.tiling_registers")["inputs"]["params"][key]);
    assert_eq!(
        [command.width_px, command.height_px, command.layers].map(u64::from),
        ["width", "height", "layers"].map(n)
    );
    assert_eq!(
        [
            command.vdm_ctrl_stream_base,
            command.isp_scissor_base,
            command.isp_dbias_base
        ],
        ["encoder", "scissor_array", "depth_bias_array"].map(n)
    );
    assert_eq!(
        [command.bg.usc, command.eot.usc],
        ["load_pipeline", "store_pipeline"].map(|key| n(key) as u32)
    );
}
