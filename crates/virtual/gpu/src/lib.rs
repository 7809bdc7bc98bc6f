//! The virtual GPU: stream decoders, tiler, rasteriser and tile memory.
