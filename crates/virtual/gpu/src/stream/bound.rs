//! The shader that a stream has set for a stage.

use std::sync::Arc;

use crate::fault::Fault;
use crate::render::Pass;
use crate::shader::Launch;

/// A shader is started by the first draw that needs it, so state that no draw uses may point anywhere.
pub struct BoundShader<Name> {
    name: Option<Name>,
    /// With the pass's count of writes when it started.
    launch: Option<(Arc<Launch>, u64)>,
}

impl<Name> Default for BoundShader<Name> {
    fn default() -> Self {
        Self {
            name: None,
            launch: None,
        }
    }
}

impl<Name: Copy + PartialEq> BoundShader<Name> {
    pub fn name(&self) -> Option<Name> {
        self.name
    }

    /// Drivers repeat their state, so a launch is kept while its name stays.
    pub fn set(&mut self, name: Name) {
        if self.name.replace(name) != Some(name) {
            self.launch = None;
        }
    }

    /// Gives nothing if the stream has named no shader. A launch is started again if a draw may
    /// have written what it read.
    pub fn launch(
        &mut self,
        pass: &Pass,
        start: impl FnOnce(Name) -> Result<Launch, Fault>,
    ) -> Result<Option<Arc<Launch>>, Fault> {
        self.launch
            .take_if(|(_, writes)| *writes != pass.writing_draws());
        if let (None, Some(name)) = (&self.launch, self.name) {
            self.launch = Some((Arc::new(start(name)?), pass.writing_draws()));
        }
        Ok(self.launch.as_ref().map(|(launch, _)| launch.clone()))
    }
}
