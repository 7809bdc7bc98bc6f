//! Replays a capture on an inspected GPU, one submission at a time.

use std::sync::{Arc, Mutex, PoisonError};

use russet_capture::{Capture, Command, Frames, Submission};
use russet_gpu::Config;
use russet_gpu::inspect::{Inspection, Inspector};
use russet_memory::AddressSpace;
use russet_replay::{Replayer, Target, recorded_config};

use crate::Error;
use crate::describe::{self, Sections};
use crate::tree::Node;

/// Describes each command while its memory is as it left it.
struct Describer {
    sections: Sections,
    described: Mutex<Vec<(Node, bool)>>,
}

impl Inspector for Describer {
    fn inspected(&self, inspection: Inspection, memory: &AddressSpace) {
        let node = describe::command(&inspection, memory, self.sections);
        let has_pixel = self.sections.pixel_within(inspection.size_px).is_some();
        let mut described = self
            .described
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        described.push((node, has_pixel));
    }

    fn pixel(&self) -> Option<[u32; 2]> {
        self.sections.pixel
    }
}

pub struct Run<'a> {
    capture: &'a Capture,
    submissions: Box<dyn Iterator<Item = russet_capture::Result<Submission>> + 'a>,
    frames: Frames,
    replayer: Replayer,
    describer: Arc<Describer>,
    has_seen_frame: bool,
    has_seen_pixel: bool,
}

impl<'a> Run<'a> {
    pub fn new(capture: &'a Capture, frames: Frames, sections: Sections) -> Result<Self, Error> {
        let describer = Arc::new(Describer {
            sections,
            described: Mutex::default(),
        });
        let config = Config {
            inspector: Some(describer.clone()),
            ..recorded_config(&capture.info)
        };
        Ok(Self {
            capture,
            submissions: Box::new(capture.submissions()),
            frames,
            replayer: Replayer::new(Target::Model(config))?,
            describer,
            has_seen_frame: false,
            has_seen_pixel: false,
        })
    }

    pub fn has_seen_pixel(&self) -> bool {
        self.has_seen_pixel
    }

    /// The next submission of the chosen frames that has anything to show.
    pub fn next(&mut self) -> Result<Option<Node>, Error> {
        while let Some(submission) = self.submissions.next().transpose()? {
            let is_chosen = self.frames.contains(submission.frame);
            // The firmware keeps state, so it must see the frames before the chosen ones too.
            let is_needed = |command: &&Command| {
                is_chosen
                    || self.replayer.needs_history(command)
                        && !self.frames.ends_before(submission.frame)
            };
            let needed: Vec<_> = submission.commands.iter().filter(is_needed).collect();
            let mut commands = Vec::new();
            for command in needed {
                let (node, has_pixel) = self.command(submission.process, command)?;
                self.has_seen_pixel |= is_chosen && has_pixel;
                commands.push(node);
            }
            if self.capture.is_last_of_process(&submission) {
                self.replayer.end(submission.process);
            }
            self.has_seen_frame |= is_chosen;
            let node = describe::submission(&submission, commands);
            if is_chosen && !node.children.is_empty() {
                return Ok(Some(node));
            }
        }
        match self.has_seen_frame || self.frames == Frames::ALL {
            true => Ok(None),
            false => Err(Error::NoFrames(self.frames)),
        }
    }

    fn command(&mut self, process: u32, command: &Command) -> Result<(Node, bool), Error> {
        let (mut firmware, details) = (None, self.describer.sections.details);
        let outcome = self
            .replayer
            .run_watching(process, command, &mut |model, _| {
                firmware = details.then(|| describe::firmware(&model.snapshot()));
            })?;
        let mut described =
            (self.describer.described.lock()).unwrap_or_else(PoisonError::into_inner);
        let (mut node, has_pixel) = std::mem::take(&mut *described)
            .pop()
            .unwrap_or_else(|| (describe::unstarted(command), false));
        describe::add_results(&mut node, command, &outcome, details)?;
        node.children.extend(firmware);
        Ok((node, has_pixel))
    }
}
