//! A render as both chips' work items describe it.

use russet_uapi::asahi::{BgEot, CmdRender, RENDER_DBIAS_IS_INT, RENDER_PROCESS_EMPTY_TILES};

use crate::vertex_buffer::Scene;

/// The items have no register for the base of shader addresses; the chip uses this one.
pub const USC_BASE: u64 = 1 << 40;
pub const TILE_PX: u64 = 32;
/// Tile memory is handed out in blocks of this size.
pub const TILE_BLOCK_BYTES: u64 = 2048;
/// The unit of the sizes in [`Pass::utile_config`], and where they lie in it.
pub const UTILE_UNIT_PX: u8 = 16;
pub const UTILE_WIDTH_SHIFT: u32 = 12;
pub const UTILE_HEIGHT_SHIFT: u32 = 14;
pub const TILE_CONFIG_EMPTY_TILES: u64 = 1 << 16;
pub const ISP_CONTROL_INTEGER_BIAS: u64 = RENDER_DBIAS_IS_INT as u64;
pub(crate) const AUXILIARY_PAGES: u64 = 0x10_0000;
pub(crate) const ZLS_UNKNOWN: u64 = 0x0404_0404;
pub(crate) const CLEAR_FLAGS: u64 = 0x300;

const TILE_CONFIG_BASE: u64 = 0x280;
const ISP_CONTROL_BASE: u64 = 0xc000;
const MACRO_TILES: u64 = 4;
const REGION_ENTRY_BYTES: u64 = 5;

structures! {
    /// A background or end-of-tile program.
    Program[0x10] Recorded {
        0x00 resources: u64;
        0x08 address: u64;
    }
}

/// What the kernel supplies. Addresses are the client's, except where they are the firmware's.
#[derive(Clone, Copy, Debug)]
pub struct Resources {
    pub tile_map: u64,
    pub heap_metadata: u64,
    pub tail_pointers: u64,
    /// A page in which the tiler saves its state.
    pub preemption: u64,
    pub auxiliary_framebuffer: u64,
    pub scene: Scene,
    pub slot: u32,
    pub firmware_manager: u64,
    pub firmware_scene: u64,
    pub firmware_empty_scene: u64,
}

/// A client's render, with the values that the hardware wants in another form.
#[derive(Clone, Copy, Debug)]
pub struct Pass<'a> {
    pub command: &'a CmdRender,
    pub utile_config: u64,
    pub tile_blocks: u64,
    pub tile_config: u64,
    pub isp_control: u64,
    pub background: Program,
    pub end_of_tile: Program,
    pub partial_background: Program,
    pub partial_end_of_tile: Program,
}

impl<'a> Pass<'a> {
    /// Each chip's `pass` adds its own bits.
    pub fn new(command: &'a CmdRender) -> Self {
        let program = |program: BgEot| Program {
            resources: program.rsrc_spec.into(),
            address: USC_BASE + u64::from(program.usc),
        };
        let (width, height) = (command.utile_width_px, command.utile_height_px);
        let utile_bytes = [width, height, command.samples, command.sample_size_bytes]
            .map(u64::from)
            .iter()
            .product();
        let empty_tiles = command.flags & RENDER_PROCESS_EMPTY_TILES != 0;
        Self {
            command,
            utile_config: u64::from(width / UTILE_UNIT_PX) << UTILE_WIDTH_SHIFT
                | u64::from(height / UTILE_UNIT_PX) << UTILE_HEIGHT_SHIFT
                | u64::from(command.samples.checked_ilog2().unwrap_or(0)),
            tile_blocks: u64::div_ceil(utile_bytes, TILE_BLOCK_BYTES),
            tile_config: TILE_CONFIG_BASE
                | u64::from(command.layers > 1)
                | (u64::from(empty_tiles) * TILE_CONFIG_EMPTY_TILES),
            isp_control: ISP_CONTROL_BASE | u64::from(command.flags) & ISP_CONTROL_INTEGER_BIAS,
            background: program(command.bg),
            end_of_tile: program(command.eot),
            partial_background: program(command.partial_bg),
            partial_end_of_tile: program(command.partial_eot),
        }
    }
}

/// How a framebuffer divides into 4x4 macro tiles of tiles of utiles. Pairs are x, then y.
#[derive(Clone, Copy, Debug)]
pub struct Tiling {
    pub tiles: [u64; 2],
    pub macro_tiles: [u64; 2],
    pub macro_utiles: [u64; 2],
    layers: u64,
}

impl Tiling {
    pub fn new(command: &CmdRender) -> Self {
        let tiles =
            [command.width_px, command.height_px].map(|px| u64::from(px.max(1)).div_ceil(TILE_PX));
        let macro_tiles @ [x, y] =
            tiles.map(|tiles| tiles.div_ceil(MACRO_TILES).next_multiple_of(4));
        let utiles = |px: u8| TILE_PX.checked_div(px.into()).unwrap_or(1);
        let macro_utiles = [
            x * utiles(command.utile_width_px),
            y * utiles(command.utile_height_px),
        ];
        Self {
            tiles,
            macro_tiles,
            macro_utiles,
            layers: command.layers.into(),
        }
    }

    /// The words of tile map for one macro tile.
    pub fn map_words(&self) -> u64 {
        (REGION_ENTRY_BYTES * self.macro_utiles.iter().product::<u64>()).div_ceil(4)
    }

    /// The words of tail pointers for one macro tile.
    pub fn tail_words(&self) -> u64 {
        2 * self.macro_utiles.iter().product::<u64>()
    }

    pub fn tile_map_bytes(&self) -> u64 {
        self.bytes(self.map_words())
    }

    pub fn tail_pointer_bytes(&self) -> u64 {
        self.bytes(self.tail_words())
    }

    pub(crate) fn packed_macro_size(&self) -> u64 {
        let [x, y] = self.macro_utiles;
        x << 16 | y
    }

    fn bytes(&self, words: u64) -> u64 {
        4 * words * MACRO_TILES * MACRO_TILES * self.layers
    }
}
