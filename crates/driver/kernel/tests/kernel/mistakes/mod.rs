//! Spoils one thing that the core wrote, and expects the model to name it and show its symptom.

mod a18pro;
mod m4;
mod shared;

use russet_firmware::Symptom;
use russet_firmware_abi::channel::{Channel, ChannelSlot, Engine};
use russet_firmware_abi::crash_log;
use russet_firmware_abi::initdata::{ConfigHead, Root};
use russet_firmware_abi::mailbox::{Instance, Message};
use russet_firmware_abi::queue::QueueHead;
use russet_firmware_abi::uat::FIRMWARE_BASE;
use russet_kernel::{Chip, Error, Result};

use crate::rig::{Driver, Machine};

type Spoil = fn(&Machine);
type Moment = fn(Instance, Message) -> bool;

fn at_start(instance: Instance, message: Message) -> bool {
    instance == Instance::Primary && matches!(message, Message::Initdata { .. })
}

fn at_doorbell(_: Instance, message: Message) -> bool {
    matches!(message, Message::Work { engine: 0, .. })
}

/// Finds the core's structures as the firmware would.
impl Machine {
    fn root(&self) -> u64 {
        FIRMWARE_BASE
            + match self.firmware.chip() {
                Chip::M4 => 0x10_0000,
                Chip::A18Pro => 0x1a_8000,
            }
    }

    fn main_config(&self) -> u64 {
        self.peek(Root::main_config.at(self.root()))
    }

    fn channel(&self, engine: Engine) -> Channel {
        let is_render_on_a18pro = self.firmware.chip() == Chip::A18Pro && engine != Engine::Compute;
        self.peek::<ConfigHead>(self.main_config()).channels
            [engine.channel(if is_render_on_a18pro { 0 } else { 2 })]
    }

    fn record(&self, engine: Engine) -> u64 {
        self.peek::<ChannelSlot>(self.channel(engine).ring).queue
    }

    fn queue(&self, engine: Engine) -> QueueHead {
        self.peek(self.record(engine))
    }

    /// The addresses of a queue's commands that have this tag.
    fn commands(&self, engine: Engine, tag: u32) -> Vec<u64> {
        let ring: [u64; 16] = self.peek(self.queue(engine).ring);
        Vec::from_iter(
            ring.into_iter()
                .filter(|va| *va != 0 && self.peek::<u32>(*va) == tag),
        )
    }

    fn item(&self, engine: Engine) -> u64 {
        self.commands(engine, engine.tag())[0]
    }
}

/// Boots, and runs two computes and two renders, then a compute on another queue. Gives the first error.
fn exercise(machine: &Machine) -> Result<()> {
    let driver = Driver::boot(machine)?;
    let (vm, queue) = driver.client()?;
    let other = driver
        .device()
        .create_queue(vm, russet_firmware_abi::render::USC_BASE)?;
    for submit in [
        Driver::compute,
        Driver::compute,
        Driver::render,
        Driver::render,
    ] {
        submit(&driver, queue, 0)?;
    }
    driver.compute(other, 0)?;
    let signals = [driver.finish(), driver.watchdog(), driver.watchdog()].concat();
    assert_eq!(signals.len(), 5);
    if let Some(log) = driver.device().crash_log() {
        assert!(
            crash_log::texts(log)
                .next()
                .unwrap()
                .ends_with(b"The firmware crashes")
        );
    }
    signals.into_iter().try_for_each(|(_, result)| result)
}

/// Each case has the field that the model must name.
#[track_caller]
fn check(chip: Chip, when: Moment, symptom: Symptom, cases: &[(&str, Spoil)]) {
    for &(named, spoil) in cases {
        let machine = Machine::with_hook(chip, move |machine, instance, message| {
            if when(instance, message) {
                spoil(machine);
            }
        });
        let (outcome, mistakes) = (exercise(&machine), machine.mistakes());
        let first = mistakes.first().map(|mistake| {
            (
                format!("{}.{}", mistake.structure, mistake.field),
                mistake.symptom,
            )
        });
        assert_eq!(first, Some((named.to_owned(), symptom)), "{mistakes:?}");
        let shows = match symptom {
            Symptom::NeverRuns => outcome == Err(Error::NotRun),
            Symptom::Silence => matches!(outcome, Err(Error::TimedOut(_))),
            Symptom::Crash => outcome == Err(Error::DeviceLost),
            Symptom::TilerTimeout => outcome == Err(Error::Faulted),
            Symptom::WrongResults => outcome.is_ok(),
        };
        assert!(shows, "{named}: {outcome:?}");
        assert!(machine.allocations.into_inner().unwrap().is_empty());
    }
}
