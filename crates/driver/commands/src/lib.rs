//! Builds M4 and A18 Pro control streams from draws and dispatches.
