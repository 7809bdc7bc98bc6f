//! One program to time.

use anyhow::Result;

use crate::clients::picture::Picture;

/// What a case's speed is read from.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Figure {
    /// The `FrameTime:` that it prints, in milliseconds.
    #[default]
    FrameTime,
    /// The same, from a program that gives the GPU no work.
    CompileTime,
    /// The time from its start to its exit.
    Elapsed,
}

/// Its program must print the renderer's name.
#[derive(Default)]
pub struct Case {
    pub name: String,
    pub program: Vec<String>,
    /// What the peer runs instead, if anything.
    pub peer_program: Option<Vec<String>>,
    pub figure: Figure,
    /// What makes the program accept wrong results, if it checks them.
    pub unchecked: Option<&'static str>,
    /// Checks the screen, if the program leaves a copy in [`super::timing::Timer::picture`].
    pub check_screen: Option<fn(&Picture) -> Result<()>>,
}

impl Case {
    pub fn new(name: &str, program: &[&str]) -> Self {
        Self {
            name: name.into(),
            program: program.iter().map(|&word| word.into()).collect(),
            ..Self::default()
        }
    }

    /// This against the same GPU's run of `smaller`.
    pub fn against(self, name: &str, smaller: Self) -> Self {
        Self {
            name: name.into(),
            peer_program: Some(smaller.program),
            ..self
        }
    }
}
