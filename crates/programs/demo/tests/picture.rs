//! The whole stack against another driver: `lavapipe.png` is Mesa's lavapipe's picture of the
//! scene at 1280x640, with each block of 8x8 pixels averaged.

use std::io::Cursor;

use russet_preload as _;

const BLOCK_PX: usize = 8;

#[test]
fn the_virtual_m4_draws_what_lavapipe_does() {
    let mut reader = png::Decoder::new(Cursor::new(include_bytes!("lavapipe.png")))
        .read_info()
        .unwrap();
    let mut reference = vec![0; reader.output_buffer_size().unwrap()];
    let frame = reader.next_frame(&mut reference).unwrap();
    let size_px = [frame.width, frame.height].map(|side| side * BLOCK_PX as u32);

    let driver = russet_vulkan::entry().static_fn().get_instance_proc_addr;
    // SAFETY: that is the driver's entry point, and the size is within the limit.
    let picture = unsafe { russet_demo::draw(driver, size_px) }.unwrap();
    assert_eq!(picture.device, "Apple M4 (Russet)");
    let totals = russet_node::totals();
    assert!(totals.renders >= 2);
    assert_eq!((totals.faults, totals.warnings), (0, 0));

    let rows: Vec<_> = picture.pixels.chunks(size_px[0] as usize).collect();
    for (index, &expected) in reference.iter().enumerate() {
        let (block, channel) = (index / 3, index % 3);
        let [x, y] =
            [block % frame.width as usize, block / frame.width as usize].map(|at| at * BLOCK_PX);
        let pixels = rows[y..][..BLOCK_PX]
            .iter()
            .flat_map(|row| &row[x..][..BLOCK_PX]);
        let mean = pixels
            .map(|pixel| usize::from(pixel[channel]))
            .sum::<usize>()
            / BLOCK_PX.pow(2);
        assert!(
            mean.abs_diff(expected.into()) <= 6,
            "channel {channel} at ({x}, {y}) is {mean}, not {expected}"
        );
    }
}
