//! Engines that run the lane IR: reference, SIMD interpreter and JIT.
