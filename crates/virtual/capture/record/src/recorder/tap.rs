//! Collects what a kernel does to the firmware.

use std::sync::{Arc, Mutex, PoisonError};

use russet_firmware_abi::uat::Physical;
use russet_memory::Backing;

use crate::{BufferId, BusEvent};

#[derive(Default)]
pub struct Tap(Mutex<Vec<Noted>>);

enum Noted {
    Event(BusEvent),
    Attached(Physical, Arc<dyn Backing>),
}

impl Tap {
    pub fn note(&self, event: BusEvent) {
        self.push(Noted::Event(event));
    }

    /// Notes that memory which the kernel did not allocate has a physical address now.
    pub fn attached(&self, at: Physical, backing: &Arc<dyn Backing>) {
        self.push(Noted::Attached(at, backing.clone()));
    }

    fn push(&self, noted: Noted) {
        self.0
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .push(noted);
    }

    /// Memory that is no recorded buffer, such as a page for timestamps, is replayed as zeros.
    pub(super) fn take(
        &self,
        id_of: impl Fn(&Arc<dyn Backing>) -> Option<BufferId>,
    ) -> Vec<BusEvent> {
        let noted = std::mem::take(&mut *self.0.lock().unwrap_or_else(PoisonError::into_inner));
        let event = |noted| match noted {
            Noted::Event(event) => event,
            Noted::Attached(at, backing) => match id_of(&backing) {
                Some(buffer) => BusEvent::Attach { at, buffer },
                None => BusEvent::Allocate {
                    at,
                    size_bytes: backing.size_bytes() as u64,
                },
            },
        };
        noted.into_iter().map(event).collect()
    }
}
