//! A fence: pending at first, then signalled for good, with or without an error.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::sync::{Arc, Mutex, OnceLock};

use crate::per_process::lock;

pub type Status = crate::Result<()>;

/// A status as it crosses to another process: zero, or an errno.
pub fn encode_status(status: Status) -> i32 {
    status.map_or_else(crate::Errno::raw_os_error, |()| 0)
}

pub fn decode_status(code: i32) -> Status {
    match code {
        0 => Ok(()),
        1..4096 => Err(crate::Errno::from_raw_os_error(code)),
        _ => Err(crate::Errno::IO),
    }
}

type Callback = Box<dyn FnOnce(Status) + Send>;

#[derive(Clone, Default)]
pub struct Fence(Arc<State>);

#[derive(Default)]
struct State {
    status: OnceLock<Status>,
    callbacks: Mutex<Vec<Callback>>,
}

thread_local! {
    /// Callbacks that signal further fences queue here, so a long chain needs no deep stack.
    static DUE: RefCell<Option<VecDeque<(Callback, Status)>>> = const { RefCell::new(None) };
}

impl Fence {
    pub fn signalled(status: Status) -> Self {
        Self(Arc::new(State {
            status: status.into(),
            callbacks: Mutex::default(),
        }))
    }

    /// `None` while the fence is pending.
    pub fn status(&self) -> Option<Status> {
        self.0.status.get().copied()
    }

    pub fn is_pending(&self) -> bool {
        self.status().is_none()
    }

    pub fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    pub fn signal(&self, status: Status) {
        if self.0.status.set(status).is_err() {
            return;
        }
        let callbacks = std::mem::take(&mut *lock(&self.0.callbacks));
        let outermost = DUE.with_borrow_mut(|due| {
            let outermost = due.is_none();
            due.get_or_insert_default()
                .extend(callbacks.into_iter().map(|callback| (callback, status)));
            outermost
        });
        if outermost {
            while let Some((callback, status)) =
                DUE.with_borrow_mut(|due| due.as_mut()?.pop_front())
            {
                callback(status);
            }
            DUE.set(None);
            super::announce();
        }
    }

    /// Calls `callback` once the fence has signalled, which may be at once.
    pub fn then(&self, callback: impl FnOnce(Status) + Send + 'static) {
        let mut callbacks = lock(&self.0.callbacks);
        match self.status() {
            Some(status) => {
                drop(callbacks);
                callback(status);
            }
            None => callbacks.push(Box::new(callback)),
        }
    }

    /// A fence that signals when both have, with the first error of either.
    pub fn and(self, other: Self) -> Self {
        if self.status() == Some(Ok(())) || self.is(&other) {
            return other;
        }
        if other.status() == Some(Ok(())) {
            return self;
        }
        let both = Self::default();
        let result = both.clone();
        self.then(move |first| other.then(move |second| both.signal(first.and(second))));
        result
    }

    pub fn wait(&self) {
        super::wait_until(i64::MAX, false, || self.status());
    }
}
