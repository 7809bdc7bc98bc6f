//! One table for each shared structure gives its Rust type, its bytes, and what is known of it.
//!
//! Invariant, checked at compile time: fields and constants lie inside their structure. A slice
//! that is too short for a value reads as zero and takes no write.

use core::marker::PhantomData;

/// Who may write a field once its structure is published.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Owner {
    Host,
    Firmware,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Evidence {
    /// Compared with the bytes of a driver that runs on hardware.
    Recorded,
    /// Read in the source of such a driver, and compared with nothing.
    Sourced,
    /// The bytes are recorded, but what they mean is our reading of them.
    Inferred,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FieldInfo {
    pub structure: &'static str,
    pub name: &'static str,
    pub offset: usize,
    pub size: usize,
    pub owner: Owner,
    pub evidence: Evidence,
}

impl FieldInfo {
    pub const fn firmware(mut self) -> Self {
        self.owner = Owner::Firmware;
        self
    }

    pub const fn sourced(mut self) -> Self {
        self.evidence = Evidence::Sourced;
        self
    }

    pub const fn inferred(mut self) -> Self {
        self.evidence = Evidence::Inferred;
        self
    }
}

/// A field of type `T`, for reaching it without the rest of its structure.
#[derive(Clone, Copy)]
pub struct Field<T>(pub FieldInfo, pub PhantomData<T>);

impl<T: Wire> Field<T> {
    pub fn get(self, structure: &[u8]) -> T {
        T::get_at(structure, self.0.offset)
    }

    pub fn put(self, structure: &mut [u8], value: T) {
        value.put_at(structure, self.0.offset);
    }

    /// Where it lies in a structure at `base`.
    pub const fn at(self, base: u64) -> u64 {
        base.wrapping_add(self.0.offset as u64)
    }
}

/// Consecutive values that the host always writes and nobody has explained.
#[derive(Clone, Copy, Debug)]
pub struct Constant {
    pub name: &'static str,
    pub offset: usize,
    pub width: usize,
    pub values: &'static [u64],
}

impl Constant {
    /// Each byte with its offset.
    pub fn bytes(&self) -> impl Iterator<Item = (usize, u8)> {
        let width = self.width;
        let bytes = self
            .values
            .iter()
            .flat_map(move |value| value.to_le_bytes().into_iter().take(width));
        (self.offset..).zip(bytes)
    }
}

/// A value with a fixed layout in shared memory.
pub trait Wire: Copy {
    const SIZE: usize;
    const ZERO: Self;

    fn get_at(bytes: &[u8], offset: usize) -> Self;
    /// Leaves padding as it was.
    fn put_at(&self, bytes: &mut [u8], offset: usize);
}

pub trait Structure: Wire {
    const NAME: &'static str;
    const FIELDS: &'static [FieldInfo];
    const CONSTANTS: &'static [Constant];

    fn put_constants(bytes: &mut [u8], offset: usize) {
        for (at, byte) in Self::CONSTANTS.iter().flat_map(Constant::bytes) {
            byte.put_at(bytes, offset.saturating_add(at));
        }
    }
}

macro_rules! integers {
    ($($type:ty)*) => {$(
        impl Wire for $type {
            const SIZE: usize = size_of::<Self>();
            const ZERO: Self = 0;

            fn get_at(bytes: &[u8], offset: usize) -> Self {
                bytes.get(offset..).and_then(<[u8]>::first_chunk).map_or(0, |raw| Self::from_le_bytes(*raw))
            }

            fn put_at(&self, bytes: &mut [u8], offset: usize) {
                if let Some(raw) = bytes.get_mut(offset..).and_then(<[u8]>::first_chunk_mut) {
                    *raw = self.to_le_bytes();
                }
            }
        }
    )*};
}
integers!(u8 u16 u32 u64);

impl<T: Wire, const N: usize> Wire for [T; N] {
    const SIZE: usize = N * T::SIZE;
    const ZERO: Self = [T::ZERO; N];

    fn get_at(bytes: &[u8], offset: usize) -> Self {
        core::array::from_fn(|index| T::get_at(bytes, offset.saturating_add(index * T::SIZE)))
    }

    fn put_at(&self, bytes: &mut [u8], offset: usize) {
        for (index, item) in self.iter().enumerate() {
            item.put_at(bytes, offset.saturating_add(index * T::SIZE));
        }
    }
}

/// Declares structures as `Name[size] Evidence { offset field: type; ... } constants { ... }`.
///
/// A field is the host's and has its structure's evidence, unless it is marked `firmware`,
/// `sourced` or `inferred`. `Name::field` is its [`Field`].
macro_rules! structures {
    ($(
        $(#[$doc:meta])*
        $name:ident[$size:expr] $evidence:ident {
            $($(#[$field_doc:meta])* $offset:literal $field:ident: $type:ty $(, $mark:ident)*;)*
        } $(, constants {
            $($at:literal $constant:ident: $width:ty = $($value:expr),+;)*
        })?
    )*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub struct $name {
            $($(#[$field_doc])* pub $field: $type,)*
        }

        #[allow(non_upper_case_globals)]
        impl $name {$(
            pub const $field: $crate::Field<$type> = $crate::Field(
                $crate::FieldInfo {
                    structure: stringify!($name),
                    name: stringify!($field),
                    offset: $offset,
                    size: <$type as $crate::Wire>::SIZE,
                    owner: $crate::Owner::Host,
                    evidence: $crate::Evidence::$evidence,
                }$(.$mark())*,
                core::marker::PhantomData,
            );
        )*}

        impl $crate::Structure for $name {
            const NAME: &'static str = stringify!($name);
            const FIELDS: &'static [$crate::FieldInfo] = &[$(Self::$field.0),*];
            const CONSTANTS: &'static [$crate::Constant] = &[$($($crate::Constant {
                name: stringify!($constant),
                offset: $at,
                width: size_of::<$width>(),
                values: &[$($value),+],
            }),*)?];
        }

        #[allow(unused_variables)]
        impl $crate::Wire for $name {
            const SIZE: usize = $size;
            const ZERO: Self = Self { $($field: <$type as $crate::Wire>::ZERO),* };

            fn get_at(bytes: &[u8], offset: usize) -> Self {
                Self { $($field: $crate::Wire::get_at(bytes, offset.saturating_add($offset))),* }
            }

            fn put_at(&self, bytes: &mut [u8], offset: usize) {
                <Self as $crate::Structure>::put_constants(bytes, offset);
                $($crate::Wire::put_at(&self.$field, bytes, offset.saturating_add($offset));)*
            }
        }

        const _: () = assert!($crate::structure::is_well_formed::<$name>());
    )*};
}

/// Whether the fields are in order, apart, and like the constants inside the structure.
#[allow(dead_code, reason = "Rust 1.85 overlooks a use in an unnamed constant")]
pub const fn is_well_formed<T: Structure>() -> bool {
    let (mut index, mut end, mut good) = (0, 0, true);
    while index < T::FIELDS.len() {
        good &= T::FIELDS[index].offset >= end;
        end = T::FIELDS[index].offset + T::FIELDS[index].size;
        index += 1;
    }
    index = 0;
    while index < T::CONSTANTS.len() {
        let constant = &T::CONSTANTS[index];
        good &= constant.offset + constant.width * constant.values.len() <= T::SIZE;
        index += 1;
    }
    good && end <= T::SIZE
}
