//! Records transfers, runs them on the virtual M4, and checks the memory that they leave.

mod copies;
mod draws;
mod gpu;

use russet_preload as _;
