//! Why the self-test cannot run. What the GPU makes of a step is an outcome, not an error.

use std::io;
use std::path::PathBuf;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "this machine has no render node of an M4 or an A18 Pro{}; `russet run -- russet selftest` tests the virtual one",
        .0.as_ref().map(|cause| format!(" ({cause})")).unwrap_or_default()
    )]
    NoGpu(Option<russet_drm::Error>),
    #[error("no step's name contains {0:?}")]
    NoSteps(String),
    #[error("cannot keep the place in {}: {cause}", path.display())]
    Progress { path: PathBuf, cause: io::Error },
    #[error("{} is not from a self-test of this GPU by this version; remove it, or use --restart", .0.display())]
    ForeignProgress(PathBuf),
    #[error(transparent)]
    Node(#[from] russet_drm::Error),
    #[error(transparent)]
    Commands(#[from] russet_commands::Error),
    #[error(transparent)]
    Compiler(#[from] russet_pipeline::Error),
    #[error(transparent)]
    Assembly(#[from] russet_isa::text::AssemblyError),
    #[error(transparent)]
    Layout(#[from] russet_layout::LayoutError),
    #[error(transparent)]
    Descriptor(#[from] russet_layout::DescriptorError),
    #[error(transparent)]
    Mapping(#[from] russet_memory::MapError),
}

pub type Result<T> = std::result::Result<T, Error>;
