//! The M1's streams, built by hand. Shaders add what they see to one word, which the tests read.

use std::time::Duration;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use russet_gpu::{Chip, Config, Fault, Gpu};
use russet_isa::g13::G13;
use russet_isa::text::assemble;
use russet_memory::{AddressSpace, GpuVa};
use russet_streams::g13::cdm::{self, Barrier, LaunchMode, Link};
use russet_streams::g13::usc::{Preamble, Shader, Tag, Uniform};
use russet_streams::g13::vdm::{
    self, IndexList, IndexSize, PppUpdate, Primitive, StateUpdate, VertexOutputs,
};
use russet_streams::ppp::{Cull, Header};
use russet_uapi::asahi::{CmdCompute, CmdRender};
use zerocopy::{FromZeros, Immutable, IntoBytes};

/// The shader heap, which holds everything, starts with the word that shaders add to.
const BASE: u64 = 0x11_0000_0000;
const BASE_HIGH: u8 = (BASE >> 32) as u8;

struct Heap {
    bytes: Vec<u8>,
    time_limit: Duration,
}

impl Heap {
    fn new() -> Self {
        Self {
            bytes: vec![0; 4],
            time_limit: Config::new(Chip::M1).time_limit,
        }
    }

    fn end(&self) -> u32 {
        self.bytes.len().next_multiple_of(64) as u32
    }

    fn place(&mut self, data: &(impl IntoBytes + Immutable + ?Sized)) -> u32 {
        let offset = self.end();
        self.bytes.resize(offset as usize, 0);
        self.bytes.extend(data.as_bytes());
        offset
    }

    /// A shader that adds `r2` after `body`. Its preamble sets `u2` to 7.
    fn pipeline(&mut self, body: &str) -> u32 {
        let mut code =
            |source: &str| self.place(&assemble::<G13>(&format!("{source}\nstop")).unwrap()[..]);
        let preamble = code("constant r0, 7\nstore_uniform r0l, 4 format=i16 mask=3");
        let main = code(&format!("{body}\natomic _, r2, u0d, 0 atomic=add"));
        let pointer = BASE + u64::from(self.place(&BASE));
        let uniform = Uniform::new()
            .with_tag(Tag::Uniform)
            .with_half_count(4)
            .with_address_div_4(pointer / 4);
        let shader = Shader::new()
            .with_tag(Tag::Shader)
            .with_code_offset(main)
            .into_bits();
        let preamble = Preamble::new()
            .with_tag(Tag::Preamble)
            .with_code_offset(preamble);
        self.place(
            &[
                uniform.into_bits().as_bytes(),
                &shader.as_bytes()[..6],
                preamble.into_bits().as_bytes(),
            ]
            .concat()[..],
        )
    }

    fn run(
        &self,
        submit: impl FnOnce(&Gpu, &AddressSpace) -> Result<(), Fault>,
    ) -> Result<u32, Fault> {
        let mut memory = AddressSpace::default();
        memory.map_bytes(GpuVa(BASE), &self.bytes).unwrap();
        let mut config = Config::new(Chip::M1);
        config.time_limit = self.time_limit;
        submit(&Gpu::new(config), &memory)?;
        Ok(memory.read(GpuVa(BASE)).unwrap())
    }

    fn compute(&self, stream: u32) -> Result<u32, Fault> {
        let command = CmdCompute {
            cdm_ctrl_stream_base: BASE + u64::from(stream),
            ..CmdCompute::new_zeroed()
        };
        self.run(|gpu, memory| gpu.compute(memory, GpuVa(BASE), &command))
    }

    fn render(&self, stream: u32) -> Result<u32, Fault> {
        let vdm_ctrl_stream_base = BASE + u64::from(stream);
        let command = CmdRender {
            vdm_ctrl_stream_base,
            width_px: 8,
            height_px: 8,
            layers: 1,
            samples: 1,
            utile_width_px: 32,
            utile_height_px: 32,
            ..CmdRender::new_zeroed()
        };
        self.run(|gpu, memory| gpu.render(memory, GpuVa(BASE), &command))
    }
}

fn link(block_type: u8, with_return: bool) -> u32 {
    Link::new()
        .with_block_type(block_type)
        .with_target_high(BASE_HIGH)
        .with_with_return(with_return)
        .into()
}

fn cdm_block(block_type: cdm::BlockType) -> u32 {
    cdm::BlockHeader::new().with_block_type(block_type).into()
}

