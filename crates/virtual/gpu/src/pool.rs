//! Spreads numbered pieces of work over the calling thread and a private pool.

use std::ops::{Deref, DerefMut};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::fault::Fault;

/// Hands out each piece once, in rising order.
pub struct Tickets {
    next: AtomicUsize,
    count: usize,
}

impl Tickets {
    pub fn take(&self) -> Option<usize> {
        Some(self.next.fetch_add(1, Ordering::Relaxed)).filter(|&ticket| ticket < self.count)
    }
}

pub struct Pool {
    threads: usize,
    /// With the process that started them: threads do not survive `fork`.
    helpers: Mutex<Option<(u32, Arc<rayon::ThreadPool>)>>,
}

/// Nothing that the GPU locks is left half changed by a panic.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Pool {
    /// Zero threads means one for each core. None starts before it is needed.
    pub fn new(threads: usize) -> Self {
        let cores = || std::thread::available_parallelism().map_or(1, usize::from);
        Self {
            threads: if threads == 0 { cores() } else { threads },
            helpers: Mutex::new(None),
        }
    }

    pub fn threads(&self) -> usize {
        self.threads
    }

    /// Runs `body` on at most `useful_threads` threads, which share `count` tickets. A fault
    /// withdraws the tickets that are left.
    pub fn run(
        &self,
        count: usize,
        useful_threads: usize,
        body: &(dyn Fn(&Tickets) -> Result<(), Fault> + Sync),
    ) -> Result<(), Fault> {
        let tickets = Tickets {
            next: AtomicUsize::new(0),
            count,
        };
        let helper_count = self
            .threads
            .min(useful_threads)
            .min(count)
            .saturating_sub(1);
        let Some(helpers) = (helper_count > 0).then(|| self.helpers()).flatten() else {
            return body(&tickets);
        };
        let first_fault = Mutex::new(None);
        let work = || {
            if let Err(fault) = body(&tickets) {
                tickets.next.store(count, Ordering::Relaxed);
                lock(&first_fault).get_or_insert(fault);
            }
        };
        helpers.in_place_scope(|scope| {
            (0..helper_count).for_each(|_| scope.spawn(|_| work()));
            work();
        });
        lock(&first_fault).take().map_or(Ok(()), Err)
    }

    /// If threads cannot be started, the caller does all the work.
    fn helpers(&self) -> Option<Arc<rayon::ThreadPool>> {
        let mut helpers = lock(&self.helpers);
        if helpers
            .as_ref()
            .is_none_or(|(process, _)| *process != std::process::id())
        {
            // Dropping a parent's pool would signal threads that this process lacks.
            std::mem::forget(helpers.take());
            let builder = rayon::ThreadPoolBuilder::new().num_threads(self.threads - 1);
            let pool = builder
                .thread_name(|index| format!("russet-gpu-{index}"))
                .build()
                .ok()?;
            *helpers = Some((std::process::id(), Arc::new(pool)));
        }
        helpers.as_ref().map(|(_, pool)| pool.clone())
    }
}

/// Keeps values that are costly to make, for whichever thread needs one next.
pub struct Spares<T>(Mutex<Vec<T>>);

impl<T> Default for Spares<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T: Default> Spares<T> {
    const MOST_KEPT: usize = 512;

    pub fn take(&self) -> T {
        let spare = lock(&self.0).pop();
        spare.unwrap_or_default()
    }

    pub fn give_back(&self, value: T) {
        let mut spares = lock(&self.0);
        if spares.len() < Self::MOST_KEPT {
            spares.push(value);
        }
    }

    pub fn lend(&self) -> Lent<'_, T> {
        Lent {
            value: Some(self.take()),
            owner: self,
        }
    }
}

/// Goes back to its [`Spares`] when dropped.
pub struct Lent<'a, T: Default> {
    /// Present until the drop.
    value: Option<T>,
    owner: &'a Spares<T>,
}

impl<T: Default> Deref for Lent<'_, T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        self.value.as_ref().expect("only the drop takes the value")
    }
}

impl<T: Default> DerefMut for Lent<'_, T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut T {
        self.value.as_mut().expect("only the drop takes the value")
    }
}

impl<T: Default> Drop for Lent<'_, T> {
    fn drop(&mut self) {
        self.value
            .take()
            .into_iter()
            .for_each(|value| self.owner.give_back(value));
    }
}
