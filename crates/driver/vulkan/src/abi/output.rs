//! What the driver writes back: values, structures with extension chains, and enumerations.

use std::ffi::{c_char, c_void};
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;

use ash::vk;

use super::Argument;
use crate::error::{Error, Result};

fn required<T>(raw: *mut T) -> Result<NonNull<T>> {
    NonNull::new(raw).ok_or(Error::Invalid("a result pointer is null"))
}

/// Room for one result.
pub struct Out<'a, T>(NonNull<T>, PhantomData<&'a mut T>);

impl<T> Out<'_, T> {
    pub fn write(self, value: T) {
        // SAFETY: the contract makes the pointer writable.
        unsafe { self.0.write(value) }
    }
}

impl<T> Argument for Out<'_, T> {
    type Raw = *mut T;

    unsafe fn from_raw(raw: *mut T) -> Result<Self> {
        Ok(Self(required(raw)?, PhantomData))
    }
}

/// A result structure whose type and `pNext` chain the application has set. Keep both intact.
pub struct Chain<'a, T>(&'a mut T);

impl<T> Deref for Chain<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.0
    }
}

impl<T> DerefMut for Chain<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        self.0
    }
}

impl<T: vk::TaggedStructure> Chain<'_, T> {
    /// The structures in the chain.
    pub fn extensions(&mut self) -> impl Iterator<Item = Extension<'_>> {
        let head = NonNull::from(&mut *self.0).cast::<vk::BaseOutStructure>();
        std::iter::successors(Some(head), |link| {
            // SAFETY: every link starts with a type and a chain pointer, and obeys the contract.
            NonNull::new(unsafe { link.read() }.p_next)
        })
        .skip(1)
        .map(|link| Extension(link.cast(), PhantomData))
    }

    /// The structure of type `U` in the chain.
    pub fn next<U: vk::TaggedStructure>(&mut self) -> Option<&mut U> {
        let link = self
            .extensions()
            .find(|link| link.kind() == U::STRUCTURE_TYPE)?;
        // SAFETY: the tag says that the link is a `U`, and `self` stays borrowed.
        Some(unsafe { link.0.cast().as_mut() })
    }
}

impl<T> Argument for Chain<'_, T> {
    type Raw = *mut T;

    unsafe fn from_raw(raw: *mut T) -> Result<Self> {
        // SAFETY: the contract.
        Ok(Self(unsafe { required(raw)?.as_mut() }))
    }
}

/// One structure in a result's chain.
pub struct Extension<'a>(NonNull<vk::StructureType>, PhantomData<&'a mut ()>);

impl Extension<'_> {
    pub fn kind(&self) -> vk::StructureType {
        // SAFETY: every link starts with its type.
        unsafe { self.0.read() }
    }

    /// The whole structure, of the type that [`kind`](Self::kind) names.
    pub fn as_ptr(&self) -> NonNull<u8> {
        self.0.cast()
    }
}

/// The length of an enumeration: the room going in, the number written coming out.
pub type Count<'a, T = u32> = Chain<'a, T>;

/// An array of results whose length is another parameter. It may be null.
pub struct OutList<'a, T>(*mut T, PhantomData<&'a mut T>);

impl<'a, T> OutList<'a, T> {
    /// An enumeration whose array and length are fields of a result structure.
    ///
    /// # Safety
    /// Both must obey the contract.
    pub unsafe fn in_structure(array: *mut T, count: &'a mut u32) -> (Self, Count<'a>) {
        (Self(array, PhantomData), Chain(count))
    }

    /// The array, given the length that came with it.
    pub fn with(self, count: u32) -> &'a mut [T] {
        self.take(count as usize).unwrap_or_default()
    }

    fn take(self, count: usize) -> Option<&'a mut [T]> {
        // SAFETY: the contract makes the count true.
        (!self.0.is_null()).then(|| unsafe { std::slice::from_raw_parts_mut(self.0, count) })
    }

    /// Answers a two-call enumeration, storing each item with `store`.
    pub fn enumerate_with<I>(
        self,
        mut count: Count<'_>,
        items: impl IntoIterator<Item = I>,
        store: impl Fn(&mut T, I),
    ) -> Result<vk::Result> {
        let mut items = items.into_iter();
        let Some(room) = self.take(*count as usize) else {
            *count = items.count() as u32;
            return Ok(vk::Result::SUCCESS);
        };
        *count = 0;
        for (slot, item) in room.iter_mut().zip(&mut items) {
            store(slot, item);
            *count += 1;
        }
        Ok(if items.next().is_some() {
            vk::Result::INCOMPLETE
        } else {
            vk::Result::SUCCESS
        })
    }

    /// Answers a two-call enumeration of plain values.
    pub fn enumerate(
        self,
        count: Count<'_>,
        items: impl IntoIterator<Item = T>,
    ) -> Result<vk::Result> {
        self.enumerate_with(count, items, |slot, item| *slot = item)
    }
}

impl<'a> OutList<'a, c_void> {
    /// The bytes, given the size that came with them, or `None` if the pointer is null.
    pub fn bytes(self, size_bytes: usize) -> Option<&'a mut [u8]> {
        OutList(self.0.cast(), PhantomData).take(size_bytes)
    }
}

impl<T> Argument for OutList<'_, T> {
    type Raw = *mut T;

    unsafe fn from_raw(raw: *mut T) -> Result<Self> {
        Ok(Self(raw, PhantomData))
    }
}

/// `text` in a fixed-size C string, cut short if need be.
pub fn fixed_string<const N: usize>(text: impl AsRef<[u8]>) -> [c_char; N] {
    let mut string = [0; N];
    for (slot, &byte) in string[..N - 1].iter_mut().zip(text.as_ref()) {
        *slot = byte as c_char;
    }
    string
}
