//! The order of elements within one mip level.

/// One mip level: rows of tiles, each tile a Morton curve with x in the lowest bit. A tile is
/// square or twice as wide as high. A linear level has tiles of one element.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Level {
    /// From the start of the layer.
    pub offset_bytes: u64,
    /// The room taken, with padding.
    pub size_bytes: u64,
    pub tile_width_log2: u32,
    pub tile_height_log2: u32,
    pub tiles_per_row: u32,
}

impl Level {
    /// The position of an element, which is the sum of a column's and a row's part.
    #[inline]
    pub fn element_index(&self, x_el: u32, y_el: u32) -> u64 {
        self.column_index(x_el) + self.row_index(y_el)
    }

    #[inline]
    pub fn column_index(&self, x_el: u32) -> u64 {
        let (tile, within) = split(x_el, self.tile_width_log2);
        tile << self.tile_area_log2() | within
    }

    #[inline]
    pub fn row_index(&self, y_el: u32) -> u64 {
        let (tile, within) = split(y_el, self.tile_height_log2);
        (tile * u64::from(self.tiles_per_row)) << self.tile_area_log2() | within << 1
    }

    #[inline]
    pub fn tile_area_log2(&self) -> u32 {
        self.tile_width_log2 + self.tile_height_log2
    }
}

#[inline]
fn split(coordinate: u32, tile_log2: u32) -> (u64, u64) {
    let within = coordinate & !(u32::MAX << tile_log2);
    ((coordinate >> tile_log2).into(), spread_bits(within).into())
}

/// Moves bit n of a 16-bit value to bit 2n.
#[inline]
pub const fn spread_bits(mut value: u32) -> u32 {
    value = (value | value << 8) & 0x00ff_00ff;
    value = (value | value << 4) & 0x0f0f_0f0f;
    value = (value | value << 2) & 0x3333_3333;
    (value | value << 1) & 0x5555_5555
}
