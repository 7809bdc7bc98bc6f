//! Formats, blending, masks and samples.

use ash::vk;
use russet_commands::{BindPoint, Load};
use russet_ir::{Builtin, Machine, Stage};
use russet_layout::{NumberType, VulkanFormat};
use russet_pipeline::{Blend, BlendEquation, GraphicsState, Multisample};
use zerocopy::IntoBytes;

use crate::rig::*;

/// The pixel left by drawing `color` over `background`.
fn draw_over(rig: &Rig, state: &GraphicsState, background: [u32; 4], color: [u32; 4]) -> u128 {
    let image = rig.image(state.colors[0].format, [4, 4, 1], 1);
    let pipeline = rig.graphics(
        shader(Stage::Vertex, cover_viewport),
        constant_color(),
        state,
    );
    rig.render(&image.rendering(Load::Clear(background)), |recorder| {
        recorder.bind_graphics_pipeline(&pipeline);
        recorder.push_constants(BindPoint::Graphics, 0, color.as_bytes());
        // The second draw meets a tile that went through memory.
        recorder.draw(vertices(2));
        recorder.barrier();
        recorder.draw(vertices(3));
    });
    image.pixel(3, 2)
}

fn encode(format: &VulkanFormat, color: [u32; 4]) -> u128 {
    format
        .pixel
        .encode(format.swizzle.inverse().apply(color, 0, 0))
}

fn color_formats() -> impl Iterator<Item = (&'static VulkanFormat, GraphicsState)> {
    let formats = VulkanFormat::ALL
        .iter()
        .filter(|format| format.capabilities().color_attachment);
    formats.map(|format| (format, state_for(vk::Format::from_raw(format.number))))
}

#[test]
fn every_format_takes_masked_writes() {
    let rig = Rig::new();
    for (format, mut state) in color_formats() {
        let (old, new) = match format.pixel.number {
            NumberType::Uint | NumberType::Sint => ([1, 2, 3, 1], [100, 70_000, -200i32 as u32, 2]),
            _ => (
                [0.125f32, 0.25, 0.625, 0.0].map(f32::to_bits),
                [0.75f32, 1.5, -0.375, 0.875].map(f32::to_bits),
            ),
        };
        assert_eq!(
            draw_over(&rig, &state, old, new),
            encode(format, new),
            "{}",
            format.name
        );
        state.colors[0].write_mask = vk::ColorComponentFlags::G | vk::ColorComponentFlags::A;
        assert_eq!(
            draw_over(&rig, &state, old, new),
            encode(format, [old[0], new[1], old[2], new[3]]),
            "{}",
            format.name
        );
    }
}

#[test]
fn every_format_blends() {
    let rig = Rig::new();
    let (old, new) = ([0.125f32, 0.875, 0.625, 1.0], [0.75f32, 0.125, 0.375, 0.25]);
    let over = BlendEquation {
        op: vk::BlendOp::ADD,
        source: vk::BlendFactor::SRC_ALPHA,
        destination: vk::BlendFactor::ONE_MINUS_SRC_ALPHA,
    };
    for (format, mut state) in color_formats().filter(|(format, _)| format.capabilities().blend) {
        state.colors[0].blend = Some(Blend {
            color: over,
            alpha: BlendEquation {
                op: vk::BlendOp::MIN,
                ..over
            },
        });
        let stored = format.pixel.decode(encode(format, old.map(f32::to_bits)));
        let stored = format
            .swizzle
            .apply(stored, 0, 1f32.to_bits())
            .map(f32::from_bits);
        let mut blended =
            [0, 1, 2, 3].map(|component| new[component] * 0.25 + stored[component] * 0.75);
        blended[3] = 0.25;
        let mut expected = encode(format, blended.map(f32::to_bits));
        let mut found = draw_over(&rig, &state, old.map(f32::to_bits), new.map(f32::to_bits));
        for bits in format.pixel.channels.bits() {
            let mask = (1 << bits) - 1;
            assert!(
                (found & mask).abs_diff(expected & mask) <= 1,
                "{}: {found:x} for {expected:x}",
                format.name
            );
            (found, expected) = (found >> bits, expected >> bits);
        }
    }
}

#[test]
fn logic_operations_follow_their_truth_tables() {
    let rig = Rig::new();
    let (source, destination) = (0b1100u32, 0b1010u32);
    for (op, expected) in [
        (vk::LogicOp::AND_REVERSE, source & !destination),
        (vk::LogicOp::XOR, source ^ destination),
        (vk::LogicOp::OR_INVERTED, !source | destination),
        (vk::LogicOp::NO_OP, destination),
        (vk::LogicOp::NAND, !(source & destination)),
    ] {
        let state = GraphicsState {
            logic_op: Some(op),
            ..state_for(vk::Format::R32_UINT)
        };
        assert_eq!(
            draw_over(&rig, &state, [destination; 4], [source; 4]),
            expected.into(),
            "{op:?}"
        );
    }
}

#[test]
fn sample_shading_honours_the_mask_and_discard() {
    let rig = Rig::new();
    let image = rig.image(vk::Format::R32_UINT, [40, 40, 1], 4);
    let multisample = Multisample {
        sample_mask: 0b1011,
        sample_shading: true,
        ..Multisample::new(4)
    };
    let fragment = shader(Stage::Fragment, |b| {
        b.machine(Machine::Demote, &[b.ieq(b.builtin(Builtin::SampleId), 1)]);
        store_color(b, &[b.f2u(b.fmul(b.builtin(Builtin::FragCoord(0)), 16.0))]);
    });
    let state = GraphicsState {
        multisample,
        ..state_for(vk::Format::R32_UINT)
    };
    let pipeline = rig.graphics(shader(Stage::Vertex, cover_viewport), fragment, &state);
    rig.render(&image.rendering(Load::Clear([7; 4])), |recorder| {
        recorder.bind_graphics_pipeline(&pipeline);
        recorder.draw(vertices(3));
    });
    assert_eq!(
        [0, 1, 2, 3].map(|sample| image.sample([35, 20, 0], sample)),
        [35 * 16 + 6, 7, 7, 35 * 16 + 10]
    );
}
