//! Element types, and reductions over their bytes.
//!
//! The loops have no branches and need no alignment, so the compiler vectorises them. Integers wrap.
//! A NaN in either operand gives a NaN. Half floats are computed in `f32` and rounded to nearest.

#![forbid(unsafe_code)]

use half::slice::HalfFloatSliceExt;
pub use half::{bf16, f16};
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout, Unalign};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reduction {
    Sum,
    Product,
    Min,
    Max,
}

impl Reduction {
    pub const ALL: [Self; 4] = [Self::Sum, Self::Product, Self::Min, Self::Max];

    pub fn name(self) -> &'static str {
        ["sum", "product", "min", "max"][self as usize]
    }
}

/// A number that collectives can carry.
pub trait Element: FromBytes + IntoBytes + Immutable + KnownLayout + Copy {
    const TYPE: ElementType;
}

macro_rules! elements {
    ($($variant:ident $type:ident $name:literal $kernel:ident,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum ElementType { $($variant,)* }

        $(impl Element for $type { const TYPE: ElementType = ElementType::$variant; })*

        impl ElementType {
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            /// The name that NumPy and PyTorch use.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            pub fn size_bytes(self) -> usize {
                match self { $(Self::$variant => size_of::<$type>(),)* }
            }
        }

        /// Combines each element of `total` with the one at its place in `operand`.
        pub fn reduce(element: ElementType, reduction: Reduction, total: &mut [u8], operand: &[u8]) {
            debug_assert_eq!(total.len(), operand.len());
            match element { $(ElementType::$variant => $kernel!($type, reduction, total, operand),)* }
        }
    };
}

macro_rules! integer {
    ($type:ident, $reduction:expr, $total:expr, $operand:expr) => {
        match $reduction {
            Reduction::Sum => combine($total, $operand, $type::wrapping_add),
            Reduction::Product => combine($total, $operand, $type::wrapping_mul),
            Reduction::Min => combine($total, $operand, $type::min),
            Reduction::Max => combine($total, $operand, $type::max),
        }
    };
}

macro_rules! float {
    ($type:ident, $reduction:expr, $total:expr, $operand:expr) => {
        match $reduction {
            Reduction::Sum => combine($total, $operand, |a: $type, b| a + b),
            Reduction::Product => combine($total, $operand, |a: $type, b| a * b),
            Reduction::Min => combine(
                $total,
                $operand,
                |a: $type, b| if (b < a) | b.is_nan() { b } else { a },
            ),
            Reduction::Max => combine(
                $total,
                $operand,
                |a: $type, b| if (b > a) | b.is_nan() { b } else { a },
            ),
        }
    };
}

/// Widens a block at a time, for which `half` uses the processor's conversions.
macro_rules! widened {
    ($type:ident, $reduction:expr, $total:expr, $operand:expr) => {{
        const BLOCK: usize = 512;
        let (mut narrow, mut wide) = ([$type::ZERO; BLOCK], [[0f32; BLOCK]; 2]);
        for (total, operand) in $total.chunks_mut(2 * BLOCK).zip($operand.chunks(2 * BLOCK)) {
            let narrow = &mut narrow[..total.len() / 2];
            let [wide_total, wide_operand] =
                wide.each_mut().map(|block| &mut block[..narrow.len()]);
            for (bytes, wide) in [(&*total, &mut *wide_total), (operand, &mut *wide_operand)] {
                narrow.as_mut_bytes().copy_from_slice(bytes);
                narrow.convert_to_f32_slice(wide);
            }
            reduce(
                ElementType::F32,
                $reduction,
                wide_total.as_mut_bytes(),
                wide_operand.as_bytes(),
            );
            narrow.convert_from_f32_slice(wide_total);
            total.copy_from_slice(narrow.as_bytes());
        }
    }};
}

elements! {
    I8 i8 "int8" integer,
    U8 u8 "uint8" integer,
    I16 i16 "int16" integer,
    U16 u16 "uint16" integer,
    I32 i32 "int32" integer,
    U32 u32 "uint32" integer,
    I64 i64 "int64" integer,
    U64 u64 "uint64" integer,
    F16 f16 "float16" widened,
    Bf16 bf16 "bfloat16" widened,
    F32 f32 "float32" float,
    F64 f64 "float64" float,
}

fn combine<T: Element>(total: &mut [u8], operand: &[u8], operation: impl Fn(T, T) -> T) {
    let totals = <[Unalign<T>]>::mut_from_prefix(total).map_or(&mut [][..], |(whole, _)| whole);
    let operands = <[Unalign<T>]>::ref_from_prefix(operand).map_or(&[][..], |(whole, _)| whole);
    for (total, operand) in totals.iter_mut().zip(operands) {
        *total = Unalign::new(operation(total.get(), operand.get()));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reduced<T: Element>(reduction: Reduction, total: &[T], operand: &[T]) -> Vec<T> {
        let mut misaligned = [&[0], total.as_bytes()].concat();
        reduce(T::TYPE, reduction, &mut misaligned[1..], operand.as_bytes());
        misaligned[1..]
            .chunks(size_of::<T>())
            .map(|bytes| T::read_from_bytes(bytes).unwrap())
            .collect()
    }

    #[test]
    fn integers_wrap_and_keep_their_sign() {
        assert_eq!(reduced(Reduction::Sum, &[127i8, -1], &[1, -1]), [-128, -2]);
        assert_eq!(reduced(Reduction::Product, &[16u8], &[17]), [16]);
        assert_eq!(reduced(Reduction::Min, &[-1i64], &[1]), [-1]);
        assert_eq!(reduced(Reduction::Max, &[u64::MAX], &[1]), [u64::MAX]);
    }

    #[test]
    fn a_nan_on_either_side_survives() {
        for reduction in Reduction::ALL {
            assert!(
                reduced(reduction, &[f32::NAN, 1.0], &[1.0, f32::NAN])
                    .iter()
                    .all(|value| value.is_nan())
            );
        }
    }

    #[test]
    fn every_half_float_sums_as_it_does_alone() {
        macro_rules! check {
            ($type:ident) => {
                let total: Vec<_> = (0..u16::MAX).map($type::from_bits).collect();
                let operand: Vec<_> = (0..u16::MAX)
                    .map(|bits| $type::from_bits(bits.wrapping_mul(40503)))
                    .collect();
                for (index, sum) in reduced(Reduction::Sum, &total, &operand)
                    .into_iter()
                    .enumerate()
                {
                    let expected = $type::from_f32(total[index].to_f32() + operand[index].to_f32());
                    assert!(
                        sum.to_bits() == expected.to_bits() || sum.is_nan() && expected.is_nan(),
                        "{index}"
                    );
                }
            };
        }
        check!(f16);
        check!(bf16);
    }
}
