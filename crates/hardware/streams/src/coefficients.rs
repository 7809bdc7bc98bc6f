//! Coefficient bindings: which plane equation each coefficient register of a fragment shader holds.

use bitfield_struct::bitfield;

use crate::field::field_enum;

field_enum! {
    ShadeModel {
        FlatVertex0 = 0,
        FlatVertex2 = 2,
        Linear = 3,
        FlatVertex1 = 6,
        /// The plane of the value divided by W.
        Perspective = 7,
    }
}

field_enum! {
    Source {
        Varying = 0,
        FragmentZ = 1,
        PointCoordinate = 2,
        PrimitiveId = 3,
        Barycentric = 5,
    }
}

/// Precedes the bindings.
#[bitfield(u32)]
pub struct Header {
    /// Slots from this one on hold pairs of 16-bit values.
    pub slots_32: u8,
    pub registers: u8,
    pub unknown_16: u16,
}

/// Binds consecutive slots to consecutive registers. Slot 0 is 1/W; the fragment's depth takes the
/// next if [`crate::ppp::OutputSelect`] asks for it; the varyings follow.
#[bitfield(u32)]
pub struct Binding {
    #[bits(2)]
    pub components_minus_1: u8,
    #[bits(3)]
    pub shade_model: ShadeModel,
    #[bits(3)]
    pub source: Source,
    pub first_slot: u8,
    pub first_register: u8,
    pub unknown_24: u8,
}
