//! Compiles shaders together with the pipeline state that Apple GPUs leave to them.
