//! Errors. Ranks are named by their number in the whole job, also in a subgroup.

use std::time::Duration;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, Clone, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A setting or an argument cannot be used. Nothing was sent, and the group still works.
    #[error("{0}")]
    Invalid(String),
    #[error("cannot {action}: {cause}")]
    System { action: String, cause: String },
    #[error(transparent)]
    Verbs(#[from] russet_verbs::Error),
    #[error("rank {rank} {problem}")]
    Rendezvous { rank: usize, problem: String },
    #[error("rank {rank} disagrees: {difference}")]
    Mismatch { rank: usize, difference: String },
    #[error("the link to rank {rank} over {cable} failed: {cause}")]
    Link {
        rank: usize,
        cable: String,
        cause: String,
    },
    #[error("rank {rank} died, or its connection broke")]
    Died { rank: usize },
    #[error("rank {rank} left the group while it was still needed")]
    Left { rank: usize },
    #[error(
        "rank {rank} did not answer for {waited:.1?}: it is stopped, busy or in another call, or its cable is silent"
    )]
    Deadline { rank: usize, waited: Duration },
    #[error("rank {reporter} reports: {message}")]
    Reported {
        reporter: usize,
        rank: usize,
        message: String,
    },
    #[error("interrupted")]
    Interrupted,
}

impl Error {
    /// The rank that the error blames.
    pub fn rank(&self) -> Option<usize> {
        match *self {
            Self::Rendezvous { rank, .. }
            | Self::Mismatch { rank, .. }
            | Self::Link { rank, .. }
            | Self::Died { rank }
            | Self::Left { rank }
            | Self::Deadline { rank, .. }
            | Self::Reported { rank, .. } => Some(rank),
            Self::Invalid(_) | Self::System { .. } | Self::Verbs(_) | Self::Interrupted => None,
        }
    }

    /// For `map_err`: the failure of something that the system was asked to do.
    pub(crate) fn system<E: ToString>(action: impl ToString) -> impl FnOnce(E) -> Self {
        move |cause| Self::System {
            action: action.to_string(),
            cause: cause.to_string(),
        }
    }
}

/// Returns [`Error::Invalid`] unless the condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        if !$condition {
            return Err($crate::Error::Invalid(format!($($message)+)));
        }
    };
}
pub(crate) use require;
