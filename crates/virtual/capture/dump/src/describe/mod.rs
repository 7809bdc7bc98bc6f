//! Turns captures, and what an inspector saw of them, into trees.

mod command;
mod firmware;
mod pixel;
mod profile;
mod results;

use russet_capture::{Capture, Submission};
use russet_replay::counted;

pub use command::{command, unstarted};
pub use firmware::firmware;
pub use results::add_results;

use crate::tree::{Node, Role};

/// What a tree holds.
#[derive(Clone, Copy, Debug)]
pub struct Sections {
    /// Streams, state, descriptors, code and firmware structures.
    pub details: bool,
    pub profile: bool,
    pub pixel: Option<[u32; 2]>,
    /// The longest side of a picture, if there are to be any.
    pub picture_px: Option<u32>,
}

impl Sections {
    pub fn pixel_within(&self, size_px: Option<[u32; 2]>) -> Option<[u32; 2]> {
        let [width, height] = size_px?;
        self.pixel.filter(|&[x, y]| x < width && y < height)
    }
}

pub fn capture(name: &str, capture: &Capture) -> Node {
    let info = &capture.info;
    let mut node = Node::new(Role::Section, "capture")
        .summarised(name)
        .with_field("gpu", info.chip.name())
        .with_field("driver", &info.driver)
        .with_field("program", info.program.join(" "))
        .with_field("submissions", capture.submission_count)
        .with_field("lenient", info.lenient);
    if let Some(bytes) = info.vertex_buffer_bytes {
        node = node.with_field("vertex_buffer_bytes", bytes);
    }
    match capture.cut {
        Some(cut) => node.with_field("cut", cut),
        None => node,
    }
}

pub fn submission(submission: &Submission, commands: Vec<Node>) -> Node {
    let Submission {
        process,
        process_name,
        frame,
        ..
    } = submission;
    let numbered = (1..)
        .zip(commands)
        .map(|(number, node)| node.numbered(number));
    let numbered = numbered.filter(|command| !command.children.is_empty());
    Node::new(Role::Section, "submission")
        .numbered(submission.number)
        .summarised(format!(
            "frame {frame} of process {process}, {process_name}"
        ))
        .with_children(numbered)
}
