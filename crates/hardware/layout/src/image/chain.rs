//! The tile size and the room of each level of a mip chain.

use super::{CACHE_LINE_BYTES, ImageShape, Level, PAGE_BYTES, Tiling, minify};

/// A level before it is placed.
struct Plan {
    tile_el: [u32; 2],
    row_el: u32,
    room_el: u64,
}

/// Lays out level `index` of a checked shape at `offset_bytes`.
pub(super) fn level(shape: &ImageShape, index: u32, offset_bytes: u64) -> Level {
    let plan = match shape.tiling {
        Tiling::Linear { row_bytes } => {
            let row_el = row_bytes / shape.pixel_bytes();
            Plan {
                tile_el: [1, 1],
                row_el,
                room_el: area([row_el, shape.extent_el(0)[1]]),
            }
        }
        Tiling::Twiddled => twiddled(shape, index),
        Tiling::Tiled => {
            let tile_el = page_tile_el(shape.pixel_bytes());
            let tail = first_tail_level(shape, tile_el);
            if index < tail {
                page_tiled(shape, index, tile_el)
            } else {
                in_tail(shape, index, tail)
            }
        }
    };
    Level {
        offset_bytes,
        size_bytes: (plan.room_el * u64::from(shape.pixel_bytes()))
            .next_multiple_of(CACHE_LINE_BYTES),
        tile_width_log2: plan.tile_el[0].ilog2(),
        tile_height_log2: plan.tile_el[1].ilog2(),
        tiles_per_row: plan.row_el.div_ceil(plan.tile_el[0]),
    }
}

fn area([width, height]: [u32; 2]) -> u64 {
    u64::from(width) * u64::from(height)
}

/// The tile that fills one page.
fn page_tile_el(pixel_bytes: u32) -> [u32; 2] {
    let area_log2 = PAGE_BYTES.ilog2() - pixel_bytes.ilog2();
    [1 << area_log2.div_ceil(2), 1 << (area_log2 / 2)]
}

/// The first level that is narrower or lower than a page tile.
fn first_tail_level(shape: &ImageShape, tile_el: [u32; 2]) -> u32 {
    let (base_el, block_px) = (shape.extent_el(0), shape.channels.block_px());
    let fills = |level, axis: usize| {
        minify(base_el[axis] * block_px[axis], level).div_ceil(block_px[axis]) >= tile_el[axis]
    };
    (0..u32::BITS)
        .take_while(|&level| fills(level, 0) && fills(level, 1))
        .count() as u32
}

/// The hardware does not count a level's tiles. It quarters the count of the first level, and
/// adds a column or a row where halving dropped bits, which may leave spare pages.
fn page_tiled(shape: &ImageShape, index: u32, tile_el: [u32; 2]) -> Plan {
    let base_el = shape.extent_el(0);
    let [columns, rows] = [0, 1].map(|axis| base_el[axis].div_ceil(tile_el[axis]));
    let [spare_column, spare_row] =
        [columns, rows].map(|count| u32::from(count.trailing_zeros() < index));
    let tiles = ((columns * rows) >> (2 * index))
        + spare_column * (rows >> index)
        + spare_row * (columns >> index)
        + spare_column * spare_row;
    let padding_el = if shape.channels.is_block() {
        spare_column
    } else {
        0
    };
    Plan {
        tile_el,
        row_el: shape.extent_el(index)[0] + padding_el,
        room_el: u64::from(tiles) * area(tile_el),
    }
}

/// The first level of the tail is padded to powers of two, and the room halves from there.
fn in_tail(shape: &ImageShape, index: u32, tail: u32) -> Plan {
    let rounded_at = if shape.channels.is_block() { 0 } else { tail };
    let room_el = padded_el(shape, rounded_at, index);
    Plan {
        tile_el: square_within(curve_el(shape, index)),
        row_el: shape.extent_el(index)[0],
        room_el: area(room_el),
    }
}

fn twiddled(shape: &ImageShape, index: u32) -> Plan {
    let curve_el = curve_el(shape, index);
    Plan {
        tile_el: square_within(curve_el),
        row_el: curve_el[0],
        room_el: area(padded_el(shape, 0, index)),
    }
}

/// The power-of-two extent that a level's Morton curve spans.
fn curve_el(shape: &ImageShape, index: u32) -> [u32; 2] {
    padded_el(
        shape,
        if shape.channels.is_block() { 0 } else { index },
        index,
    )
}

/// The extent of level `rounded_at`, padded to powers of two and then halved down to `index`.
fn padded_el(shape: &ImageShape, rounded_at: u32, index: u32) -> [u32; 2] {
    shape
        .extent_el(rounded_at)
        .map(|size| minify(size.next_power_of_two(), index - rounded_at))
}

fn square_within([width, height]: [u32; 2]) -> [u32; 2] {
    [width.min(height); 2]
}
