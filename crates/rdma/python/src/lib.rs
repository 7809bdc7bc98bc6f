//! `russet._native`: a thin layer under the typed Python package, which is its only caller.

mod buffer;
mod group;

use pyo3::exceptions::{PyRuntimeError, PyValueError};
use pyo3::prelude::*;
// Linked for its exports: this one file is also the simulated verbs library.
use russet_simulated_apple as _;

pyo3::create_exception!(
    russet,
    Error,
    PyRuntimeError,
    "A link or a peer failed. `rank` is the rank at fault, or None."
);

fn exception(error: russet_rdma::Error) -> PyErr {
    if let russet_rdma::Error::Invalid(message) = error {
        return PyValueError::new_err(message);
    }
    let exception = Error::new_err(error.to_string());
    Python::attach(|python| exception.value(python).setattr("rank", error.rank()))
        .err()
        .unwrap_or(exception)
}

#[pymodule(name = "_native")]
fn native(module: &Bound<PyModule>) -> PyResult<()> {
    module.add("Error", module.py().get_type::<Error>())?;
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_class::<buffer::Memory>()?;
    module.add_class::<buffer::Registration>()?;
    module.add_class::<group::Group>()
}
