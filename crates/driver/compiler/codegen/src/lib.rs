//! Turns the compiler's IR into M4 and A18 Pro machine code.
