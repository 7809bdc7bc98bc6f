//! Enumerations whose variants have a code and a name in assembly text.

/// An enumeration declared with [`named!`](crate::named).
pub trait Named: Copy + Into<i64> + 'static {
    /// Every variant, in declaration order.
    const ALL: &'static [Self];
    /// The name and code of every variant, in the same order.
    const NAMES: &'static [(&'static str, i64)];

    /// The variant with this code.
    fn from_code(code: i64) -> Option<Self> {
        let is_match = |variant: &&Self| (**variant).into() == code;
        let dense = Self::ALL.get(code as usize).filter(is_match);
        dense.or_else(|| Self::ALL.iter().find(is_match)).copied()
    }

    /// The name in assembly text.
    fn name(self) -> &'static str {
        name_of(Self::NAMES, self.into()).unwrap_or_default()
    }
}

pub(crate) fn name_of(names: &[(&'static str, i64)], code: i64) -> Option<&'static str> {
    names
        .iter()
        .find(|entry| entry.1 == code)
        .map(|entry| entry.0)
}

pub(crate) fn code_of(names: &[(&str, i64)], name: &str) -> Option<i64> {
    names
        .iter()
        .find(|entry| entry.0 == name)
        .map(|entry| entry.1)
}

/// How a field's value is written in assembly text.
#[derive(Clone, Copy, Debug)]
pub enum Style {
    Decimal,
    Hex,
    /// By name, and always shown.
    Names(&'static [(&'static str, i64)]),
    /// A set of members numbered from one, such as `1+6` for bits 0 and 5.
    Set,
    /// Bytes from the start of this instruction; a label may stand for it.
    Relative,
}

/// Declares an enumeration that implements [`Named`]: `Variant "name"` or `Variant "name" = code`.
#[macro_export]
macro_rules! named {
    ($(#[$meta:meta])* $vis:vis enum $name:ident {
        $($(#[$doc:meta])* $variant:ident $text:literal $(= $code:literal)?,)*
    }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        $vis enum $name { $($(#[$doc])* $variant $(= $code)?,)* }

        impl From<$name> for i64 {
            fn from(variant: $name) -> i64 { variant as i64 }
        }

        impl $crate::Named for $name {
            const ALL: &'static [Self] = &[$(Self::$variant),*];
            const NAMES: &'static [(&'static str, i64)] = &[$(($text, Self::$variant as i64)),*];
        }
    };
}
