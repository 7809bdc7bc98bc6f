//! Hardware queues, and the commands that go with each work item.
//!
//! A kick is one work item on one queue. It takes an entry of the queue's kick ring and three
//! commands: the item, a [`QueueConfig`] and a [`KickAnnounce`].

use crate::Wire;
use crate::channel::Engine;
use crate::queue::{Kick, QUEUE_IDS, tag};
use crate::registers::{Write, put_list};

pub const KICK_ENTRIES: u64 = 256;

const KICK_BITS: u32 = 40;
const KICK_MASK: u64 = (1 << KICK_BITS) - 1;
const QUEUE_ID_MASK: u64 = QUEUE_IDS as u64 - 1;

const BINDING_ADDRESS_SHIFT: u32 = 5;
const BINDING_ADDRESS_MASK: u64 = (1 << 38) - 1;
const BINDING_CHECKPOINT_SHIFT: u32 = 43;

structures! {
    QueueRecord[0xc0] Recorded {
        0x00 cursors: u64;
        0x08 ring: u64;
        0x10 job_list: u64;
        0x28 priority: [u32; 2];
        0x30 unknown_30: u64;
        0x38 unknown_38: u32;
        0x40 policy: u32;
        0x48 process: u32;
        0x9c scheduler: u64;
    }, constants {
        0x24 unknown_24: u32 = 0xffff_ffff;
        0x44 unknown_44: u32 = 0xffff_ffff;
    }

    /// Lies over the queue's [`crate::queue::QueueCursors`].
    RingSize[0x80] Recorded {
        /// Zero in the recorded render, which is taken to mean [`crate::queue::RING_ENTRIES`].
        0x60 entries: u32;
    }, constants {
        0x50 recovery_target: u32 = 0xffff_ffff;
    }

    QueueConfig[0xc0] Recorded {
        0x00 tag: u32;
        0x08 gpu_kick_ring: u64;
        0x10 kick_ring: u64;
        0x18 queue_id: u16;
        0x1a install: u16;
        0x1e priority: u16;
        0x22 engine: u16;
        0x26 has_completion_seed: u32;
        0x32 context: u16;
        0x36 pool: u64;
        0x3e pool_generation: u64;
        0x46 pool_slot: u32;
        0x4a scheduler: u64;
        0x52 update_qos: u32;
        0x56 qos_slot: u16;
        0x5a process: u32;
        0x5e policy: u16;
        0x62 update_context: u16;
        0x6e vertex_buffer: u64;
        0x76 vertex_buffer_token: u64;
        0x7e vertex_buffer_slot: u32;
        0x82 fragment_queue_id: u32;
    }, constants {
        0x66 unknown_66: u16 = 1;
    }

    KickAnnounce[0x40] Recorded {
        0x00 tag: u32;
        0x04 queue_id: u16;
        0x08 priority: u8, inferred;
        0x09 kick: u32;
        0x11 engine: u8;
    }, constants {
        0x06 unknown_06: u16 = 1;
    }

    KickEntry[0x200] Recorded {
        /// See [`Kick::header`].
        0x000 header: u64;
        0x010 item: u64;
        0x018 queue: u64;
        0x020 dependency_mask: u32;
        0x024 qos_slot: u8;
        0x025 qos_class: u8;
        /// See [`Kick::dependency`]. The queue's own previous kick comes last.
        0x028 dependencies: [u64; 32];
        0x128 event_mask: [u64; 4];
        /// See [`binding`].
        0x150 register_lists: [u64; 4];
    }, constants {
        0x026 unknown_026: u16 = 0xffff;
        0x178 unknown_178: u64 = 0x003f_ffff_ffff_ffff;
    }
}

impl QueueRecord {
    /// A record with no addresses in it, scheduled as the recorded renders are.
    pub const RENDER: Self = Self {
        unknown_30: !0 << 16,
        unknown_38: 1,
        policy: 1,
        ..Self::ZERO
    };
    /// The same for compute.
    pub const COMPUTE: Self = Self {
        priority: [2; 2],
        unknown_30: !0 << 48,
        policy: 2,
        ..Self::ZERO
    };
}

impl QueueConfig {
    /// A configuration that names no vertex buffer.
    pub const fn new(engine: Engine, install: bool) -> Self {
        Self {
            tag: tag::QUEUE_CONFIG,
            engine: engine as u16,
            install: install as u16,
            has_completion_seed: (install && !matches!(engine, Engine::Compute)) as u32,
            update_qos: install as u32,
            update_context: install as u16,
            vertex_buffer_token: !0,
            vertex_buffer_slot: !0,
            fragment_queue_id: !0,
            ..Self::ZERO
        }
    }
}

impl Kick {
    pub const fn header(self, priority: u8) -> u64 {
        (self.number & KICK_MASK) << 2 | (self.queue_id as u64) << 42 | (priority as u64) << 59
    }

    pub const fn from_header(word: u64) -> Self {
        Self::from_dependency(word >> 2)
    }

    pub const fn dependency(self) -> u64 {
        self.number & KICK_MASK | (self.queue_id as u64) << KICK_BITS
    }

    pub const fn from_dependency(word: u64) -> Self {
        Self {
            queue_id: (word >> KICK_BITS & QUEUE_ID_MASK) as u8,
            number: word & KICK_MASK,
        }
    }

    /// Where its entry lies in the kick ring.
    pub const fn entry_offset(self) -> u64 {
        self.number % KICK_ENTRIES * KickEntry::SIZE as u64
    }

    pub const fn announce(self, engine: Engine, priority: u8) -> KickAnnounce {
        KickAnnounce {
            tag: tag::KICK_ANNOUNCE,
            queue_id: self.queue_id as u16,
            priority,
            kick: self.number as u32,
            engine: engine as u8,
        }
    }

    /// Its entry, with no addresses in it. It waits for the queue's previous kick, and for `after`.
    pub fn entry(self, engine: Engine, priority: u8, after: Option<Self>) -> KickEntry {
        let previous = Self {
            number: self.number.wrapping_sub(1),
            ..self
        };
        let mut entry = KickEntry {
            header: self.header(priority),
            ..KickEntry::ZERO
        };
        for (word, kick) in entry
            .dependencies
            .iter_mut()
            .zip(after.into_iter().chain([previous]))
        {
            *word = kick.dependency();
            entry.dependency_mask = entry.dependency_mask << 1 | 1;
        }
        (entry.qos_class, entry.event_mask) = match engine {
            Engine::Tiling => (0x0c, [0; 4]),
            Engine::Fragment => (0x18, [0; 4]),
            Engine::Compute => (0x08, [0, 0, 4, 0]),
        };
        entry
    }
}

/// Where a list lies in its work item, and after how many writes it first pauses.
#[derive(Clone, Copy, Debug)]
pub struct ListPlace {
    pub offset: usize,
    pub checkpoint: u8,
}

impl ListPlace {
    pub fn put(self, item: &mut [u8], item_alias: u64, writes: &[Write]) {
        put_list(item, self.offset, item_alias, writes, writes.len());
    }
}

/// The word of a kick entry that names a list.
pub const fn binding(item_alias: u64, place: ListPlace) -> u64 {
    item_alias.wrapping_add(place.offset as u64) >> BINDING_ADDRESS_SHIFT
        | (place.checkpoint as u64) << BINDING_CHECKPOINT_SHIFT
}

/// The address in context 0 that a binding names.
pub const fn bound_address(binding: u64) -> u64 {
    (binding & BINDING_ADDRESS_MASK) << BINDING_ADDRESS_SHIFT
}
