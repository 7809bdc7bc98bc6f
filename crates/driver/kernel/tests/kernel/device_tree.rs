//! Reads a device tree as the loader leaves it.

use std::collections::BTreeMap;
use std::ffi::CStr;

use russet_firmware::Memory;
use russet_firmware_abi::hardware_data::{Performance, STEPS};
use russet_firmware_abi::initdata::ConfigHead;
use russet_firmware_abi::m4::power::Power;
use russet_firmware_abi::uat::{PAGE_BYTES, Physical, SECONDARY_ROOT_OFFSET};
use russet_firmware_abi::{Wire, m4};
use russet_kernel::{Chip, Device, DeviceTree, Error, Platform};

use crate::rig::{Machine, on_both_chips};

on_both_chips!(
    a_tree_gives_its_platform,
    no_missing_or_short_property_is_overlooked
);

#[derive(Clone)]
struct Tree(BTreeMap<&'static CStr, Vec<u8>>);

impl DeviceTree for Tree {
    fn property(&self, name: &CStr) -> Option<&[u8]> {
        self.0.get(name).map(Vec::as_slice)
    }

    fn region(&self, name: &CStr) -> Option<(Physical, u64)> {
        let [start, size_bytes] =
            Wire::get_at(self.property(name).filter(|bytes| bytes.len() == 16)?, 0);
        Some((Physical(start), size_bytes))
    }
}

/// The nominal steps as the 16 states that they were made from.
fn states(millivolts: [u32; STEPS]) -> Vec<u8> {
    let (mut bytes, steps) = (vec![0; 16 * 8], Performance::NOMINAL);
    for step in 0..STEPS {
        for (state, mhz) in [
            (steps.lowest_state, steps.lowest_mhz),
            (steps.highest_state, steps.highest_mhz),
        ] {
            [mhz[step] * 1_000_000, millivolts[step]].put_at(&mut bytes, 8 * state[step] as usize);
        }
    }
    bytes
}

fn tree(chip: Chip) -> Tree {
    let region = |start: Physical, size_bytes| [start.0, size_bytes].map(u64::to_le_bytes).concat();
    let reserved = Memory::RESERVED;
    let mut properties = BTreeMap::from([
        (c"ttbs", region(reserved.context_table, PAGE_BYTES)),
        (
            c"pagetables",
            region(reserved.firmware_root, SECONDARY_ROOT_OFFSET + PAGE_BYTES),
        ),
        (c"handoff", region(reserved.handoff, PAGE_BYTES)),
        (c"firmware", region(reserved.firmware_data, PAGE_BYTES)),
        (
            c"apple,firmware-build",
            format!("{}\0", chip.firmware_build()).into(),
        ),
        (
            c"apple,rtkit-private-vm-region",
            [0xffff_fc00_0000_0000, 0x20_0000_0000]
                .map(u64::to_be_bytes)
                .concat(),
        ),
        (
            c"apple,sgx-perf-states",
            states(Performance::NOMINAL.core_millivolts),
        ),
        (
            c"apple,sgx-perf-states-sram",
            states(Performance::NOMINAL.memory_millivolts),
        ),
    ]);
    if chip == Chip::M4 {
        properties.extend([
            (c"apple,chip-revision", 0x11u32.to_be_bytes().into()),
            (
                c"apple,sgx-gpu-power-sample-period",
                8u32.to_le_bytes().into(),
            ),
            (
                c"apple,sgx-meta-sw-interrupt",
                [&0x3_8101_4048u64.to_le_bytes()[..], &[0; 12]].concat(),
            ),
        ]);
    }
    Tree(properties)
}

fn a_tree_gives_its_platform(chip: Chip) {
    let platform = Platform::from_device_tree(chip, &tree(chip)).unwrap();
    assert_eq!(platform.performance, Performance::NOMINAL);
    let machine = Machine::new(chip);
    Device::boot(&machine, platform).unwrap();
    assert_eq!(machine.mistakes(), []);
}

fn no_missing_or_short_property_is_overlooked(chip: Chip) {
    let whole = tree(chip);
    for name in whole.0.keys() {
        let (mut missing, mut short) = (whole.clone(), whole.clone());
        missing.0.remove(name);
        short.0.get_mut(name).unwrap().pop();
        for tree in [missing, short] {
            assert!(
                matches!(
                    Platform::from_device_tree(chip, &tree),
                    Err(Error::Invalid(_))
                ),
                "{name:?}"
            );
        }
    }
}

#[test]
fn the_m4s_firmware_gets_the_trees_values() {
    let mut tree = tree(Chip::M4);
    tree.0
        .insert(c"apple,sgx-gpu-ppm-ki", 125f32.to_le_bytes().into());
    tree.0.insert(
        c"apple,sgx-active-mcc-bit-vector",
        0b101u32.to_le_bytes().into(),
    );
    let machine = Machine::new(Chip::M4);
    let _device = Device::boot(
        &machine,
        Platform::from_device_tree(Chip::M4, &tree).unwrap(),
    )
    .unwrap();
    let root: russet_firmware_abi::initdata::Root =
        machine.peek(machine.firmware.snapshot().roots[0]);
    let bundle = machine.peek::<ConfigHead>(root.main_config).hardware_data;

    let details: m4::hardware_data::HardwareDetails = machine.peek(bundle);
    assert_eq!((details.revision, details.period_ms), ([1, 1], 8));
    let peak: m4::power::Loop = machine.peek(Power::peak.at(bundle));
    assert_eq!([peak.ki, peak.keep].map(f32::from_bits), [1.0, 0.5]);
    let windows = machine
        .peek::<russet_firmware_abi::hardware_data::HardwareData>(bundle)
        .register_windows;
    assert_eq!(machine.find(windows[0].va), Physical(0x3_8101_4000));
    let second_controller = windows[3].va + u64::from(windows[3].size_bytes[1]);
    assert_eq!(
        machine.find(second_controller),
        Physical(windows[3].physical + (2 << 25))
    );
}
