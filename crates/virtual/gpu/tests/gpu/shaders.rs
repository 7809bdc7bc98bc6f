//! The M4 programs of the tests. Uniform words 4 and 5 hold the address of each one's data.

/// Copies the eight words of a [`crate::rig::Vertex`] to the outputs.
pub fn vertex() -> String {
    let export =
        |word| format!("mov e{word}, r{word} slot=2\nstore_varying e{word} output={word} wait=2\n");
    let exports: String = (0..8).map(export).collect();
    format!(
        "get_special r8 special=vertex_id slot=1
         wait wait=1
         iadd r8, r8, r8
         device_load r0, u4d, r8 mask=15 shift=4 slot=1
         device_load r4, u4d, r8 mask=15 shift=4 offset=16 slot=1
         wait wait=1
         {exports}
         stop"
    )
}

pub const CLEAR: &str = "
    mov r0, 0
    tile_store r0, 15 offset=0
    stop";

/// Reloads a single-sampled target whose width is in uniform word 6.
pub const RELOAD: &str = "
    get_special r0 special=global_id_x
    get_special r1 special=global_id_y
    imad r0, r1, u6, r0
    device_load r2, u4d, r0 mask=1 shift=2 slot=1
    tile_store r2, 15 offset=0 wait=1
    stop";

/// Stores a tile whose height is in uniform word 6.
pub const STORE: &str = "
    get_special r0 special=group_id_x
    get_special r1 special=group_id_y
    imad r0, r0, 32, 0
    imad r1, r1, u6, 0
    mov r2, 0
    mov e0, r0 slot=1
    mov e1, r1 slot=1
    mov e2, r2 slot=1
    block_store e0 image=0 mode=0x5a8 format=7 wait=1
    stop";

/// Writes the flat colour.
pub const FLAT: &str = "
    load_coefficient r0, cf2 slot=1
    tile_store r2, 15 offset=0 wait=1
    stop";

/// Writes the bits of the value, interpolated with perspective.
pub const SMOOTH: &str = "
    iterate r0, cf1, _
    iterate r1, cf0, _
    rcp r1, r1
    fmul_coefficient r2, r0, r1, cf1
    tile_store r2, 15 offset=0
    stop";

/// Triples what the pixel holds and adds the flat colour, so the result tells the order.
pub const BLEND: &str = "
    load_coefficient r0, cf2 slot=1
    tile_load r4, 1, _ offset=0 slot=1
    imad r4, r4, 3, r2 wait=1
    tile_store r4, 15 offset=0
    stop";

/// Kills the pixels of odd columns, then tests the rest and gives them the flat colour.
pub const PUNCH_THROUGH: &str = "
    get_special r4 special=global_id_x
    mov r5, 0xf00
    mov r6, 0xf0f
    select r4, r4, 1, r5, r6 condition=test integer=1
    mov e0, r4 slot=1
    begin_tile control=1
    write_coverage e0 wait=1
    end_tile control=1
    load_coefficient r0, cf2 slot=1
    tile_store r2, 15 offset=0 wait=1
    stop";

pub const ENDLESS: &str = "
    top: jump_any target=top
    stop";

/// Doubles the word that each thread's number selects.
pub const DOUBLE: &str = "
    get_special r0 special=global_id_x
    device_load r1, u4d, r0 mask=1 shift=2 slot=1
    iadd r1, r1, r1 wait=1
    device_store r1, u4d, r0 mask=1 shift=2
    stop";
