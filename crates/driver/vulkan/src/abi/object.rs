//! Handles. Each is the address of a value in an [`Arc`], so objects can keep each other alive.

use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use ash::vk::Handle;

use super::{Argument, In};
use crate::error::{Error, Result};
use crate::private_data;

const NULL_HANDLE: Error = Error::Invalid("a required handle is null");

/// A type that the application holds handles to.
pub trait Object: Send + Sync + Sized {
    type Handle: Handle + Copy;

    /// Hears that a call on this object failed, and had no way to say so.
    fn note_failure(&self, _code: ash::vk::Result) {}
}

/// `objects!(Buffer = vk::Buffer)` gives a type its handle.
macro_rules! objects {
    ($($type:ty = $handle:ty),* $(,)?) => {$(
        impl $crate::abi::Object for $type {
            type Handle = $handle;
        }
    )*};
}

/// `object!(info, field as Type)`: the object that a handle field names. A null handle is an
/// error, or `None` with `as Option<Type>`.
macro_rules! object {
    ($owner:expr, $field:ident as Option<$type:ty>) => {
        $owner.part(|owner| &owner.$field).optional::<$type>()
    };
    ($owner:expr, $field:ident as $type:ty) => {
        $owner.part(|owner| &owner.$field).object::<$type>()
    };
}

pub(crate) use {object, objects};

/// The first field of a `#[repr(C)]` dispatchable object. The loader keeps its table there.
#[repr(transparent)]
pub struct LoaderSlot(AtomicUsize);

impl Default for LoaderSlot {
    fn default() -> Self {
        const ICD_LOADER_MAGIC: usize = 0x01cd_c0de;
        Self(AtomicUsize::new(ICD_LOADER_MAGIC))
    }
}

/// The handle of an object that another object owns.
pub fn handle_of<T: Object>(object: &Arc<T>) -> T::Handle {
    T::Handle::from_raw(Arc::as_ptr(object).expose_provenance() as u64)
}

/// Hands an object to the application, which gives it back as an [`Owned`].
pub fn publish<T: Object>(object: T) -> T::Handle {
    let raw = Arc::into_raw(Arc::new(object)).expose_provenance() as u64;
    private_data::forget_object(raw);
    T::Handle::from_raw(raw)
}

fn address<T: Object>(handle: T::Handle) -> *const T {
    std::ptr::with_exposed_provenance(handle.as_raw() as usize)
}

/// A borrowed object that can be kept beyond the call.
pub struct Ref<'a, T>(&'a T);

impl<T> Clone for Ref<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Ref<'_, T> {}

impl<T> Deref for Ref<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.0
    }
}

impl<'a, T: Object> Ref<'a, T> {
    /// The object, for the rest of the call.
    pub fn get(self) -> &'a T {
        self.0
    }

    /// A reference that outlives the call, and the handle too.
    pub fn share(self) -> Arc<T> {
        let pointer = std::ptr::with_exposed_provenance(std::ptr::from_ref(self.0).addr());
        // SAFETY: every handle points into a live `Arc`.
        unsafe { Arc::increment_strong_count(pointer) };
        // SAFETY: this takes the count that was just added.
        unsafe { Arc::from_raw(pointer) }
    }
}

impl<'a, H: Handle + Copy> In<'a, H> {
    /// The object behind this handle, unless it is null.
    pub fn optional<T: Object<Handle = H>>(self) -> Option<Ref<'a, T>> {
        // SAFETY: the contract covers the application's handles.
        unsafe { address::<T>(*self).as_ref() }.map(Ref)
    }

    /// The object behind this handle.
    pub fn object<T: Object<Handle = H>>(self) -> Result<Ref<'a, T>> {
        self.optional().ok_or(NULL_HANDLE)
    }
}

impl<T: Object> Argument for Option<&T> {
    type Raw = T::Handle;

    unsafe fn from_raw(raw: T::Handle) -> Result<Self> {
        // SAFETY: the contract.
        Ok(unsafe { address::<T>(raw).as_ref() })
    }
}

impl<T: Object> Argument for &T {
    type Raw = T::Handle;

    unsafe fn from_raw(raw: T::Handle) -> Result<Self> {
        // SAFETY: the contract.
        unsafe { address::<T>(raw).as_ref() }.ok_or(NULL_HANDLE)
    }

    unsafe fn note_failure(raw: T::Handle, code: ash::vk::Result) {
        // SAFETY: the contract.
        if let Ok(object) = unsafe { Self::from_raw(raw) } {
            object.note_failure(code);
        }
    }
}

impl<T: Object> Argument for Ref<'_, T> {
    type Raw = T::Handle;

    unsafe fn from_raw(raw: T::Handle) -> Result<Self> {
        // SAFETY: the contract.
        unsafe { <&T>::from_raw(raw) }.map(Ref)
    }
}

impl<T: Object> Argument for Option<Ref<'_, T>> {
    type Raw = T::Handle;

    unsafe fn from_raw(raw: T::Handle) -> Result<Self> {
        // SAFETY: the contract.
        unsafe { Option::<&T>::from_raw(raw) }.map(|object| object.map(Ref))
    }
}

/// The application's reference to an object, given back to be destroyed. It may be null.
pub struct Owned<T>(pub Option<Arc<T>>);

impl<T: Object> Argument for Owned<T> {
    type Raw = T::Handle;

    unsafe fn from_raw(raw: T::Handle) -> Result<Self> {
        // SAFETY: the handle came from `publish`, and the contract lets it be destroyed only once.
        Ok(Self(
            (!raw.is_null()).then(|| unsafe { Arc::from_raw(address(raw)) }),
        ))
    }
}
