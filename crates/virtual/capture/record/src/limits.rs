//! The most that a capture may hold. A reader refuses more before it allocates it.

use crate::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limit {
    pub most: u64,
    pub of: &'static str,
}

macro_rules! limits {
    ($($name:ident = $most:expr, $of:literal;)*) => {
        $(pub const $name: Limit = Limit { most: $most, of: $of };)*
    };
}

limits! {
    RECORD_BYTES   = 64 << 20, "bytes in one record";
    RECORDS        = 1 << 22,  "records";
    STORED_PAGES   = 1 << 22,  "different pages";
    PROCESSES      = 1 << 16,  "processes";
    TEXT_BYTES     = 4096,     "bytes in one text";
    ARGUMENTS      = 256,      "arguments of the program";
    COMMANDS       = 64,       "commands in one submission";
    BUS_EVENTS     = 1 << 20,  "firmware events in one submission";
    RESULTS        = 1 << 20,  "written pages in one submission";
    BUFFER_BYTES   = 1 << 36,  "bytes in one buffer";
    LIVE_BUFFERS   = 1 << 16,  "buffers at one time";
    LIVE_BINDINGS  = 1 << 18,  "bindings at one time";
    LIVE_PAGES     = 1 << 19,  "pages (8 GiB) of data at one time";
    FIRMWARE_BYTES = 1 << 32,  "bytes of firmware memory";
}

impl Limit {
    pub fn check(self, found: impl TryInto<u64>) -> Result<()> {
        match found.try_into() {
            Ok(found) if found <= self.most => Ok(()),
            _ => Err(Error::Oversized(self)),
        }
    }
}
