//! Why a layout, a descriptor or a pipeline cannot be made.

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the driver does not support {0}")]
    Unsupported(String),
    #[error("{needed} {what} are needed, and the limit is {limit}")]
    Limit {
        what: &'static str,
        needed: u64,
        limit: u64,
    },
    #[error(
        "the shader uses set {set}, binding {binding} in a way that the pipeline layout does not provide"
    )]
    Binding { set: u16, binding: u16 },
    #[error(transparent)]
    Descriptor(#[from] russet_layout::DescriptorError),
    #[error(transparent)]
    Codegen(#[from] russet_codegen::Error),
}

impl Error {
    pub(crate) fn check_limit(what: &'static str, needed: u64, limit: u64) -> Result<(), Self> {
        if needed <= limit {
            Ok(())
        } else {
            Err(Self::Limit {
                what,
                needed,
                limit,
            })
        }
    }
}
