//! The expected words are worked out by hand from the sources that the module cites.

use proptest::prelude::*;

use super::launch::{Launch, Memory, RECORD_PROGRAM_OFFSET, Template};
use super::vdm::{Counts, IndexBuffer, IndexSize, Primitive};
use super::*;

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

fn program(memory: Memory, preamble: Option<UscOffset>) -> String {
    let launch = Launch {
        entry: UscOffset(0x3c0),
        preamble,
        export_words: 5,
        frame_bytes: 4,
    };
    hex(
        &Template::new(&launch).record(UscOffset(0x1234_5600), &[0; 12], memory)
            [RECORD_PROGRAM_OFFSET as usize..],
    )
}

#[test]
fn a_launch_program_has_the_tested_bytes() {
    let expected = [
        "2c8002121808a201",
        "3c80020004000000",
        "6700543402000000570004402600",
        "6700542c02000000570002402600",
        "6700542402000000570000402600",
        "77002a4100000000",
        "7701aa07000000028000",
        "f7002a80010400000000",
        "0b2409441b2609042b2809043b2a09044b2c09045b2e0904",
        "6b3009047b3209048b3409049b360904ab380904bb3a0904",
        "0f00543affffffffff00",
        "0e000000",
    ]
    .concat();
    assert_eq!(
        program(Memory::None, Some(UscOffset(0x1234_5600)))[..expected.len()],
        expected
    );
}

#[test]
fn allocations_have_the_tested_bytes() {
    let tile = |samples| Memory::Tile {
        bytes_per_sample: 12,
        samples,
    };
    for (memory, expected) in [
        (tile(1), "77002a454b000000"),
        (tile(2), "77002a444b000000"),
        (tile(4), "7700aa0443000000"),
        (Memory::Threadgroup { bytes: 100 }, "77002a4180020000"),
        (Memory::Threadgroup { bytes: 32768 }, "77002a4180000200"),
    ] {
        assert_eq!(&program(memory, None)[116..132], expected, "{memory:?}");
    }
}

#[test]
fn the_directory_and_blocks_have_the_tested_bytes() {
    let directory = entry::directory();
    assert_eq!(
        hex(&directory[0x100..0x110]),
        "0f0054a0000000000000060006000600"
    );
    assert_eq!(
        hex(&directory[0x2b0..0x2c0]),
        "f703aa008f0254010600060006000600"
    );
    let block = entry::block(entry::block_offset(0), UscOffset(0x13c0), true);
    assert_eq!(hex(&block[0x40..0x48]), "0e00000006000600");
    assert_eq!(hex(&block[0x80..0x8e]), "0f0054001000000000000e000000");
}

#[test]
fn streams_have_the_tested_words() {
    let grid = cdm::Grid::Direct {
        threads: [64, 2, 1],
        group: [32, 1, 1],
    };
    let launch = cdm::Block::Launch {
        program: USC_BASE + 0x4000,
        grid,
    };
    assert_eq!(
        *launch.encode(),
        [
            0x0088_0000,
            0x0100_0040,
            0x100,
            0x4000_0001,
            64,
            2,
            1,
            32,
            1,
            1
        ]
    );
    assert_eq!(
        *cdm::Block::Barrier {
            flags: cdm::FULL_BARRIER
        }
        .encode(),
        [0x600f_ffff]
    );

    let state = vdm::Block::VertexState {
        launch: UscOffset(0x4000),
        output_words: 6,
        assembly: 2.into(),
    };
    assert_eq!(
        *state.encode(),
        [0x4000_002e, 0, 0x0100_0000, 0x100, 0x606, 2, 0]
    );
    let draw = |indices, counts| {
        vdm::Block::Draw {
            primitive: Primitive::Triangles,
            indices,
            counts,
        }
        .encode()
    };
    let direct = Counts::Direct {
        vertices: 3,
        instances: 1,
        start: 7,
    };
    let indirect = Counts::Indirect {
        address: 0x12_0000_0040,
    };
    let indices = Some(IndexBuffer {
        start: UscOffset(0x80),
        last_word: 9,
        size: IndexSize::U16,
        restart: true,
    });
    assert_eq!(*draw(None, direct), [0x61c4_0600, 3, 1, 7]);
    assert_eq!(*draw(indices, direct), [0x61f3_0600, 0x80, 3, 1, 7, 9, 1]);
    assert_eq!(*draw(None, indirect), [0x6404_0600, 0x12, 0x40]);
    assert_eq!(
        *draw(indices, indirect),
        [0x6433_0600, 0x80, 0x12, 0x40, 9, 1]
    );
}

#[test]
fn draw_updates_start_with_the_tested_headers() {
    let words = ppp::DrawState::default().encode();
    let headers: Vec<u32> = ppp::DRAW_UPDATES
        .iter()
        .filter_map(|update| match *update {
            ppp::Update::State { start_word, .. } => Some(words[usize::from(start_word)]),
            ppp::Update::Viewports => None,
        })
        .collect();
    assert_eq!(
        headers,
        [
            0x1004_0000,
            0x80_0000,
            0x0c0a_0000,
            0x0100_00b4,
            0x0200_0048,
            0x41_0000,
            0x20_0000,
            0x100
        ]
    );
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(9), ..Default::default() })]

    #[test]
    fn whatever_decodes_encodes_to_the_same_words(
        first in prop::sample::select(vec![0x61c4_0600u32, 0x61f3_0100, 0x6404_0000, 0x4000_0001, 0x500, 0x2000_0012]),
        flipped in 0..64u32,
        rest in any::<[u32; 9]>(),
    ) {
        let mut words = [first ^ 1u32.checked_shl(flipped).unwrap_or(0); 10];
        words[1..].copy_from_slice(&rest);
        if let Ok((block, length)) = cdm::Block::decode(&words) {
            prop_assert_eq!(&*block.encode(), &words[..length]);
        }
        if let Ok((block, length)) = vdm::Block::decode(words.first_chunk().unwrap()) {
            prop_assert_eq!(&*block.encode(), &words[..length]);
        }
    }

    #[test]
    fn launches_survive_a_round_trip(offset in 0..1u64 << 26, threads: [u32; 3], group: [u32; 3], address: u64) {
        for grid in [
            cdm::Grid::Direct { threads, group },
            cdm::Grid::IndirectGroups { address, group },
            cdm::Grid::IndirectThreadsAndGroup { address },
        ] {
            let block = cdm::Block::Launch { program: USC_BASE + 64 * offset, grid };
            let mut words = [0; cdm::MAX_WORDS];
            let encoded = block.encode();
            words[..encoded.len()].copy_from_slice(&encoded);
            prop_assert_eq!(cdm::Block::decode(&words), Ok((block, encoded.len())));
        }
    }
}
