//! Everything that the firmware remembers, and its answer to each message.

use std::collections::HashMap;

use russet_firmware_abi::mailbox::coprocessor::CONTROL;
use russet_firmware_abi::mailbox::{Instance, Message};
use russet_firmware_abi::{Chip, Wire};

use crate::control::Growth;
use crate::coprocessor::{Coprocessor, MAILBOX};
use crate::initdata::Initdata;
use crate::mistake::{Mistake, Place, Result, Symptom};
use crate::queues::Queues;
use crate::translation::{Tlb, View};
use crate::{Injection, Report, m4};

/// Later reports are dropped until the host takes these.
const MOST_REPORTS: usize = 256;

pub struct State {
    pub chip: Chip,
    /// Counts resets, so that a job which outlives one leaves no trace.
    pub life: u64,
    pub view: View,
    pub gpu_registers: HashMap<u32, u64>,
    pub coprocessors: [Coprocessor; 2],
    pub instances: [Option<Initdata>; 2],
    pub queues: Queues,
    pub tlbs: HashMap<u8, Tlb>,
    pub growth: Growth,
    pub restarts: u64,
    pub injected: Vec<Injection>,
    /// It has crashed or gone silent, and does nothing until it is stopped.
    pub dead: bool,
    pub reports: Vec<Report>,
}

impl State {
    pub fn new(chip: Chip, view: View) -> Self {
        Self {
            chip,
            life: 0,
            view,
            gpu_registers: HashMap::new(),
            coprocessors: Default::default(),
            instances: Default::default(),
            queues: Queues::default(),
            tlbs: HashMap::new(),
            growth: Growth::default(),
            restarts: 0,
            injected: Vec::new(),
            dead: false,
            reports: Vec::new(),
        }
    }

    pub fn write_coprocessor(&mut self, instance: Instance, offset: u32, value: u64) {
        let was_running = self.coprocessors[instance as usize].running;
        let outcome = match self.coprocessors[instance as usize].write(offset, value) {
            Ok(Some(message)) if !self.dead => self.answer(instance, message),
            Ok(None)
                if self.chip == Chip::M4
                    && !was_running
                    && self.coprocessors[instance as usize].running =>
            {
                m4::check_start(&self.view.0, instance)
            }
            other => other.map(drop),
        };
        self.suffer_on(instance, outcome);
        if self
            .coprocessors
            .iter()
            .all(|coprocessor| !coprocessor.running)
        {
            *self = Self {
                reports: std::mem::take(&mut self.reports),
                life: self.life + 1,
                ..Self::new(self.chip, self.view.clone())
            };
        }
    }

    /// Reports a mistake, and has the primary show its symptom.
    pub fn suffer<T>(&mut self, outcome: Result<T>) -> Option<T> {
        self.suffer_on(Instance::Primary, outcome)
    }

    fn suffer_on<T>(&mut self, instance: Instance, outcome: Result<T>) -> Option<T> {
        let mistake = match outcome {
            Ok(value) => return Some(value),
            Err(mistake) => mistake,
        };
        match mistake.symptom {
            Symptom::Crash => self.crash(instance, &mistake.to_string()),
            Symptom::Silence => self.dead = true,
            Symptom::NeverRuns | Symptom::TilerTimeout | Symptom::WrongResults => {}
        }
        self.report(Report::Mistake(mistake));
        None
    }

    pub fn report(&mut self, report: Report) {
        if self.reports.len() < MOST_REPORTS {
            self.reports.push(report);
        }
    }

    pub fn crash(&mut self, instance: Instance, text: &str) {
        self.dead = true;
        self.coprocessors[instance as usize].crash(&self.view.0, text);
    }

    /// Uses up an injection if it is waiting.
    pub fn take_injected(&mut self, injection: Injection) -> bool {
        let index = self
            .injected
            .iter()
            .position(|waiting| *waiting == injection);
        index.map(|index| self.injected.remove(index)).is_some()
    }

    pub fn post<T: Wire>(&mut self, event: T) -> Result<()> {
        started(&mut self.instances, Instance::Primary)?
            .events
            .post(&self.view, event)?;
        self.coprocessors[Instance::Primary as usize].send(Message::Events {});
        Ok(())
    }

    fn answer(&mut self, instance: Instance, message: Message) -> Result<()> {
        match message {
            Message::Initdata { address } => self.start(instance, address),
            Message::OpenControl {} if self.chip == Chip::A18Pro => {
                let secondary = Place {
                    structure: "SecondaryCoprocessor",
                    field: "control",
                    address: CONTROL.into(),
                };
                let rule = "must be running and have its initdata, though it gets no work";
                secondary.require(
                    self.instances.iter().all(Option::is_some),
                    Symptom::Silence,
                    rule,
                )?;
                started(&mut self.instances, instance)?.check_hardware_data(&self.view)?;
                self.read_control(instance)
            }
            Message::Control {} => self.read_control(instance),
            Message::Work { engine, priority } => {
                let mistakes = self.queues.read_channels(
                    &self.view,
                    started(&mut self.instances, instance)?,
                    engine,
                    priority,
                )?;
                mistakes
                    .into_iter()
                    .for_each(|mistake| self.report(Report::Mistake(mistake)));
                Ok(())
            }
            other => Err(MAILBOX.mistake(
                Symptom::Silence,
                format_args!("is {other:?}, which no host sends to this chip"),
            )),
        }
    }

    fn start(&mut self, instance: Instance, address: u64) -> Result<()> {
        let initdata = Initdata::read(&self.view, self.chip, instance, address)?;
        let ours = initdata.hardware_data;
        for other in self.instances.iter().flatten() {
            ours.from.require_value(
                ours.va,
                other.hardware_data.va,
                Symptom::Crash,
                "both instances must share the one at",
            )?;
        }
        let initdata = self.instances[instance as usize].insert(initdata);
        if self.chip == Chip::M4 {
            // Its status block is its only answer, and it needs no prompt to read its control ring.
            initdata.check_hardware_data(&self.view)?;
            return self.read_control(instance);
        }
        self.coprocessors[instance as usize].send(Message::InitdataAccepted {});
        Ok(())
    }
}

pub fn started(
    instances: &mut [Option<Initdata>; 2],
    instance: Instance,
) -> std::result::Result<&mut Initdata, Mistake> {
    instances[instance as usize]
        .as_mut()
        .ok_or_else(|| MAILBOX.mistake(Symptom::Silence, "rings a doorbell before the initdata"))
}
