//! Everything that can go wrong, and the one place that turns it into a `VkResult`.

use std::io::Write;

use ash::vk;

/// Why a call failed.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// An ordinary answer that applications provoke on purpose, so it is not reported.
    #[error("{0:?}")]
    Refused(vk::Result),
    /// The application broke a rule of the API.
    #[error("invalid use: {0}")]
    Invalid(&'static str),
    #[error("extension {0} is not supported")]
    MissingExtension(String),
    #[error("feature {index} of {structure:?} is not supported")]
    MissingFeature {
        structure: vk::StructureType,
        index: usize,
    },
    #[error("not supported: {0}")]
    Unsupported(String),
    #[error("the descriptor cannot be imported: {0}")]
    BadImport(russet_drm::Error),
    #[error("the window system failed: {0}")]
    Surface(String),
    #[error("the device is lost: {0}")]
    DeviceLost(String),
    #[error("cannot start a thread: {0}")]
    Thread(std::io::Error),
    #[error("the driver panicked")]
    Panic,
    #[error(transparent)]
    Kernel(#[from] russet_drm::Error),
    #[error(transparent)]
    Layout(#[from] russet_layout::LayoutError),
    #[error(transparent)]
    Spirv(#[from] russet_spirv::Error),
    #[error(transparent)]
    Pipeline(#[from] russet_pipeline::Error),
    #[error(transparent)]
    Commands(#[from] russet_commands::Error),
}

pub type Result<T = ()> = std::result::Result<T, Error>;

impl Error {
    /// Tells the user what a `VkResult` cannot, and gives the code.
    pub fn report(&self, call: &str) -> vk::Result {
        if !matches!(self, Self::Refused(_)) {
            warn(format_args!("{call}: {self}"));
        }
        self.code()
    }

    fn code(&self) -> vk::Result {
        match self {
            Self::Refused(code) => *code,
            Self::MissingExtension(_) => vk::Result::ERROR_EXTENSION_NOT_PRESENT,
            Self::MissingFeature { .. } => vk::Result::ERROR_FEATURE_NOT_PRESENT,
            Self::BadImport(_) => vk::Result::ERROR_INVALID_EXTERNAL_HANDLE,
            Self::Surface(_) => vk::Result::ERROR_SURFACE_LOST_KHR,
            Self::DeviceLost(_) => vk::Result::ERROR_DEVICE_LOST,
            Self::Thread(_) => vk::Result::ERROR_OUT_OF_HOST_MEMORY,
            Self::Kernel(error) if error.is_exhaustion() => vk::Result::ERROR_OUT_OF_DEVICE_MEMORY,
            Self::Commands(error) if error.is_exhaustion() => {
                vk::Result::ERROR_OUT_OF_DEVICE_MEMORY
            }
            _ => vk::Result::ERROR_UNKNOWN,
        }
    }
}

/// Writes a line to standard error, which may be closed.
pub fn warn(message: std::fmt::Arguments<'_>) {
    let _ = writeln!(std::io::stderr(), "russet: {message}");
}
