//! The commands that are left, and the ways of taking something from them.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use russet_capture::{BufferId, Capture, Command, Info, PageWrite, Submission, Writer};
use russet_memory::GpuVa;

use crate::play::named_commands;
use crate::{Place, Result};

#[derive(Clone, Default)]
pub struct Case(pub Vec<(Place, Command)>);

/// Each is named within a process, and goes from all of its commands at once.
pub type BindingName = (u32, GpuVa);
pub type PageName = (u32, BufferId, u32);

impl Case {
    /// The capture's commands, up to and with `last` if there is one.
    pub fn read(capture: &Capture, last: Option<&Place>) -> Result<Self> {
        let mut case = Self::default();
        for submission in capture.submissions() {
            for (place, command) in named_commands(submission?) {
                let is_last = last == Some(&place);
                case.0.push((place, command));
                if is_last {
                    return Ok(case);
                }
            }
        }
        Ok(case)
    }

    pub fn write(&self, info: &Info, path: &Path) -> Result<()> {
        let mut writer = Writer::create(path, info)?;
        for commands in self.submissions() {
            let place = &commands[0].0;
            writer.append(&Submission {
                process: place.process,
                process_name: place.process_name.clone(),
                number: place.submission,
                frame: place.frame,
                commands: commands
                    .iter()
                    .map(|(_, command)| command.clone())
                    .collect(),
            })?;
        }
        writer.finish()?;
        Ok(())
    }

    pub fn submissions(&self) -> impl Iterator<Item = &[(Place, Command)]> {
        self.0.chunk_by(|(one, _), (next, _)| {
            (one.process, one.submission) == (next.process, next.submission)
        })
    }

    pub fn has_firmware(&self) -> bool {
        self.0.iter().any(|(_, command)| !command.bus.is_empty())
    }

    pub fn without_firmware(&self) -> Self {
        self.changed(|_, command| command.bus.clear())
    }

    /// Gives nothing if that leaves no command, or takes one whose firmware events a later one needs.
    pub fn without_commands(&self, dropped: &BTreeSet<usize>) -> Option<Self> {
        let (mut kept, mut broken) = (Self::default(), BTreeSet::new());
        for (index, (place, command)) in self.0.iter().enumerate() {
            if dropped.contains(&index) {
                broken.extend((!command.bus.is_empty()).then_some(place.process));
            } else if broken.contains(&place.process) {
                return None;
            } else {
                kept.0.push((place.clone(), command.clone()));
            }
        }
        (!kept.0.is_empty()).then_some(kept)
    }

    pub fn bindings(&self) -> BTreeSet<BindingName> {
        let commands = self.0.iter();
        commands
            .flat_map(|(place, command)| {
                command
                    .memory
                    .bindings
                    .keys()
                    .map(|va| (place.process, *va))
            })
            .collect()
    }

    /// Buffers go with their last binding.
    pub fn without_bindings(&self, dropped: &BTreeSet<BindingName>) -> Self {
        self.changed(|process, command| {
            let memory = &mut command.memory;
            Arc::make_mut(&mut memory.bindings).retain(|va, _| !dropped.contains(&(process, *va)));
            let bound: BTreeSet<_> = memory
                .bindings
                .values()
                .map(|binding| binding.buffer)
                .collect();
            Arc::make_mut(&mut memory.buffers).retain(|id, _| bound.contains(id));
            command
                .results
                .retain(|write| bound.contains(&write.buffer));
        })
    }

    /// Those that any command starts with.
    pub fn pages(&self) -> BTreeSet<PageName> {
        let mut pages = BTreeSet::new();
        for (place, command) in &self.0 {
            for (id, buffer) in command.memory.buffers.iter() {
                pages.extend(
                    buffer
                        .pages
                        .keys()
                        .map(|index| (place.process, *id, *index)),
                );
            }
        }
        pages
    }

    /// A dropped page holds zeros.
    pub fn without_pages(&self, dropped: &BTreeSet<PageName>) -> Self {
        self.changed(|process, command| {
            for &(_, buffer, index) in dropped.iter().filter(|(owner, ..)| *owner == process) {
                command.memory.apply(&PageWrite {
                    buffer,
                    index,
                    page: None,
                });
            }
        })
    }

    fn changed(&self, change: impl Fn(u32, &mut Command)) -> Self {
        let mut case = self.clone();
        case.0
            .iter_mut()
            .for_each(|(place, command)| change(place.process, command));
        case
    }
}
