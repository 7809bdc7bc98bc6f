//! The lane-parallel IR that both instruction sets are lifted to.
