//! Wraps an entry point in a C function. No panic passes it.

use std::panic::{AssertUnwindSafe, catch_unwind};

use ash::vk;

use super::Argument;
use crate::error::{Error, Result};

/// A C function of any signature, as `vkGetInstanceProcAddr` returns it.
pub type Erased = unsafe extern "system" fn();

/// A C return type.
pub trait Return {
    /// What a call that failed with `code` returns.
    fn failure(code: vk::Result) -> Self;
}

impl Return for vk::Result {
    fn failure(code: vk::Result) -> Self {
        code
    }
}

/// What an entry point returns, when C expects a `Raw`.
pub trait Outcome<Raw> {
    fn into_raw(self) -> Result<Raw>;
}

impl Outcome<vk::Result> for Result<()> {
    fn into_raw(self) -> Result<vk::Result> {
        self.map(|()| vk::Result::SUCCESS)
    }
}

impl Outcome<vk::Result> for () {
    fn into_raw(self) -> Result<vk::Result> {
        Ok(vk::Result::SUCCESS)
    }
}

impl Outcome<()> for Result<vk::Result> {
    fn into_raw(self) -> Result {
        self.map(drop)
    }
}

impl<Raw> Outcome<Raw> for Result<Raw> {
    fn into_raw(self) -> Result<Raw> {
        self
    }
}

macro_rules! plain_returns {
    ($($type:ty = $failure:expr),*) => {$(
        impl Return for $type {
            fn failure(_: vk::Result) -> Self {
                $failure
            }
        }

        impl Outcome<$type> for $type {
            fn into_raw(self) -> Result<$type> {
                Ok(self)
            }
        }
    )*};
}

plain_returns!(() = (), u32 = 0, u64 = 0, Option<Erased> = None);

/// A function that can be an entry point.
pub trait Entry<Arguments, Raw> {
    /// Its signature in C.
    type Pointer;

    fn erase(self) -> Erased;
}

/// The C function for `function`. Passing `None` of Khronos's pointer type checks the signature.
pub fn wrap<F: Entry<Arguments, Raw>, Arguments, Raw>(
    function: F,
    _: Option<F::Pointer>,
) -> Erased {
    function.erase()
}

/// Runs the entry point called `name`, and reports its failure or panic.
fn guard<Raw>(name: &str, body: &mut dyn FnMut() -> Result<Raw>) -> ash::prelude::VkResult<Raw> {
    catch_unwind(AssertUnwindSafe(body))
        .unwrap_or(Err(Error::Panic))
        .map_err(|error| {
            let path = name.split('<').next().unwrap_or(name);
            error.report(path.rsplit("::").next().unwrap_or(path))
        })
}

macro_rules! entries {
    () => {};
    ($First:ident $first:ident $($Type:ident $value:ident)*) => {
        entries!(@arity [$First $first] $First $first $($Type $value)*);
        entries!($($Type $value)*);
    };
    (@arity [$First:ident $first:ident] $($Type:ident $value:ident)*) => {
        impl<Function, Output, Raw, $($Type),*> Entry<($($Type,)*), Raw> for Function
        where
            Function: Fn($($Type),*) -> Output + Copy,
            Output: Outcome<Raw>,
            Raw: Return,
            $($Type: Argument<Raw: Copy>,)*
        {
            type Pointer = unsafe extern "system" fn($($Type::Raw),*) -> Raw;

            fn erase(self) -> Erased {
                unsafe extern "system" fn call<Function, Output, Raw, $($Type),*>($($value: $Type::Raw),*) -> Raw
                where
                    Function: Fn($($Type),*) -> Output + Copy,
                    Output: Outcome<Raw>,
                    Raw: Return,
                    $($Type: Argument<Raw: Copy>,)*
                {
                    const { assert!(size_of::<Function>() == 0) };
                    // SAFETY: a function item has no data, and `erase` was given one of this type.
                    let function: Function = unsafe { std::mem::zeroed() };
                    guard(std::any::type_name::<Function>(), &mut || {
                        // SAFETY: the application calls under the contract, and this runs once.
                        let ($($value,)*) = unsafe { ($($Type::from_raw($value)?,)*) };
                        function($($value),*).into_raw()
                    })
                    .unwrap_or_else(|code| {
                        if size_of::<Raw>() == 0 {
                            // SAFETY: the contract still holds.
                            unsafe { $First::note_failure($first, code) };
                        }
                        Raw::failure(code)
                    })
                }
                let pointer: Self::Pointer = call::<Function, Output, Raw, $($Type),*>;
                // SAFETY: callers cast the pointer back to the signature that its name stands for.
                unsafe { std::mem::transmute::<Self::Pointer, Erased>(pointer) }
            }
        }
    };
}

entries!(A a B b C c D d E e F f G g H h I i J j K k);
