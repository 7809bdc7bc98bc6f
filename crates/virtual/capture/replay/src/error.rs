//! Why a capture cannot be replayed or cut down. What the GPU makes of it is an outcome, not an error.

use std::io;

use russet_uapi::Chip;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Capture(#[from] russet_capture::Error),
    #[error("there is no room for a buffer of {size_bytes} bytes: {cause}")]
    NoMemory { size_bytes: u64, cause: io::Error },
    #[error("this machine has no render node of an M1, an M4 or an A18 Pro")]
    NoNode,
    #[error("the render node refuses it: {0}")]
    Node(#[from] russet_drm::Error),
    #[error("it was recorded on an {}, whose work an {} cannot run", recorded.name(), found.name())]
    OtherChip { recorded: Chip, found: Chip },
    #[error(
        "its firmware events give memory an address that is taken, or use memory that is not there"
    )]
    BadBus,
    #[error("it has firmware events, but there is no firmware model for an {}", .0.name())]
    NoFirmware(Chip),
    #[error("cannot encode a picture: {0}")]
    Png(#[from] png::EncodingError),
    #[error(
        "it replays with no fault and no difference; give a command that recognises the problem"
    )]
    NoSymptom,
    #[error("the problem does not come back when the same commands run again")]
    Unsteady,
    #[error("the command must succeed for the whole capture within the time limit, and does not")]
    CheckFails,
    #[error("cannot run the command: {0}")]
    Check(io::Error),
}

pub type Result<T> = std::result::Result<T, Error>;
