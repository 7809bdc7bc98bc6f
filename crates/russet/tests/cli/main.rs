//! The `russet` command, run as its users run it.

mod compile;
mod help;
mod machine_code;
mod run;
