//! The texture unit, driven through descriptors in a GPU address space.

mod agreement;
mod bench;
mod inline;
mod random;
mod reads;
mod writes;
