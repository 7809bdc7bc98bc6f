//! The PCI function, with no guest.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use russet_egpu::dma::{Iommu, Limits};
use russet_egpu::host::{Device, Space};
use russet_egpu::memory::Span;
use russet_egpu::pci::{COMMAND, COMMAND_BUS_MASTER};
use russet_firmware_abi::mailbox::{Block, Instance, coprocessor};
use russet_firmware_abi::pci::{self, register};
use russet_firmware_abi::uat::Reserved;
use russet_gpu::{Chip, Config};
use russet_vm::device::VirtualGpu;

const PRIMARY: Block = Block::Coprocessor(Instance::Primary);

/// With the bus address of memory to reserve.
fn device(chip: Chip) -> (VirtualGpu, u64) {
    let mut gpu = VirtualGpu::new(Config::new(chip), Limits::DART, |_| {});
    let file = tempfile::tempfile().unwrap();
    file.set_len(Reserved::BYTES).unwrap();
    let bus = gpu
        .map(Span::map(file, 0, Reserved::BYTES).unwrap())
        .unwrap();
    (gpu, bus.0)
}

fn read(gpu: &mut VirtualGpu, offset: u64) -> u64 {
    let mut bytes = [0; 8];
    gpu.read(Space::Bar(0), offset, &mut bytes).unwrap();
    u64::from_le_bytes(bytes)
}

fn write(gpu: &mut VirtualGpu, offset: u64, value: u64) {
    gpu.write(Space::Bar(0), offset, &value.to_le_bytes())
        .unwrap();
}

fn set_command(gpu: &mut VirtualGpu, command: u32) {
    gpu.write(Space::Config, COMMAND as u64, &command.to_le_bytes()[..2])
        .unwrap();
}

fn power_on(gpu: &mut VirtualGpu, reserved: u64) -> bool {
    write(gpu, register::RESERVED_ADDRESS, reserved);
    read(gpu, register::RESERVED_ADDRESS) == reserved
}

#[test]
fn the_chip_has_power_only_with_bus_mastering_and_its_memory() {
    let (mut gpu, reserved) = device(Chip::A18Pro);
    assert_eq!(read(&mut gpu, register::CHIP), 0x8140);
    assert!(!power_on(&mut gpu, reserved));
    set_command(&mut gpu, COMMAND_BUS_MASTER);
    assert!(!power_on(&mut gpu, reserved + (16 << 10)));
    let record = gpu.record();
    assert_eq!((record.blocked_accesses, record.host_panics), (1, 1));

    assert!(power_on(&mut gpu, reserved));
    let state = pci::offset_of(PRIMARY, coprocessor::RECEIVE_STATE);
    assert_ne!(read(&mut gpu, state) & coprocessor::STATE_EMPTY, 0);
    write(
        &mut gpu,
        pci::offset_of(PRIMARY, coprocessor::CONTROL),
        coprocessor::CONTROL_RUN,
    );
    assert_eq!(
        read(&mut gpu, state) & coprocessor::STATE_EMPTY,
        0,
        "the firmware greets"
    );

    set_command(&mut gpu, 0);
    assert_eq!(read(&mut gpu, register::RESERVED_ADDRESS), 0);
}

fn any_register() -> impl Strategy<Value = u64> {
    use coprocessor::{CONTROL, RECEIVE_ENDPOINT, SEND, SEND_ENDPOINT};
    let blocks = prop::sample::select(pci::BLOCKS.map(|(block, _)| block).to_vec());
    let offsets = prop::sample::select(vec![CONTROL, SEND, SEND_ENDPOINT, RECEIVE_ENDPOINT]);
    prop_oneof![
        4 => (blocks, offsets).prop_map(|(block, offset)| pci::offset_of(block, offset)),
        2 => (0..3u64).prop_map(|index| register::INVALIDATE_VA + 8 * index),
        1 => (0..pci::BAR_BYTES / 8).prop_map(|index| 8 * index),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 32, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn no_writes_keep_the_chip_from_starting_again(
        chip in prop::sample::select(vec![Chip::M4, Chip::A18Pro]),
        writes in prop::collection::vec((any_register(), prop_oneof![0..0x22u64, any::<u64>()]), 200),
    ) {
        let (mut gpu, reserved) = device(chip);
        set_command(&mut gpu, COMMAND_BUS_MASTER);
        prop_assert!(power_on(&mut gpu, reserved));
        for (offset, value) in writes {
            write(&mut gpu, offset, value);
            read(&mut gpu, offset);
        }
        prop_assert!(power_on(&mut gpu, reserved));
        let status = read(&mut gpu, pci::offset_of(PRIMARY, coprocessor::STATUS));
        prop_assert_ne!(status & coprocessor::STATUS_STOPPED, 0);
    }
}
