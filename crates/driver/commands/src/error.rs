//! Why a pipeline cannot be uploaded, or a command recorded.

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Kernel(#[from] russet_drm::Error),
    #[error(transparent)]
    Pipeline(#[from] russet_pipeline::Error),
    #[error("an attachment cannot be described to the GPU: {0}")]
    Attachment(#[from] russet_layout::DescriptorError),
    #[error("the GPU can name only {0} shaders at a time")]
    TooManyShaders(u32),
    /// The commands break a rule of the API.
    #[error("{0}")]
    Usage(&'static str),
}

pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    /// Whether GPU memory or addresses ran out.
    pub fn is_exhaustion(&self) -> bool {
        match self {
            Self::Kernel(error) => error.is_exhaustion(),
            other => matches!(other, Self::TooManyShaders(_)),
        }
    }
}
