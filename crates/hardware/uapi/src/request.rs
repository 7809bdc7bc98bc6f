//! Request numbers, and the macros that declare structures and requests.

/// Which way an ioctl's argument travels, seen from the client.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// The kernel reads the argument (`_IOW`).
    Write = 1,
    /// The kernel reads the argument and writes it back (`_IOWR`).
    ReadWrite = 3,
}

/// An ioctl request number, in the generic Linux encoding that x86-64 and arm64 share.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Request(pub u32);

impl Request {
    const KIND_SHIFT: u32 = 8;
    const SIZE_SHIFT: u32 = 16;
    const SIZE_MASK: u32 = 0x3fff;
    const DIRECTION_SHIFT: u32 = 30;

    /// The request that passes a `T`.
    pub const fn new<T>(direction: Direction, kind: u8, number: u8) -> Self {
        assert!(size_of::<T>() <= Self::SIZE_MASK as usize);
        Self(
            (direction as u32) << Self::DIRECTION_SHIFT
                | (size_of::<T>() as u32) << Self::SIZE_SHIFT
                | (kind as u32) << Self::KIND_SHIFT
                | number as u32,
        )
    }

    /// The subsystem's letter, such as [`drm::KIND`](crate::drm::KIND).
    pub const fn kind(self) -> u8 {
        (self.0 >> Self::KIND_SHIFT) as u8
    }

    /// The call within the subsystem. DRM dispatches on this alone and accepts any size.
    pub const fn number(self) -> u8 {
        self.0 as u8
    }

    /// The size of the argument as the client knows it.
    pub const fn size_bytes(self) -> usize {
        (self.0 >> Self::SIZE_SHIFT & Self::SIZE_MASK) as usize
    }

    /// Whether the kernel reads the argument.
    pub const fn copies_in(self) -> bool {
        self.0 >> Self::DIRECTION_SHIFT & 1 != 0
    }

    /// Whether the kernel writes the argument.
    pub const fn copies_out(self) -> bool {
        self.0 >> Self::DIRECTION_SHIFT & 2 != 0
    }
}

/// Declares kernel structures, each with its size in bytes.
macro_rules! structures {
    ($($(#[$doc:meta])* $name:ident[$size:literal] {
        $($(#[$field_doc:meta])* $field:ident: $type:ty,)*
    })*) => {$(
        $(#[$doc])*
        #[repr(C)]
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[derive(zerocopy::FromBytes, zerocopy::IntoBytes, zerocopy::Immutable, zerocopy::KnownLayout)]
        pub struct $name {
            $($(#[$field_doc])* pub $field: $type,)*
        }

        impl Default for $name {
            fn default() -> Self {
                zerocopy::FromZeros::new_zeroed()
            }
        }

        const _: () = assert!(size_of::<$name>() == $size);
    )*};
}

/// Declares requests from their parts, each with the number that the C headers give.
macro_rules! requests {
    ($($name:ident = $direction:ident($number:literal, $argument:ty) == $pinned:literal;)*) => {$(
        #[doc = concat!("Takes [`", stringify!($argument), "`].")]
        pub const $name: crate::Request =
            crate::Request::new::<$argument>(crate::Direction::$direction, KIND, $number);
        const _: () = assert!($name.0 == $pinned);
    )*};
}
