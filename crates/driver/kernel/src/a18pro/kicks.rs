//! The kick entry and the two commands that go with each work item.

use russet_firmware_abi::a18pro::queue::{KickEntry, ListPlace, QueueConfig, binding};
use russet_firmware_abi::channel::Engine;
use russet_firmware_abi::queue::Kick;

use super::scheduling;
use crate::device::queue::cached;
use crate::device::writer::{Stage, Writer};

pub fn of(stage: &Stage) -> Kick {
    Kick {
        queue_id: stage.place.queue_id,
        number: stage.number,
    }
}

/// The last kick of the queue's latest command, if that is still in flight.
pub fn latest(writer: &mut Writer) -> Option<Kick> {
    let job = *writer.queue.jobs.last()?;
    Some(Kick {
        queue_id: writer.queue.engine(job.engine).id,
        number: job.kick,
    })
}

pub fn publish(writer: &mut Writer, stage: &Stage, lists: &[ListPlace], after: Option<Kick>) {
    let (bus, engine, kick) = (writer.bus, stage.engine, of(stage));
    let (priority, [config, announce]) = (writer.backend.priority(engine), stage.companions());
    config.write(bus, queue_config(writer, stage));
    announce.write(bus, kick.announce(engine, priority));
    let mut entry = KickEntry {
        item: stage.item.va,
        queue: stage.place.queue,
        qos_slot: writer.queue.slot,
        ..kick.entry(
            engine,
            priority,
            after.filter(|other| other.queue_id != kick.queue_id),
        )
    };
    for (word, list) in entry.register_lists.iter_mut().zip(lists) {
        *word = binding(stage.place.alias, *list);
    }
    writer
        .queue
        .engine(engine)
        .kick_ring
        .at(kick.entry_offset())
        .write(bus, entry);
    writer.publish(stage, [stage.item, config, announce], 0);
}

fn queue_config(writer: &mut Writer, stage: &Stage) -> QueueConfig {
    let (hardware, context) = (*writer.queue.engine(stage.engine), stage.place.context);
    let (queue, slot) = (writer.queue.cached.va, writer.queue.slot);
    let config = QueueConfig {
        gpu_kick_ring: hardware.gpu_kick_ring,
        kick_ring: hardware.kick_ring.va,
        queue_id: hardware.id.into(),
        priority: writer.backend.priority(stage.engine).into(),
        context: context.into(),
        pool: stage.place.pool,
        pool_slot: context.into(),
        scheduler: queue + cached::SCHEDULER,
        qos_slot: slot.into(),
        policy: scheduling(stage.engine).policy as u16,
        ..QueueConfig::new(stage.engine, stage.number == 1)
    };
    match stage.engine {
        Engine::Tiling => QueueConfig {
            vertex_buffer: queue + cached::MANAGER,
            vertex_buffer_token: 0,
            vertex_buffer_slot: slot.into(),
            fragment_queue_id: writer.queue.engine(Engine::Fragment).id.into(),
            ..config
        },
        _ => config,
    }
}
