//! Instruction tables of Apple GPUs, with decoder, encoder and assembly text.
