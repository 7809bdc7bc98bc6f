//! Pixel formats, image layouts and descriptors of Apple GPUs.
