//! The coprocessor's registers, and the messages that pass through its mailbox.
//!
//! Evidence: what the host sends is recorded; what the firmware sends is from m1n1 and Linux's RTKit.

/// One of the coprocessors that run the firmware. The M4 has only the first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Instance {
    Primary,
    Secondary,
}

impl Instance {
    pub const ALL: [Self; 2] = [Self::Primary, Self::Secondary];
}

/// A block of registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Block {
    Gpu,
    Coprocessor(Instance),
}

/// Offsets in [`Block::Coprocessor`], and their bits. Those from `SEND` on have 64 bits.
pub mod coprocessor {
    pub const CONTROL: u32 = 0x44;
    pub const CONTROL_RUN: u64 = 1 << 4;
    pub const STATUS: u32 = 0x48;
    pub const STATUS_STOPPED: u64 = 1 << 1;
    pub const SEND_STATE: u32 = 0x8110;
    pub const RECEIVE_STATE: u32 = 0x8114;
    pub const STATE_FULL: u64 = 1 << 16;
    pub const STATE_EMPTY: u64 = 1 << 17;
    pub const SEND: u32 = 0x8800;
    /// Writing it sends the message.
    pub const SEND_ENDPOINT: u32 = 0x8808;
    pub const RECEIVE: u32 = 0x8830;
    /// Reading it takes the message.
    pub const RECEIVE_ENDPOINT: u32 = 0x8838;
}

/// Offsets in [`Block::Gpu`].
pub mod gpu {
    /// Bit 0 of each is set before the firmware starts.
    pub const FABRIC_ENABLES: [u32; 2] = [0x100_0104, 0x100_0108];
    /// Set to 6 before the M4's firmware starts, and cleared before the A18 Pro's gets its initdata.
    pub const UNKNOWN_D06030: u32 = 0xd0_6030;
}

pub mod endpoint {
    pub const MANAGEMENT: u8 = 0;
    pub const CRASH_LOG: u8 = 1;
    pub const FIRMWARE: u8 = 0x20;
    pub const DOORBELL: u8 = 0x21;
}

/// The version of RTKit's protocol that both chips speak.
pub const RTKIT_VERSION: u16 = 12;
pub const POWER_ON: u16 = 0x20;
/// The unit of [`Message::CrashBuffer`]'s size.
pub const BUFFER_UNIT_BYTES: usize = 0x1000;
/// The bits of an address that a message has room for.
pub const ADDRESS_BITS: u32 = 44;

/// Declares messages as `Name(endpoint, type, fixed bits) { field: type = first bit, width }`.
macro_rules! messages {
    ($($(#[$doc:meta])* $name:ident($endpoint:ident, $kind:literal, $fixed:literal) {
        $($field:ident: $type:ty = $shift:literal, $width:expr);*
    })*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Message {
            $($(#[$doc])* $name { $($field: $type),* },)*
        }

        impl Message {
            /// The endpoint and the word.
            pub fn encode(self) -> (u8, u64) {
                match self {$(
                    Self::$name { $($field),* } => {
                        let head = $kind << kind_shift(endpoint::$endpoint) | $fixed;
                        (endpoint::$endpoint, head $(| (u64::from($field) & ((1 << $width) - 1)) << $shift)*)
                    }
                )*}
            }

            pub fn decode(endpoint: u8, word: u64) -> Option<Self> {
                match (endpoint, word >> kind_shift(endpoint) & 0xff) {
                    $((endpoint::$endpoint, $kind) => Some(Self::$name {
                        $($field: (word >> $shift & ((1 << $width) - 1)) as $type),*
                    }),)*
                    _ => None,
                }
            }
        }
    };
}

const fn kind_shift(endpoint: u8) -> u32 {
    if endpoint < endpoint::FIRMWARE {
        52
    } else {
        48
    }
}

messages! {
    Hello(MANAGEMENT, 1, 0) { oldest: u16 = 0, 16; newest: u16 = 16, 16 }
    HelloReply(MANAGEMENT, 2, 0) { oldest: u16 = 0, 16; newest: u16 = 16, 16 }
    StartEndpoint(MANAGEMENT, 5, 2) { endpoint: u8 = 32, 8 }
    CoprocessorPower(MANAGEMENT, 7, 0) { state: u16 = 0, 16 }
    /// Which of 32 endpoints exist. The reply sets bit 0 of `present` to ask for the next map.
    EndpointMap(MANAGEMENT, 8, 0) { present: u32 = 0, 32; group: u8 = 32, 3; last: u8 = 51, 1 }
    HostPower(MANAGEMENT, 0xb, 0) { state: u16 = 0, 16 }
    /// Names the buffer of the crash log. A second one from the firmware means that it has crashed.
    CrashBuffer(CRASH_LOG, 1, 0) { address: u64 = 0, ADDRESS_BITS; units: u8 = 44, 8 }
    Initdata(FIRMWARE, 0x81, 0) { address: u64 = 0, ADDRESS_BITS }
    InitdataAccepted(FIRMWARE, 0x09, 0) {}
    /// The rings from the firmware may hold something.
    Events(FIRMWARE, 0x42, 0) {}
    Work(DOORBELL, 0x83, 0) { engine: u8 = 0, 2; priority: u8 = 2, 2 }
    Control(DOORBELL, 0x84, 0x11) {}
    /// Has the firmware read the control record that was staged before the initdata.
    OpenControl(DOORBELL, 0x89, 0) {}
}
