//! The arguments of collectives: bytes that know their element type.

use zerocopy::IntoBytes;

use crate::error::require;
use crate::{Element, ElementType, Result};

macro_rules! view {
    ($(#[$doc:meta])* $name:ident, $as_bytes:ident $(, $mutable:tt)?) => {
        $(#[$doc])*
        pub struct $name<'a> {
            pub(super) element: ElementType,
            pub(super) bytes: &'a $($mutable)? [u8],
        }

        impl<'a> $name<'a> {
            /// For a type that is known only at run time.
            pub fn new(element: ElementType, bytes: &'a $($mutable)? [u8]) -> Result<Self> {
                require!(bytes.len().is_multiple_of(element.size_bytes()), "{} bytes are no whole number of {}", bytes.len(), element.name());
                Ok(Self { element, bytes })
            }
        }

        impl<'a, T: Element> From<&'a $($mutable)? [T]> for $name<'a> {
            fn from(elements: &'a $($mutable)? [T]) -> Self {
                Self { element: T::TYPE, bytes: elements.$as_bytes() }
            }
        }
    };
}

view!(
    /// Elements that a call reads. Any slice of numbers converts into one.
    View, as_bytes
);
view!(
    /// Elements that a call writes. After an error they hold nothing of use.
    ViewMut, as_mut_bytes, mut
);

/// One send or receive of an exchange. Messages between two ranks match in order, and the tags of a
/// matching pair must be equal.
pub struct Message<Data> {
    pub peer: usize,
    pub tag: u64,
    pub data: Data,
}
