//! The shader compiler's SSA IR and its optimisation passes.
