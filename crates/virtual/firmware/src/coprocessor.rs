//! One coprocessor: its registers, its mailbox, and RTKit's side of the greeting.

use std::collections::VecDeque;

use russet_firmware_abi::Wire;
use russet_firmware_abi::crash_log::{self, Header, Section};
use russet_firmware_abi::mailbox::coprocessor::*;
use russet_firmware_abi::mailbox::{BUFFER_UNIT_BYTES, Message, POWER_ON, RTKIT_VERSION, endpoint};
use russet_firmware_abi::uat::Physical;

use crate::Memory;
use crate::mistake::{Place, Result, Symptom};

/// Both instances write their log here, in the firmware's own memory.
const LOG: Physical = Physical(Memory::RESERVED.firmware_data.0 + BUFFER_UNIT_BYTES as u64);
const CRASH_BUFFER: Message = Message::CrashBuffer {
    address: LOG.0,
    units: 1,
};
pub const MAILBOX: Place = Place {
    structure: "Mailbox",
    field: "message",
    address: SEND as u64,
};

#[derive(Default)]
pub struct Coprocessor {
    pub running: bool,
    /// The greeting is complete.
    pub powered: bool,
    started_endpoints: Vec<u8>,
    unsent: u64,
    outbox: VecDeque<Message>,
}

impl Coprocessor {
    pub fn read(&mut self, offset: u32) -> u64 {
        match offset {
            CONTROL if self.running => CONTROL_RUN,
            STATUS if !self.running => STATUS_STOPPED,
            SEND_STATE => STATE_EMPTY,
            RECEIVE_STATE if self.outbox.is_empty() => STATE_EMPTY,
            RECEIVE => self.outbox.front().map_or(0, |message| message.encode().1),
            RECEIVE_ENDPOINT => self
                .outbox
                .pop_front()
                .map_or(0, |message| message.encode().0.into()),
            _ => 0,
        }
    }

    /// Gives a message that is for the GPU's firmware and not for RTKit.
    pub fn write(&mut self, offset: u32, value: u64) -> Result<Option<Message>> {
        match offset {
            CONTROL if value & CONTROL_RUN == 0 => *self = Self::default(),
            CONTROL if !self.running => {
                self.running = true;
                self.send(Message::Hello {
                    oldest: RTKIT_VERSION,
                    newest: RTKIT_VERSION,
                });
            }
            SEND => self.unsent = value,
            SEND_ENDPOINT => return self.receive(value as u8, self.unsent),
            _ => {}
        }
        Ok(None)
    }

    pub fn send(&mut self, message: Message) {
        if self.outbox.back() != Some(&message) {
            self.outbox.push_back(message);
        }
    }

    pub fn has_message(&self) -> bool {
        !self.outbox.is_empty()
    }

    pub fn crash(&mut self, memory: &Memory, text: &str) {
        let room = BUFFER_UNIT_BYTES - 2 * Header::SIZE - crash_log::TEXT_OFFSET - 1;
        let text = &text.as_bytes()[..text.len().min(room)];
        let (mut log, section_bytes) = (
            vec![0; BUFFER_UNIT_BYTES],
            crash_log::TEXT_OFFSET + text.len() + 1,
        );
        let header = Header {
            magic: crash_log::HEADER,
            size_bytes: (2 * Header::SIZE + section_bytes) as u32,
        };
        header.put_at(&mut log, 0);
        Section {
            kind: crash_log::TEXT,
            size_bytes: section_bytes as u32,
        }
        .put_at(&mut log, Header::SIZE);
        log[Header::SIZE + crash_log::TEXT_OFFSET..][..text.len()].copy_from_slice(text);
        header.put_at(&mut log, Header::SIZE + section_bytes);
        memory.write(LOG, &log);
        self.outbox.push_back(CRASH_BUFFER);
    }

    fn receive(&mut self, to: u8, word: u64) -> Result<Option<Message>> {
        let require = |holds, rule| {
            MAILBOX.require(
                holds,
                Symptom::Silence,
                format_args!("is {word:#x} for endpoint {to:#x}, {rule}"),
            )
        };
        require(self.running, "but the coprocessor is stopped")?;
        require(
            to == endpoint::MANAGEMENT || self.started_endpoints.contains(&to),
            "which is not started",
        )?;
        match Message::decode(to, word) {
            Some(Message::HelloReply { oldest, newest }) => {
                require(
                    [oldest, newest] == [RTKIT_VERSION; 2],
                    "a version that was not offered",
                )?;
                let map = |group, last| Message::EndpointMap {
                    present: 0b11,
                    group,
                    last,
                };
                self.outbox.extend([map(0, 0), map(1, 1)]);
            }
            Some(Message::StartEndpoint { endpoint })
                if !self.started_endpoints.contains(&endpoint) =>
            {
                self.started_endpoints.push(endpoint);
                self.outbox
                    .extend((endpoint == endpoint::CRASH_LOG).then_some(CRASH_BUFFER));
            }
            Some(Message::EndpointMap { last, .. }) => {
                let has_log = self.started_endpoints.contains(&endpoint::CRASH_LOG);
                require(
                    has_log,
                    "but the crash endpoint must be started before its map is acknowledged",
                )?;
                self.outbox
                    .extend((last != 0).then_some(Message::CoprocessorPower { state: POWER_ON }));
            }
            Some(reply @ Message::HostPower { state }) => {
                self.powered = state == POWER_ON;
                self.send(reply);
            }
            Some(CRASH_BUFFER | Message::StartEndpoint { .. }) => {}
            Some(message) if to >= endpoint::FIRMWARE => {
                return require(self.powered, "before the greeting is complete")
                    .map(|()| Some(message));
            }
            _ => require(false, "which the model does not know")?,
        }
        Ok(None)
    }
}
