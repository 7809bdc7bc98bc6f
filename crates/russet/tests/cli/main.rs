//! The `russet` command, run as its users run it.

mod captures;
mod compile;
mod dump;
mod help;
mod machine_code;
mod run;
mod selftest;
