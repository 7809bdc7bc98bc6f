//! Lifts M4 and A18 Pro machine code to the lane IR.
