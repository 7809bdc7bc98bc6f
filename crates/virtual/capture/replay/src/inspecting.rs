//! A replay that also says what each command held.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, channel};

use russet_capture::Command;
use russet_gpu::Config;
use russet_gpu::inspect::Inspection;
use russet_memory::AddressSpace;

use crate::{Replayer, Result, Target};

pub struct Inspecting {
    replayer: Replayer,
    inspections: Receiver<Inspection>,
}

impl Inspecting {
    pub fn new(mut config: Config) -> Result<Self> {
        let (sender, inspections) = channel();
        config.inspector = Some(Arc::new(move |inspection, _: &AddressSpace| {
            _ = sender.send(inspection)
        }));
        Ok(Self {
            replayer: Replayer::new(Target::Model(config))?,
            inspections,
        })
    }

    /// Gives nothing if the firmware never passed the command to the GPU.
    pub fn run(&mut self, process: u32, command: &Command) -> Result<Option<Inspection>> {
        self.replayer.run(process, command)?;
        Ok(self.inspections.try_iter().last())
    }
}
