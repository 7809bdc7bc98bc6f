//! The node as a client sees it, through the C library's calls.

use russet_preload as _;

mod bad_arguments;
mod client;
mod processes;
mod work;
