//! The user client over IOKit. It is type-checked for macOS, and has never run.

use std::ffi::{CStr, c_char, c_void};
use std::ptr::{null, null_mut};
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::Duration;

use super::{IoError, Selector, UserClient};
use crate::host::PciAddress;
use crate::{Error, Result};

type Port = u32;
type Object = *mut c_void;

const MAIN_PORT: Port = 0;
const UTF8: u32 = 0x0800_0100;

#[link(name = "IOKit", kind = "framework")]
unsafe extern "C" {
    fn IOServiceMatching(name: *const c_char) -> Object;
    fn IOServiceGetMatchingServices(main: Port, matching: Object, iterator: *mut Port) -> u32;
    safe fn IOIteratorNext(iterator: Port) -> Port;
    safe fn IOObjectRelease(object: Port) -> u32;
    fn IORegistryEntryCreateCFProperty(
        entry: Port,
        key: Object,
        allocator: Object,
        options: u32,
    ) -> Object;
    fn IOServiceOpen(service: Port, task: Port, kind: u32, connection: *mut Port) -> u32;
    safe fn IOServiceClose(connection: Port) -> u32;
    fn IOConnectCallScalarMethod(
        connection: Port,
        selector: u32,
        inputs: *const u64,
        input_count: u32,
        outputs: *mut u64,
        output_count: *mut u32,
    ) -> u32;
    fn IOConnectCallAsyncScalarMethod(
        connection: Port,
        selector: u32,
        wake: Port,
        reference: *mut u64,
        reference_count: u32,
        inputs: *const u64,
        input_count: u32,
        outputs: *mut u64,
        output_count: *mut u32,
    ) -> u32;
    safe fn IONotificationPortCreate(main: Port) -> Object;
    fn IONotificationPortSetDispatchQueue(port: Object, queue: Object);
    fn IONotificationPortGetMachPort(port: Object) -> Port;
    fn IONotificationPortDestroy(port: Object);
}

#[link(name = "CoreFoundation", kind = "framework")]
unsafe extern "C" {
    fn CFStringCreateWithCString(allocator: Object, text: *const c_char, encoding: u32) -> Object;
    fn CFEqual(one: Object, other: Object) -> u8;
    fn CFRelease(object: Object);
}

unsafe extern "C" {
    safe static mach_task_self_: Port;
    safe fn dispatch_get_global_queue(priority: isize, flags: usize) -> Object;
}

const DISPATCH_PRIORITY_HIGH: isize = 2;

/// A Core Foundation object that we hold a reference to. Never null.
struct Retained(Object);

impl Retained {
    fn new(object: Object) -> Option<Self> {
        (!object.is_null()).then(|| Self(object))
    }

    fn string(text: &CStr) -> Option<Self> {
        // SAFETY: the text ends in a NUL.
        Self::new(unsafe { CFStringCreateWithCString(null_mut(), text.as_ptr(), UTF8) })
    }
}

impl Drop for Retained {
    fn drop(&mut self) {
        // SAFETY: this gives up our own reference.
        unsafe { CFRelease(self.0) };
    }
}

fn check(code: u32) -> std::result::Result<(), IoError> {
    if code == 0 {
        Ok(())
    } else {
        Err(IoError(code))
    }
}

#[derive(Default)]
struct WakeUp {
    has_come: Mutex<bool>,
    changed: Condvar,
}

extern "C" fn wake_up(wake: &WakeUp, _result: u32) {
    *wake.has_come.lock().unwrap_or_else(PoisonError::into_inner) = true;
    wake.changed.notify_one();
}

pub struct Connection {
    port: Port,
    /// The address of an `IONotificationPort`.
    notifications: usize,
    /// Never freed, since a callback may still be on its way when the connection closes.
    wake: &'static WakeUp,
}

