//! The preload library that gives a process the virtual render node.
