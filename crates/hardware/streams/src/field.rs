//! The declaration of enumerated fields, shared by all word layouts.

/// Declares an enumerated field whose unassigned values survive as `Reserved`.
macro_rules! field_enum {
    ($(#[$doc:meta])* $name:ident { $($(#[$variant_doc:meta])* $variant:ident = $value:literal,)+ }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $name {
            $($(#[$variant_doc])* $variant,)+
            /// A value that no source explains.
            Reserved(u8),
        }

        impl $name {
            pub const fn from_bits(bits: u8) -> Self {
                match bits {
                    $($value => Self::$variant,)+
                    other => Self::Reserved(other),
                }
            }

            pub const fn into_bits(self) -> u8 {
                match self {
                    $(Self::$variant => $value,)+
                    Self::Reserved(other) => other,
                }
            }
        }
    };
}
pub(crate) use field_enum;
