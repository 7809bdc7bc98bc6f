//! Control stream words and launch records of Apple GPUs.
