//! The header in front of every transfer.

use russet_reduce::{ElementType, Reduction};
use zerocopy::little_endian::U64;
use zerocopy::{FromBytes, Immutable, IntoBytes};

use super::Fault;

#[derive(Clone, Copy)]
pub enum Operation {
    Message = 1,
    Broadcast,
    AllGather,
    ReduceScatter,
    AllReduce,
    Barrier,
}

/// What all ranks must agree on in one call.
#[repr(C)]
#[derive(Clone, Copy, PartialEq, Eq, FromBytes, IntoBytes, Immutable)]
pub struct Call {
    group: U64,
    bytes: U64,
    root_or_tag: U64,
    operation: u8,
    element: u8,
    reduction: u8,
    reserved: [u8; 13],
}

impl Call {
    pub fn new(group: u64, operation: Operation, element: ElementType, bytes: usize) -> Self {
        Self {
            group: group.into(),
            bytes: (bytes as u64).into(),
            root_or_tag: U64::ZERO,
            operation: operation as u8,
            element: element as u8,
            reduction: 0,
            reserved: [0; 13],
        }
    }

    pub fn with_root_or_tag(self, number: u64) -> Self {
        Self {
            root_or_tag: number.into(),
            ..self
        }
    }

    pub fn with_reduction(self, reduction: Reduction) -> Self {
        Self {
            reduction: reduction as u8,
            ..self
        }
    }

    /// The bytes may have come from the cable, so none is trusted.
    fn describe(&self) -> Option<String> {
        let element = ElementType::ALL.get(usize::from(self.element))?;
        let reduction = Reduction::ALL.get(usize::from(self.reduction))?.name();
        let data = format!(
            "{} {}",
            self.bytes.get() / element.size_bytes() as u64,
            element.name()
        );
        let number = self.root_or_tag;
        let descriptions = [
            (
                Operation::Message,
                format!("a message of {data} with tag {number}"),
            ),
            (
                Operation::Broadcast,
                format!("a broadcast of {data} from rank {number}"),
            ),
            (Operation::AllGather, format!("an all-gather of {data}")),
            (
                Operation::ReduceScatter,
                format!("a reduce-scatter ({reduction}) of {data}"),
            ),
            (
                Operation::AllReduce,
                format!("an all-reduce ({reduction}) of {data}"),
            ),
            (Operation::Barrier, "a barrier".into()),
        ];
        descriptions
            .into_iter()
            .find_map(|(operation, text)| (operation as u8 == self.operation).then_some(text))
    }
}

#[repr(C)]
#[derive(Clone, Copy, PartialEq, Eq, FromBytes, IntoBytes, Immutable)]
pub struct Header {
    /// Random for each group, so no payload starts with it.
    pub session: [u8; 8],
    /// Counts the transfers of one direction of a lane.
    pub sequence: U64,
    pub payload_bytes: U64,
    pub call: Call,
}

impl Header {
    pub const BYTES: usize = size_of::<Self>();

    pub fn lost() -> Fault {
        Fault::Broken("a message was lost on the cable".into())
    }

    /// Compares what arrived with this, the header that was expected.
    pub fn check(&self, arrived: &[u8]) -> Result<(), Fault> {
        let theirs = Self::read_from_prefix(arrived).map_err(|_| Self::lost())?.0;
        if theirs == *self {
            return Ok(());
        }
        let is_in_step = (theirs.session, theirs.sequence) == (self.session, self.sequence);
        match (theirs.call.describe(), self.call.describe()) {
            (Some(there), Some(here)) if is_in_step => {
                let place = if theirs.call.group == self.call.group {
                    ""
                } else {
                    " in another subgroup"
                };
                Err(Fault::Mismatch(format!(
                    "it has {there}{place}, where this rank has {here}"
                )))
            }
            _ => Err(Self::lost()),
        }
    }
}

const _: () = assert!(Header::BYTES == 64);
