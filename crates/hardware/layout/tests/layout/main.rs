//! Checks against descriptors and layouts recorded on hardware, and properties of the tables.

mod properties;
mod recorded;
