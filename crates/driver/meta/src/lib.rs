//! Copies, blits, clears and resolves, done on the GPU.
