//! Reads a queue's commands: a work item, the queue's configuration, and the kick's announcement.

use russet_firmware_abi::a18pro::queue::{KickAnnounce, KickEntry, QueueConfig};
use russet_firmware_abi::channel::Engine;
use russet_firmware_abi::pool::PoolDescriptor;
use russet_firmware_abi::queue::{Kick, tag};

use super::items;
use crate::initdata::Initdata;
use crate::item::Copied;
use crate::mistake::Symptom::Silence;
use crate::mistake::{Result, place};
use crate::queue::{Arrival, Name, Reader, Wait};
use crate::translation::{Pointer, View};

pub struct Kicks {
    queue: Name,
    config: Option<(QueueConfig, u64)>,
    /// The item that the next announcement is for.
    unannounced: Option<u64>,
    announced: u64,
}

impl Reader for Kicks {
    fn take(
        &mut self,
        view: &View,
        initdata: &mut Initdata,
        command: Pointer,
        tag: u32,
    ) -> Result<Option<Arrival>> {
        match tag {
            tag::KICK_ANNOUNCE => return self.announce(view, initdata, command).map(Some),
            tag::QUEUE_CONFIG => self.config = Some((view.read(command)?, command.va)),
            _ => {
                self.queue.require_item(command, tag)?;
                self.unannounced = Some(command.va);
            }
        }
        Ok(None)
    }
}

impl Kicks {
    pub fn new(queue: Name) -> Self {
        Self {
            queue,
            config: None,
            unannounced: None,
            announced: 0,
        }
    }

    fn announce(&mut self, view: &View, initdata: &Initdata, at: Pointer) -> Result<Arrival> {
        let (announce, queue_id): (KickAnnounce, _) = (view.read(at)?, self.queue.id);
        let kick = Kick {
            queue_id,
            number: self.announced + 1,
        };
        let ((config, config_va), item) =
            self.config.zip(self.unannounced.take()).ok_or_else(|| {
                place(KickAnnounce::tag, at.va).mistake(
                    Silence,
                    "must follow a work item, on a queue that has had its configuration",
                )
            })?;
        place(QueueConfig::queue_id, config_va).require_value(
            config.queue_id,
            queue_id,
            Silence,
            "the channel slot has",
        )?;
        place(KickAnnounce::queue_id, at.va).require_value(
            announce.queue_id,
            queue_id,
            Silence,
            "the channel slot has",
        )?;
        place(KickAnnounce::kick, at.va).require_value(
            announce.kick,
            kick.number as u32,
            Silence,
            "the queue's next kick is",
        )?;
        let entry_at = place(QueueConfig::kick_ring, config_va)
            .to(config.kick_ring)
            .at(kick.entry_offset());
        let entry: KickEntry = view.read(entry_at)?;
        place(KickEntry::header, entry_at.va).require(
            Kick::from_header(entry.header) == kick,
            Silence,
            format_args!("must name {kick:?}"),
        )?;
        let named = place(KickEntry::item, entry_at.va);
        named.require_value(entry.item, item, Silence, "the queue's ring has")?;
        self.announced = kick.number;

        let valid = entry
            .dependencies
            .iter()
            .zip(0..)
            .filter(|(_, index)| entry.dependency_mask >> index & 1 != 0);
        let pool = match self.queue.engine {
            Engine::Compute => Copied::read::<PoolDescriptor>(
                view,
                initdata
                    .pool_descriptors
                    .element::<PoolDescriptor>(config.pool_slot),
            )
            .map(drop),
            _ => Ok(()),
        };
        Ok(Arrival {
            number: kick.number,
            after: valid
                .map(|(word, _)| Wait {
                    kick: Kick::from_dependency(*word),
                    stamp: None,
                })
                .collect(),
            at: named.to(item),
            size_bytes: items::size_bytes(self.queue.engine),
            item: pool.and_then(|()| items::read(view, self.queue, &entry, entry_at.va)),
        })
    }
}
