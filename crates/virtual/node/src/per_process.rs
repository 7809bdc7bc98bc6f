//! State that a child of `fork` must not inherit: its threads are gone and its locks may be held.

use std::ptr;
use std::sync::atomic::{AtomicPtr, AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, Once, PoisonError};

/// How many forks lie between the first process and this one.
static FORKS: AtomicU64 = AtomicU64::new(0);

extern "C" fn count_fork() {
    FORKS.fetch_add(1, Ordering::Relaxed);
}

/// A static that is made on first use, and made again after a fork. Old values are leaked.
pub struct PerProcess<T>(AtomicPtr<(u64, T)>);

impl<T: Default + Sync> PerProcess<T> {
    pub const fn new() -> Self {
        Self(AtomicPtr::new(ptr::null_mut()))
    }

    pub fn get(&'static self) -> &'static T {
        static WATCH_FORKS: Once = Once::new();
        // SAFETY: the handler only increments an atomic.
        WATCH_FORKS.call_once(|| _ = unsafe { libc::pthread_atfork(None, None, Some(count_fork)) });
        let forks = FORKS.load(Ordering::Relaxed);
        loop {
            let current = self.0.load(Ordering::Acquire);
            // SAFETY: a pointer that is not null comes from a leaked box.
            match unsafe { current.as_ref() } {
                Some((made_at, value)) if *made_at == forks => return value,
                _ => {
                    let fresh = Box::into_raw(Box::new((forks, T::default())));
                    _ = self.0.compare_exchange(
                        current,
                        fresh,
                        Ordering::AcqRel,
                        Ordering::Acquire,
                    );
                }
            }
        }
    }
}

/// Locks a mutex. A panic has already been reported as an error, so poisoning adds nothing.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