/// 40 threads, then twice 2 x 3 groups of 4 by a call, then 5 threads: 93 threads that add 7.
fn dispatches() -> (Heap, u32) {
    let mut heap = Heap::new();
    let pipeline = heap.pipeline("iadd r2, u2, 0");
    let launch = |mode| cdm::Launch::new().with_mode(mode).into_bits();
    let (groups, sizes) = (
        heap.place(&[2u32, 3, 1]),
        heap.place(&[5u32, 1, 1, 2, 1, 1]),
    );
    let (high, links) = (u32::from(BASE_HIGH), cdm::BlockType::Link.into_bits());
    let called = heap.place(&[
        launch(LaunchMode::IndirectGrid),
        pipeline,
        high,
        groups,
        4,
        1,
        1,
        cdm_block(cdm::BlockType::Return),
    ]);
    let last = heap.place(&[
        launch(LaunchMode::IndirectGridAndGroup),
        pipeline,
        high,
        sizes,
        cdm_block(cdm::BlockType::Terminate),
    ]);
    let direct = [
        launch(LaunchMode::Direct),
        pipeline,
        40,
        1,
        1,
        32,
        1,
        1,
        cdm_block(cdm::BlockType::Barrier),
    ];
    let stream = heap.place(
        &[
            &direct[..],
            &[
                link(links, true),
                called,
                link(links, true),
                called,
                link(links, false),
                last,
            ],
        ]
        .concat()[..],
    );
    (heap, stream)
}

/// Points 10 to 12, then by a call two instances of indices 1, 2 and 4 plus 100, around a restart.
fn draws() -> (Heap, u32) {
    let mut heap = Heap::new();
    let pipeline = heap.pipeline("imadd r2, r6, u2, r5");
    let discard = heap.place(&[
        Header::new().with_cull(true).into_bits(),
        Cull::new().with_rasteriser_discard(true).into_bits(),
    ]);
    let (indices, size) = (
        heap.place(&[9u16, 1, 2, 3, 4, 9]),
        heap.place(&[4u32, 2, 1, 100, 0]),
    );
    let points = IndexList::new()
        .with_block_type(vdm::BlockType::IndexList)
        .with_primitive(Primitive::Points);
    let indexed = points
        .with_index_buffer_high(BASE_HIGH)
        .with_index_size(IndexSize::U16)
        .with_restart(true);
    let indexed = indexed
        .with_has_index_buffer(true)
        .with_has_indirect_buffer(true)
        .with_has_index_buffer_size(true);
    let back = Barrier::new()
        .with_block_type(vdm::BlockType::Barrier.into_bits())
        .with_returns(true);
    let called = heap.place(&[
        indexed.into(),
        indices,
        BASE_HIGH.into(),
        size,
        3,
        back.into(),
    ]);
    let state = StateUpdate::new()
        .with_block_type(vdm::BlockType::StateUpdate)
        .with_restart_index(true);
    let state = state
        .with_shader_counts(true)
        .with_pipeline(true)
        .with_outputs(true);
    let blocks: [&[u32]; 5] = [
        &[
            PppUpdate::new()
                .with_address_high(BASE_HIGH)
                .with_size_words(2)
                .into(),
            discard,
        ],
        &[
            state.into(),
            3,
            0,
            pipeline,
            VertexOutputs::new().with_count(4).into(),
            0,
        ],
        &[
            points
                .with_has_index_count(true)
                .with_has_start(true)
                .into(),
            3,
            10,
        ],
        &[link(vdm::BlockType::Link.into_bits(), true), called],
        &[vdm::BlockHeader::new()
            .with_block_type(vdm::BlockType::Terminate)
            .into()],
    ];
    let stream = heap.place(&blocks.concat()[..]);
    (heap, stream)
}

#[test]
fn every_form_of_launch_runs_after_its_preamble() {
    let (heap, stream) = dispatches();
    assert_eq!(heap.compute(stream), Ok(93 * 7));
}

#[test]
fn direct_and_indirect_draws_shade_their_vertices() {
    let (heap, stream) = draws();
    assert_eq!(
        heap.render(stream),
        Ok((10 + 11 + 12) + 2 * (101 + 102 + 104) + 3 * 7)
    );
}

#[test]
fn bad_streams_are_named() {
    let message = |words: &dyn Fn(u32) -> Vec<u32>| {
        let mut heap = Heap::new();
        let stream = heap.place(&words(heap.end())[..]);
        heap.compute(stream).unwrap_err().to_string()
    };
    let links = cdm::BlockType::Link.into_bits();
    assert!(
        message(&|itself| vec![link(links, true), itself])
            .ends_with("nests links more than 8 deep")
    );
    assert!(
        message(&|_| vec![cdm_block(cdm::BlockType::Return)]).ends_with("returns from no link")
    );
    assert_eq!(
        message(&|_| vec![u32::MAX]),
        "the compute stream at 0x1100000040 has a block of the unknown type 7"
    );
    assert!(
        message(&|_| vec![0, 0, 1, 1, 1, 1, 1, 1])
            .ends_with("has a USC word with the unknown tag 0x00")
    );
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 200, rng_seed: RngSeed::Fixed(13), failure_persistence: None, ..Default::default() })]

    #[test]
    fn damaged_streams_end_in_a_result_or_a_report(flips in prop::collection::vec(any::<prop::sample::Index>(), 1..12), renders: bool) {
        let (mut heap, stream) = if renders { draws() } else { dispatches() };
        heap.time_limit = Duration::from_millis(20);
        for flip in flips {
            let bit = flip.index(heap.bytes.len() * 8);
            heap.bytes[bit / 8] ^= 1 << (bit % 8);
        }
        if let Err(fault) = if renders { heap.render(stream) } else { heap.compute(stream) } {
            prop_assert!(fault.to_string().contains(" at 0x"), "{}", fault);
        }
    }
}
