//! A group. Every call lets go of the interpreter while it waits, and still answers signals.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ptr::NonNull;

use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use russet_rdma::{Config, ElementType, Message, Reduction, View, ViewMut};

use crate::exception;

thread_local! {
    /// What a signal handler raised during this thread's call.
    static RAISED: RefCell<Option<PyErr>> = const { RefCell::new(None) };
}

/// The address, length and element type of memory that the package holds during a call.
#[derive(FromPyObject)]
struct Span(usize, usize, String);

impl Span {
    fn parts(&self) -> PyResult<(ElementType, *mut u8)> {
        let element = ElementType::ALL
            .iter()
            .find(|element| element.name() == self.2);
        let element = element
            .ok_or_else(|| PyTypeError::new_err(format!("collectives cannot carry {}", self.2)))?;
        Ok((
            *element,
            NonNull::new(self.0 as *mut u8)
                .unwrap_or(NonNull::dangling())
                .as_ptr(),
        ))
    }

    fn view(&self) -> PyResult<View<'_>> {
        let (element, start) = self.parts()?;
        // SAFETY: the package keeps the memory alive until the call returns.
        View::new(element, unsafe {
            std::slice::from_raw_parts(start, self.1)
        })
        .map_err(exception)
    }

    fn view_mut(&mut self) -> PyResult<ViewMut<'_>> {
        let (element, start) = self.parts()?;
        // SAFETY: as above; it has also checked that the memory is writable and overlaps no input.
        ViewMut::new(element, unsafe {
            std::slice::from_raw_parts_mut(start, self.1)
        })
        .map_err(exception)
    }
}

fn reduction(name: &str) -> PyResult<Reduction> {
    let reduction = Reduction::ALL
        .into_iter()
        .find(|reduction| reduction.name() == name);
    reduction.ok_or_else(|| {
        PyValueError::new_err(format!(
            "\"{name}\" is no reduction; use sum, product, min or max"
        ))
    })
}

fn wait<T: Send>(
    python: Python,
    call: impl FnOnce() -> russet_rdma::Result<T> + Send,
) -> PyResult<T> {
    python
        .detach(call)
        .map_err(|error| RAISED.take().unwrap_or_else(|| exception(error)))
}

#[pyclass(frozen, module = "russet._native")]
pub struct Group(russet_rdma::Group);

#[pymethods]
impl Group {
    #[new]
    fn new(
        python: Python,
        variables: HashMap<String, String>,
        listening: Py<PyAny>,
    ) -> PyResult<Self> {
        let config =
            Config::from_variables(&|name| variables.get(name).cloned()).map_err(exception)?;
        let announce = |address: std::net::SocketAddr| {
            RAISED.set(Python::attach(|python| {
                listening.call1(python, (address.port(),)).err()
            }))
        };
        let group = wait(python, || {
            russet_rdma::Group::join_announcing(&config, announce)
        })?;
        group.set_interrupt(|| {
            RAISED.set(Python::try_attach(|python| python.check_signals().err()).flatten());
            RAISED.with_borrow(Option::is_some)
        });
        Ok(Self(group))
    }

    #[getter]
    fn rank(&self) -> usize {
        self.0.rank()
    }

    #[getter]
    fn size(&self) -> usize {
        self.0.size()
    }

    fn traffic(&self, python: Python) -> (u64, u64, u64) {
        let traffic = python.detach(|| self.0.traffic());
        (
            traffic.sent_bytes,
            traffic.received_bytes,
            traffic.staged_bytes,
        )
    }

    fn subgroup(&self, ranks: Vec<usize>) -> PyResult<Self> {
        self.0.subgroup(&ranks).map(Self).map_err(exception)
    }

    fn exchange(
        &self,
        python: Python,
        sends: Vec<(Span, usize, u64)>,
        mut receives: Vec<(Span, usize, u64)>,
    ) -> PyResult<()> {
        let sends = sends.iter().map(|(span, peer, tag)| {
            Ok(Message {
                peer: *peer,
                tag: *tag,
                data: span.view()?,
            })
        });
        let receives = receives.iter_mut().map(|(span, peer, tag)| {
            Ok(Message {
                peer: *peer,
                tag: *tag,
                data: span.view_mut()?,
            })
        });
        let (sends, mut receives) = (
            sends.collect::<PyResult<Vec<_>>>()?,
            receives.collect::<PyResult<Vec<_>>>()?,
        );
        wait(python, || self.0.exchange(&sends, &mut receives))
    }

    fn broadcast(&self, python: Python, mut data: Span, root: usize) -> PyResult<()> {
        let data = data.view_mut()?;
        wait(python, || self.0.broadcast(data, root))
    }

    fn all_gather(&self, python: Python, mut data: Span) -> PyResult<()> {
        let data = data.view_mut()?;
        wait(python, || self.0.all_gather(data))
    }

    fn reduce_scatter(
        &self,
        python: Python,
        input: Span,
        mut output: Span,
        operation: &str,
    ) -> PyResult<()> {
        let (input, output, reduction) = (input.view()?, output.view_mut()?, reduction(operation)?);
        wait(python, || self.0.reduce_scatter(input, output, reduction))
    }

    fn all_reduce(&self, python: Python, mut data: Span, operation: &str) -> PyResult<()> {
        let (data, reduction) = (data.view_mut()?, reduction(operation)?);
        wait(python, || self.0.all_reduce(data, reduction))
    }

    fn barrier(&self, python: Python) -> PyResult<()> {
        wait(python, || self.0.barrier())
    }
}
