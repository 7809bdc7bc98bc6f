//! Reads SPIR-V into the compiler's IR.
