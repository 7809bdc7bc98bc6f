//! The `russet` command, run as its users run it.

mod compile;
mod machine_code;
mod run;
