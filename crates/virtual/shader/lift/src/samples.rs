//! Positions within a pixel: four bits of x, then four of y, in sixteenths.

use russet_lanes::{Binary, SystemValue, Unary, Value};

use crate::Core;

pub const POSITION_BITS: u32 = 4;
pub const CENTRE_POSITION: u32 = 0x88;

impl Core {
    pub fn sample_position(&mut self, sample: Value) -> Value {
        let positions = self.b.input(SystemValue::SamplePositions);
        let first_bit = self
            .b
            .binary_constant(Binary::Mul, sample, 2 * POSITION_BITS);
        self.b.binary(Binary::ShrU, positions, first_bit)
    }

    /// The centre if `coverage` is whole or empty, and otherwise its first sample.
    pub fn centroid(&mut self, coverage: Value) -> Value {
        let [samples, positions] = [SystemValue::SampleCount, SystemValue::SamplePositions]
            .map(|input| self.b.input(input));
        let centroid = |[coverage, samples, positions]: [u32; 3]| match coverage == 0
            || coverage.count_ones() == samples
        {
            true => CENTRE_POSITION,
            false => positions.unbounded_shr(coverage.trailing_zeros() * 2 * POSITION_BITS),
        };
        self.b.map(centroid, &[coverage, samples, positions])
    }

    /// The float x and y, within the tile, of a position in the lane's pixel.
    pub fn point_in_tile(&mut self, position: Value) -> [Value; 2] {
        [0, 1].map(|axis| {
            let sixteenths = self.extract(position, u32::from(axis) * POSITION_BITS, POSITION_BITS);
            let pixel = self.b.input(SystemValue::PixelInTile(axis));
            let [sixteenths, pixel] =
                [sixteenths, pixel].map(|whole| self.b.unary(Unary::I32ToF32, whole));
            let fraction =
                self.b
                    .binary_constant(Binary::FMul, sixteenths, (1.0f32 / 16.0).to_bits());
            self.b.binary(Binary::FAdd, pixel, fraction)
        })
    }
}
