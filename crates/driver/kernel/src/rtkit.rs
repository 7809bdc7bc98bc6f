//! A coprocessor's mailbox, and the greeting of RTKit, the system that the firmware runs on.

use alloc::vec::Vec;

use russet_firmware_abi::mailbox::coprocessor::*;
use russet_firmware_abi::mailbox::{
    BUFFER_UNIT_BYTES, Block, Instance, Message, POWER_ON, RTKIT_VERSION, endpoint,
};
use russet_firmware_abi::uat::{Physical, Reserved};

use crate::error::require;
use crate::memory::zeroed;
use crate::{Bus, Error, Result};

/// How often to look for an answer, with a pause each time.
const PATIENCE: u32 = 2000;

#[derive(Clone, Copy)]
pub struct Mailbox(pub Instance);

pub const PRIMARY: Mailbox = Mailbox(Instance::Primary);

impl Mailbox {
    pub fn send(self, bus: &dyn Bus, message: Message) -> Result<()> {
        patiently(bus, "empty its mailbox", || {
            Ok(self.read(bus, SEND_STATE) & STATE_FULL == 0)
        })?;
        let (endpoint, word) = message.encode();
        self.write(bus, SEND, word);
        self.write(bus, SEND_ENDPOINT, endpoint.into());
        Ok(())
    }

    /// Takes a message if there is one. One that means nothing to us reads as [`Message::Events`].
    pub fn receive(self, bus: &dyn Bus) -> Option<Message> {
        (self.read(bus, RECEIVE_STATE) & STATE_EMPTY == 0).then(|| {
            let word = self.read(bus, RECEIVE);
            Message::decode(self.read(bus, RECEIVE_ENDPOINT) as u8, word)
                .unwrap_or(Message::Events {})
        })
    }

    pub fn is_stopped(self, bus: &dyn Bus) -> bool {
        self.read(bus, STATUS) & STATUS_STOPPED != 0
    }

    pub fn set_running(self, bus: &dyn Bus, running: bool) {
        let others = self.read(bus, CONTROL) & !CONTROL_RUN;
        self.write(
            bus,
            CONTROL,
            if running {
                others | CONTROL_RUN
            } else {
                others
            },
        );
    }

    /// Starts the coprocessor, and talks to it until both sides are on and it has a crash log.
    pub fn greet(self, bus: &dyn Bus) -> Result<()> {
        self.set_running(bus, true);
        let (mut powered, mut has_log) = (false, false);
        patiently(bus, "finish its greeting", || {
            match self.receive(bus) {
                Some(Message::Hello { oldest, newest }) => {
                    require(
                        (oldest..=newest).contains(&RTKIT_VERSION),
                        "the firmware does not speak RTKit 12",
                    )?;
                    self.send(
                        bus,
                        Message::HelloReply {
                            oldest: RTKIT_VERSION,
                            newest: RTKIT_VERSION,
                        },
                    )?;
                }
                Some(Message::EndpointMap {
                    present,
                    group,
                    last,
                }) => {
                    if group == 0 && present >> endpoint::CRASH_LOG & 1 != 0 {
                        self.send(
                            bus,
                            Message::StartEndpoint {
                                endpoint: endpoint::CRASH_LOG,
                            },
                        )?;
                    }
                    self.send(
                        bus,
                        Message::EndpointMap {
                            present: (last == 0).into(),
                            group,
                            last,
                        },
                    )?;
                }
                Some(Message::CrashBuffer { .. }) if has_log => return Err(Error::DeviceLost),
                Some(buffer @ Message::CrashBuffer { .. }) => {
                    has_log = true;
                    self.send(bus, buffer)?;
                }
                Some(Message::CoprocessorPower { state: POWER_ON }) => {
                    self.send(bus, Message::HostPower { state: POWER_ON })?
                }
                Some(Message::HostPower { state }) => powered = state == POWER_ON,
                _ => {}
            }
            Ok(powered && has_log)
        })
    }

    pub fn start_gpu_endpoints(self, bus: &dyn Bus) -> Result<()> {
        [endpoint::FIRMWARE, endpoint::DOORBELL]
            .into_iter()
            .try_for_each(|endpoint| self.send(bus, Message::StartEndpoint { endpoint }))
    }

    /// Waits for the answer to the initdata, which `is_given` looks for with each message.
    pub fn await_acceptance(
        self,
        bus: &dyn Bus,
        is_given: impl Fn(Option<Message>) -> bool,
    ) -> Result<()> {
        patiently(bus, "accept its initdata", || match self.receive(bus) {
            Some(Message::CrashBuffer { .. }) => Err(Error::DeviceLost),
            message => Ok(is_given(message)),
        })
    }

    fn read(self, bus: &dyn Bus, offset: u32) -> u64 {
        bus.read_register(Block::Coprocessor(self.0), offset)
    }

    fn write(self, bus: &dyn Bus, offset: u32, value: u64) {
        bus.write_register(Block::Coprocessor(self.0), offset, value);
    }
}

pub fn patiently(
    bus: &dyn Bus,
    what: &'static str,
    mut done: impl FnMut() -> Result<bool>,
) -> Result<()> {
    for _ in 0..PATIENCE {
        if done()? {
            return Ok(());
        }
        bus.pause();
    }
    Err(Error::TimedOut(what))
}

/// Copies the log that a [`Message::CrashBuffer`] names, if it lies in the firmware's own memory.
pub fn read_crash_log(
    bus: &dyn Bus,
    reserved: &Reserved,
    address: u64,
    units: u8,
) -> Option<Vec<u8>> {
    let size_bytes = usize::from(units) * BUFFER_UNIT_BYTES;
    let end = address.checked_sub(reserved.firmware_data.0)? + size_bytes as u64;
    let mut log = zeroed(size_bytes)
        .ok()
        .filter(|_| end <= reserved.firmware_data_bytes)?;
    bus.read(Physical(address), &mut log);
    Some(log)
}