impl Connection {
    pub fn find(address: PciAddress) -> Result<Self> {
        let mut iterator = 0;
        // SAFETY: the name ends in a NUL.
        let matching = unsafe { IOServiceMatching(c"IOUserService".as_ptr()) };
        // SAFETY: the call consumes the dictionary and writes one port.
        check(unsafe { IOServiceGetMatchingServices(MAIN_PORT, matching, &raw mut iterator) })
            .map_err(|IoError(code)| {
                Error::Host(format!("IOKit cannot list its services: {code:#x}"))
            })?;
        let mut found = Vec::new();
        while let service @ 1.. = IOIteratorNext(iterator) {
            found.extend(Self::open(service).filter(|connection| connection.serves(address)));
            IOObjectRelease(service);
        }
        IOObjectRelease(iterator);
        match (found.pop(), found.is_empty()) {
            (Some(connection), true) => Ok(connection),
            (Some(_), false) => Err(Error::Host(format!(
                "cards on several ports have the address {address}; unplug all but one"
            ))),
            (None, _) => Err(Error::Host(format!(
                "no VFIOUserPCIDriver extension is bound to {address}"
            ))),
        }
    }

    fn open(service: Port) -> Option<Self> {
        let (key, wanted) = (
            Retained::string(c"IOUserClass")?,
            Retained::string(c"VFIOUserPCIDriver")?,
        );
        // SAFETY: the key is a live string.
        let class = Retained::new(unsafe {
            IORegistryEntryCreateCFProperty(service, key.0, null_mut(), 0)
        })?;
        // SAFETY: both objects are live.
        if unsafe { CFEqual(class.0, wanted.0) } == 0 {
            return None;
        }
        let mut port = 0;
        // SAFETY: the call writes one port.
        check(unsafe { IOServiceOpen(service, mach_task_self_, 0, &raw mut port) }).ok()?;
        let notifications = IONotificationPortCreate(MAIN_PORT);
        if notifications.is_null() {
            IOServiceClose(port);
            return None;
        }
        // SAFETY: the port is live, and a global queue lasts for ever.
        unsafe {
            IONotificationPortSetDispatchQueue(
                notifications,
                dispatch_get_global_queue(DISPATCH_PRIORITY_HIGH, 0),
            )
        };
        Some(Self {
            port,
            notifications: notifications as usize,
            wake: Box::leak(Box::default()),
        })
    }

    fn serves(&self, address: PciAddress) -> bool {
        let mut identity = [0; 6];
        self.call(Selector::Identity, &[], &mut identity).is_ok()
            && identity[..3] == [address.bus, address.device, address.function].map(u64::from)
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        IOServiceClose(self.port);
        // SAFETY: `open` made the port, and nothing uses it after this.
        unsafe { IONotificationPortDestroy(self.notifications as Object) };
    }
}

impl UserClient for Connection {
    fn call(
        &self,
        selector: Selector,
        inputs: &[u64],
        outputs: &mut [u64],
    ) -> std::result::Result<(), IoError> {
        let mut count = outputs.len() as u32;
        // SAFETY: each pointer comes with its slice's length.
        check(unsafe {
            IOConnectCallScalarMethod(
                self.port,
                selector as u32,
                inputs.as_ptr(),
                inputs.len() as u32,
                outputs.as_mut_ptr(),
                &raw mut count,
            )
        })
    }

    fn arm(&self) -> std::result::Result<(), IoError> {
        // IOKit's layout: a reserved word, the callback, and its first argument.
        let mut reference = [
            0,
            wake_up as *const () as u64,
            std::ptr::from_ref(self.wake) as u64,
        ];
        // SAFETY: the port lives as long as `self`.
        let wake = unsafe { IONotificationPortGetMachPort(self.notifications as Object) };
        let (selector, count) = (Selector::AwaitInterrupt as u32, reference.len() as u32);
        // SAFETY: the reference comes with its length, and the callback's argument is never freed.
        check(unsafe {
            IOConnectCallAsyncScalarMethod(
                self.port,
                selector,
                wake,
                reference.as_mut_ptr(),
                count,
                null(),
                0,
                null_mut(),
                null_mut(),
            )
        })
    }

    fn wait(&self, timeout: Duration) -> bool {
        let has_come = self
            .wake
            .has_come
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        let woken = self
            .wake
            .changed
            .wait_timeout_while(has_come, timeout, |has_come| !*has_come);
        std::mem::take(&mut *woken.unwrap_or_else(PoisonError::into_inner).0)
    }
}
