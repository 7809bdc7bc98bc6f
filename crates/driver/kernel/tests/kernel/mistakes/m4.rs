//! Mistakes with microsequences, barriers and stamps.

use russet_firmware::Symptom::{Crash, NeverRuns, Silence, WrongResults};
use russet_firmware_abi::Wire;
use russet_firmware_abi::channel::ChannelSlot;
use russet_firmware_abi::channel::Engine::{self, Compute, Fragment, Tiling};
use russet_firmware_abi::m4::compute::{ComputeItem, LIST_OFFSET};
use russet_firmware_abi::m4::microsequence::*;
use russet_firmware_abi::m4::queue::{Barrier, OpenVertexBuffer, QueueRecord};
use russet_firmware_abi::m4::render::{FragmentItem, TilingItem};
use russet_firmware_abi::mailbox::{Block, Instance, coprocessor};
use russet_firmware_abi::queue::{QueueHead, tag};
use russet_firmware_abi::registers::RegisterList;
use russet_kernel::Chip::M4;

use super::{at_doorbell, check};
use crate::rig::{Machine, STREAMS};

fn sequence(item: u64) -> u64 {
    item + OFFSET as u64
}

fn barrier(m: &Machine, engine: Engine) -> u64 {
    m.commands(engine, tag::BARRIER)[0]
}

fn alias(m: &Machine) -> u64 {
    RegisterList::alias.at(m.item(Compute) + LIST_OFFSET as u64)
}

#[test]
fn the_start_needs_the_handoff_page_and_has_one_instance() {
    for (instance, named) in [
        (Instance::Primary, "Handoff"),
        (Instance::Secondary, "SecondaryCoprocessor"),
    ] {
        let machine = Machine::new(M4);
        machine.firmware.write_register(
            Block::Coprocessor(instance),
            coprocessor::CONTROL,
            coprocessor::CONTROL_RUN,
        );
        assert_eq!(machine.mistakes()[0].structure, named);
    }
}

#[test]
fn work_that_retires_and_never_runs() {
    check(
        M4,
        at_doorbell,
        NeverRuns,
        &[
            ("ComputeItem.terminator", |m| {
                m.poke(ComputeItem::terminator.at(m.item(Compute)), STREAMS + 4)
            }),
            ("FragmentItem.unknown_ba8", |m| {
                m.poke(m.item(Fragment) + 0xba8, 0u32)
            }),
            ("StartCompute.context", |m| {
                m.poke(StartCompute::context.at(sequence(m.item(Compute))), 9u32)
            }),
            ("FinishTiling.stamp_value", |m| {
                let finish = sequence(m.item(Tiling)) + finish_offset::<StartTiling>() as u64;
                m.poke(FinishTiling::stamp_value.at(finish), 0u32);
            }),
            ("Timestamp.user_times", |m| {
                let step = sequence(m.item(Compute)) + StartCompute::SIZE as u64;
                m.poke(
                    Timestamp::user_times.at(step),
                    ComputeItem::times.at(m.item(Compute)),
                );
            }),
            ("RegisterList.alias", |m| {
                m.poke(alias(m), m.peek::<u64>(alias(m)) + 8)
            }),
            ("TilingItem.vertex_buffer", |m| {
                m.poke(m.queue(Tiling).ring + 8, barrier(m, Tiling))
            }),
            ("TilingItem.fragment_stamp", |m| {
                m.poke(Barrier::value.at(barrier(m, Fragment)), 0u32)
            }),
        ],
    );
}

#[test]
fn in_barriers_and_stamps() {
    check(
        M4,
        at_doorbell,
        Silence,
        &[
            ("Barrier.stamps", |m| {
                m.poke(Barrier::value.at(barrier(m, Tiling)), 0x700u32)
            }),
            ("Barrier.stamps", |m| {
                m.poke(Barrier::queue_id.at(barrier(m, Tiling)), 99u32)
            }),
            ("ComputeItem.stamp", |m| {
                m.poke(
                    ComputeItem::stamp.at(m.commands(Compute, tag::COMPUTE)[1]),
                    0x300u32,
                )
            }),
            ("OpenVertexBuffer.blocks", |m| {
                m.poke(
                    OpenVertexBuffer::blocks.at(m.commands(Tiling, tag::OPEN_VERTEX_BUFFER)[0]),
                    0u32,
                )
            }),
        ],
    );
}

#[test]
fn in_microsequences() {
    check(
        M4,
        at_doorbell,
        Crash,
        &[
            ("Microsequence.opcode", |m| {
                m.poke(sequence(m.item(Fragment)), opcode::START_TILING)
            }),
            ("ComputeItem.microsequence", |m| {
                m.poke(ComputeItem::microsequence.at(m.item(Compute)), 0u64)
            }),
            ("TilingItem.microsequence_bytes", |m| {
                m.poke(TilingItem::microsequence_bytes.at(m.item(Tiling)), 0x2fcu32)
            }),
            ("RegisterList.alias", |m| m.poke(alias(m), 0u64)),
        ],
    );
}

#[test]
fn what_gives_wrong_results() {
    check(
        M4,
        at_doorbell,
        WrongResults,
        &[
            ("QueueRecord.preemption", |m| {
                m.poke(QueueRecord::preemption.at(m.record(Compute)), 2u32)
            }),
            ("TilingItem.scene", |m| {
                let scene: u64 = m.peek(TilingItem::scene.at(m.item(Tiling)));
                let [tiling, fragment] =
                    [Tiling, Fragment].map(|engine| m.commands(engine, engine.tag())[1]);
                for field in [
                    TilingItem::scene.at(tiling),
                    StartTiling::scene.at(sequence(tiling)),
                    FragmentItem::scene.at(fragment),
                    StartFragment::scene.at(sequence(fragment)),
                ] {
                    m.poke(field, scene);
                }
            }),
            ("StartCompute.scratch", |m| {
                let [.., slot]: [ChannelSlot; 3] = m.peek(m.channel(Compute).ring);
                let others: u64 = m.peek(m.peek::<QueueHead>(slot.queue).ring);
                let [ours, theirs] =
                    [m.item(Compute), others].map(|item| StartCompute::scratch.at(sequence(item)));
                m.poke(theirs, m.peek::<u64>(ours));
            }),
        ],
    );
}
