//! The `russet` command, run as its users run it.

mod machine_code;
