//! Lifts M1 machine code to the lane IR.
