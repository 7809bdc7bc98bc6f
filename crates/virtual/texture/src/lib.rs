//! The texture unit and pixel back end of the virtual GPU.
//!
//! A [`TextureUnit`] serves a SIMD group's texture reads, image stores and block stores; a
//! [`DepthStencilBuffer`] moves tiles of depth and stencil.
//!
//! Invariants: no descriptor or coordinate reaches memory outside the GPU's address space, and
//! results do not depend on the host or on [`Options::portable`].

mod blocks;
mod descriptors;
mod image;
mod pixels;
mod read;
mod unit;
mod write;

pub use descriptors::{Bindings, Table, locate};
pub use pixels::Pixels;
pub use read::Recipe;
pub use unit::{Options, TextureUnit};
pub use write::{
    DepthStencilBuffer, DepthStencilLayout, Plane, TILE_EDGE_PX, TILE_PIXELS, Tile, TilePlace,
};
