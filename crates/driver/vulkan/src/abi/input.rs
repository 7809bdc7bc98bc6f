//! What the application passes in: structures, their extension chains, arrays and text.

use std::ffi::{CStr, c_char, c_void};
use std::marker::PhantomData;
use std::ops::Deref;

use ash::vk;

use super::Argument;
use crate::error::{Error, Result};

/// A value of the application's. The pointers and handles inside it obey the contract.
pub struct In<'a, T>(&'a T);

impl<T> Clone for In<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for In<'_, T> {}

impl<T> Deref for In<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.0
    }
}

impl<'a, T> In<'a, T> {
    /// A structure nested in this one.
    pub fn part<U>(self, select: fn(&T) -> &U) -> In<'a, U> {
        In(select(self.0))
    }

    /// # Safety
    /// `pointer` must be a field of this value that the call does not ignore.
    pub unsafe fn follow<U>(self, pointer: *const U) -> Option<In<'a, U>> {
        // SAFETY: the contract covers such a field.
        unsafe { pointer.as_ref() }.map(In)
    }

    /// # Safety
    /// As for [`follow`](Self::follow), and `count` must be the field that gives the length.
    pub unsafe fn follow_array<U>(self, pointer: *const U, count: usize) -> Items<'a, U> {
        List(pointer, PhantomData).take(count)
    }

    /// # Safety
    /// As for [`follow`](Self::follow).
    pub unsafe fn follow_string(self, pointer: *const c_char) -> &'a CStr {
        if pointer.is_null() {
            return c"";
        }
        // SAFETY: the contract makes a string that is not null end in a zero.
        unsafe { CStr::from_ptr(pointer) }
    }
}

impl<'a, T: vk::TaggedStructure> In<'a, T> {
    /// The structures in the `pNext` chain.
    pub fn chain(self) -> impl Iterator<Item = In<'a, vk::BaseInStructure<'a>>> {
        // SAFETY: a tagged structure starts with a type and a chain pointer.
        let head = In(unsafe { &*std::ptr::from_ref(self.0).cast::<vk::BaseInStructure>() });
        std::iter::successors(Some(head), |link| pointee!(*link, p_next)).skip(1)
    }

    /// The structure of type `U` in the `pNext` chain.
    pub fn next<U: vk::TaggedStructure>(self) -> Option<In<'a, U>> {
        let link = self.chain().find(|link| link.s_type == U::STRUCTURE_TYPE)?;
        // SAFETY: the tag says that the link is the start of a `U`.
        Some(In(unsafe { &*std::ptr::from_ref(link.0).cast() }))
    }
}

impl<'a> In<'a, *const c_char> {
    /// The string that this array element points at.
    pub fn string(self) -> &'a CStr {
        // SAFETY: the contract covers every element of an array of strings.
        unsafe { self.follow_string(*self) }
    }
}

/// `pointee!(info, p_field)`: what a pointer field names, or `None` if it is null.
macro_rules! pointee {
    ($owner:expr, $field:ident) => {{
        let owner: $crate::abi::In<'_, _> = $owner;
        // SAFETY: the pointer is a field of `owner`.
        unsafe { owner.follow(owner.$field) }
    }};
}

/// `array!(info, p_items, item_count)`: the array that two fields name. A null one is empty.
macro_rules! array {
    ($owner:expr, $field:ident $(as $type:ty)?, $count:ident) => {{
        let owner: $crate::abi::In<'_, _> = $owner;
        // SAFETY: the pointer and its length are fields of `owner`.
        unsafe { owner.follow_array(owner.$field$(.cast::<$type>())?, owner.$count as usize) }
    }};
}

/// `string!(info, p_name)`: the text that a field names.
macro_rules! string {
    ($owner:expr, $field:ident) => {{
        let owner: $crate::abi::In<'_, _> = $owner;
        // SAFETY: the pointer is a field of `owner`.
        unsafe { owner.follow_string(owner.$field) }
    }};
}

pub(crate) use {array, pointee, string};

impl<T> Argument for Option<In<'_, T>> {
    type Raw = *const T;

    unsafe fn from_raw(raw: *const T) -> Result<Self> {
        // SAFETY: the contract.
        Ok(unsafe { raw.as_ref() }.map(In))
    }
}

impl<T> Argument for In<'_, T> {
    type Raw = *const T;

    unsafe fn from_raw(raw: *const T) -> Result<Self> {
        // SAFETY: the contract.
        unsafe { raw.as_ref() }
            .map(In)
            .ok_or(Error::Invalid("a required pointer is null"))
    }
}

/// An array of the application's.
pub struct Items<'a, T>(&'a [T]);

impl<T> Clone for Items<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Items<'_, T> {}

impl<'a, T> Items<'a, T> {
    /// The elements as plain values.
    pub fn values(self) -> &'a [T] {
        self.0
    }

    pub fn get(self, index: usize) -> Option<In<'a, T>> {
        self.0.get(index).map(In)
    }

    pub fn iter(self) -> impl ExactSizeIterator<Item = In<'a, T>> + Clone {
        self.0.iter().map(In)
    }
}

/// An array parameter whose length is another parameter.
pub struct List<'a, T>(*const T, PhantomData<&'a T>);

impl<'a, T> List<'a, T> {
    /// The array, given the length that came with it. A null array is empty.
    pub fn with(self, count: u32) -> Items<'a, T> {
        self.take(count as usize)
    }

    fn take(self, count: usize) -> Items<'a, T> {
        if self.0.is_null() || count == 0 {
            return Items(&[]);
        }
        // SAFETY: the contract makes the count true.
        Items(unsafe { std::slice::from_raw_parts(self.0, count) })
    }
}

impl<'a> List<'a, c_void> {
    /// The `count` values of type `T` that the call's description puts at `offset_bytes`.
    pub fn at<T>(&self, offset_bytes: usize, count: usize) -> Items<'a, T> {
        List(self.0.wrapping_byte_add(offset_bytes).cast(), PhantomData).take(count)
    }
}

impl<T> Argument for List<'_, T> {
    type Raw = *const T;

    unsafe fn from_raw(raw: *const T) -> Result<Self> {
        Ok(Self(raw, PhantomData))
    }
}

/// A string parameter, which may be absent.
pub struct Text<'a>(pub Option<&'a CStr>);

impl Argument for Text<'_> {
    type Raw = *const c_char;

    unsafe fn from_raw(raw: *const c_char) -> Result<Self> {
        // SAFETY: the contract makes a string that is not null end in a zero.
        Ok(Self(
            (!raw.is_null()).then(|| unsafe { CStr::from_ptr(raw) }),
        ))
    }
}
