//! Which samples are drawn, and with what values.

use russet_streams::apple9::vdm::Primitive;
use russet_streams::pass::{DepthBias, Scissor};
use russet_streams::ppp::{CompareFunction, PolygonMode, Stencil, StencilOp};

use crate::rig::{
    Draw, EVERYWHERE, HEIGHT, RESTART, Scene, Vertex, WIDTH, at, m4, picture, rectangle,
};
use crate::shaders::{BLEND, FLAT, PUNCH_THROUGH, SMOOTH};

fn block(columns: std::ops::Range<usize>, rows: std::ops::Range<usize>) -> Vec<[usize; 2]> {
    rows.flat_map(|y| columns.clone().map(move |x| [x, y]))
        .collect()
}

fn lit(primitive: Primitive, vertices: &[Vertex]) -> Vec<[usize; 2]> {
    picture(&[Draw::new(primitive, vertices, FLAT)]).lit()
}

#[test]
fn centres_on_top_and_left_edges_are_inside() {
    assert_eq!(
        picture(&[rectangle([30.5, 2.5, 34.5, 5.5], 0.5, 1, FLAT)]).lit(),
        block(30..34, 2..5)
    );
}

#[test]
fn a_clipped_fan_covers_every_pixel_once() {
    for reach in [150.0, 1e5, 1e9] {
        let rim = (0..=24)
            .map(|step| (step % 24) as f32 * std::f32::consts::TAU / 24.0)
            .map(|angle| at(40.5 + reach * angle.cos(), 33.5 + reach * angle.sin()));
        let fan: Vec<_> = std::iter::once(at(40.5, 33.5)).chain(rim).collect();
        assert_eq!(
            picture(&[Draw::new(Primitive::TriangleFan, fan, BLEND)]).pixels,
            [1; WIDTH * HEIGHT],
            "{reach}"
        );
    }
}

#[test]
fn varyings_follow_perspective_through_the_near_plane() {
    // W runs from 1 at the left to 4 at the right, and Z crosses zero where the value is a quarter.
    let corner = |value: f32, y: f32| {
        let w = 1.0 + 3.0 * value;
        Vertex {
            position: [value * WIDTH as f32 * w, y * w, value - 0.25, w],
            value,
            ..at(0.0, 0.0)
        }
    };
    let strip = [
        corner(0.0, 0.0),
        corner(1.0, 0.0),
        corner(0.0, HEIGHT as f32),
        corner(1.0, HEIGHT as f32),
    ];
    let picture = picture(&[Draw::new(Primitive::TriangleStrip, strip, SMOOTH)]);
    for [x, y] in block(0..WIDTH, 0..HEIGHT) {
        let across = (x as f32 + 0.5) / WIDTH as f32;
        let value = across / (4.0 - 3.0 * across);
        let expected = if value < 0.25 { 0.0 } else { value };
        assert!(
            (f32::from_bits(picture.pixel(x, y)) - expected).abs() < 1e-4,
            "{x}, {y}"
        );
    }
}

#[test]
fn clip_distances_and_scissors_cut() {
    let mut draw = rectangle(EVERYWHERE, 0.5, 1, FLAT);
    draw.vertices
        .iter_mut()
        .for_each(|vertex| vertex.clip_distance = 40.0 - vertex.position[0]);
    draw.state.control.set_scissor(true);
    let mut scene = Scene::new(&[draw], 1);
    scene.command.isp_scissor_base = scene
        .heaps
        .usc(&Scissor {
            min_x: 3,
            max_x: 90,
            min_y: 31,
            max_y: 34,
            min_z: 0.0,
            max_z: 1.0,
        })
        .address();
    assert_eq!(scene.render(m4()).unwrap().0.lit(), block(3..40, 31..34));
}

#[test]
fn strips_keep_their_facing_and_restart() {
    let vertices = [
        [0.0, 0.0],
        [4.0, 0.0],
        [0.0, 2.0],
        [4.0, 2.0],
        [0.0, 6.0],
        [4.0, 6.0],
        [0.0, 8.0],
        [4.0, 8.0],
    ];
    let mut draw = Draw::new(
        Primitive::TriangleStrip,
        vertices.map(|[x, y]| at(x, y)),
        BLEND,
    );
    draw.indices = Some(vec![
        0, 1, 2, 3, RESTART, 4, 5, 6, 7, RESTART, RESTART, 0, 7,
    ]);
    draw.instances = 2;
    draw.state.cull.set_back(true);
    let clockwise = picture(&[draw.clone()]);
    assert_eq!(
        clockwise.lit(),
        [block(0..4, 0..2), block(0..4, 6..8)].concat()
    );
    assert_eq!(
        (clockwise.pixel(0, 0), clockwise.visible_samples),
        (3 + 1, 32)
    );
    draw.state.cull.set_front_is_counter_clockwise(true);
    assert!(picture(&[draw]).lit().is_empty());
}

#[test]
fn lines_follow_the_diamond_exit_rule() {
    let line = |from: [f32; 2], to: [f32; 2]| {
        lit(Primitive::Lines, &[at(from[0], from[1]), at(to[0], to[1])])
    };
    assert_eq!(line([30.5, 4.5], [34.5, 4.5]), block(30..34, 4..5));
    assert_eq!(line([34.5, 4.5], [30.5, 4.5]), block(31..35, 4..5));
    // Both ends are past the centres, but inside the diamonds.
    assert_eq!(line([4.5, 30.8], [4.5, 34.8]), block(4..5, 30..34));
    assert_eq!(line([0.5, 0.5], [3.5, 3.5]), [[0, 0], [1, 1], [2, 2]]);
    let wide = Draw::new(Primitive::Lines, [at(2.0, 8.5), at(6.0, 8.5)], FLAT)
        .with_faces(|face| face.with_line_width_minus_1(47));
    assert_eq!(picture(&[wide]).lit(), block(2..6, 7..10));
}

#[test]
fn points_are_squares_that_may_hang_over_the_edge() {
    assert_eq!(lit(Primitive::Points, &[at(7.2, 3.9)]), [[7, 3]]);
    assert_eq!(
        lit(
            Primitive::Points,
            &[Vertex {
                point_size: 6.0,
                ..at(-1.0, 32.0)
            }]
        ),
        block(0..2, 29..35)
    );
}

#[test]
fn polygon_modes_draw_edges_and_corners() {
    let triangle = Draw::new(
        Primitive::Triangles,
        [at(1.5, 1.5), at(4.5, 1.5), at(1.5, 4.5)],
        FLAT,
    );
    let in_mode = |mode| {
        picture(&[triangle
            .clone()
            .with_faces(|face| face.with_polygon_mode(mode))])
        .lit()
    };
    assert_eq!(in_mode(PolygonMode::Point), [[1, 1], [4, 1], [1, 4]]);
    assert_eq!(
        in_mode(PolygonMode::Line),
        [
            [1, 1],
            [2, 1],
            [3, 1],
            [4, 1],
            [1, 2],
            [3, 2],
            [1, 3],
            [2, 3],
            [1, 4]
        ]
    );
}

#[test]
fn killed_samples_leave_depth_alone() {
    let layer = |z, colour, fragment| {
        rectangle(EVERYWHERE, z, colour, fragment).with_depth_test(CompareFunction::Less)
    };
    let picture = picture(&[
        layer(0.2, 7, PUNCH_THROUGH),
        layer(0.4, 9, FLAT),
        layer(0.3, 5, PUNCH_THROUGH),
        layer(0.1, 1, BLEND),
    ]);
    assert_eq!(
        picture.pixels,
        [3 * 7 + 1, 3 * 9 + 1].repeat(WIDTH * HEIGHT / 2)
    );
    assert_eq!(picture.visible_samples, 2 * (WIDTH * HEIGHT) as u64);
}

#[test]
fn depth_bias_separates_equal_depths() {
    let layer =
        |colour| rectangle(EVERYWHERE, 0.5, colour, FLAT).with_depth_test(CompareFunction::Less);
    let mut biased = layer(3);
    biased.state.control.set_depth_bias(true);
    let mut scene = Scene::new(&[layer(1), layer(2), biased], 1);
    for (constant, colour) in [(-1.0, 3), (1.0, 1)] {
        scene.command.isp_dbias_base = scene
            .heaps
            .usc(&DepthBias {
                constant,
                ..DepthBias::default()
            })
            .address();
        assert_eq!(
            scene.render(m4()).unwrap().0.pixels,
            [colour; WIDTH * HEIGHT]
        );
    }
}

#[test]
fn stencil_wraps_and_masks() {
    let with_stencil = |mut draw: Draw, stencil: Stencil| {
        draw.state.control.set_stencil_test(true);
        draw.state.faces[0].1 = stencil.with_read_mask(0xff).with_write_mask(0x0f);
        draw.with_faces(|face| face.with_stencil_reference(0x0f))
    };
    let mark = Stencil::new()
        .with_function(CompareFunction::Never)
        .with_stencil_fail(StencilOp::DecrementWrap);
    let draws = [
        with_stencil(rectangle([30.0, 30.0, 35.0, 33.0], 0.5, 1, FLAT), mark),
        with_stencil(
            rectangle(EVERYWHERE, 0.5, 2, FLAT),
            Stencil::new().with_function(CompareFunction::Equal),
        ),
    ];
    assert_eq!(picture(&draws).lit(), block(30..35, 30..33));
}

#[test]
fn multisampled_edges_resolve_to_their_coverage() {
    let (picture, _) = Scene::new(&[rectangle([2.0, 0.0, 3.5, 40.25], 0.5, 200, FLAT)], 4)
        .render(m4())
        .unwrap();
    assert_eq!(
        [[1, 20], [2, 20], [3, 20], [2, 40], [3, 41]].map(|[x, y]| picture.pixel(x, y)),
        [0, 200, 100, 50, 0]
    );
    assert_eq!(picture.visible_samples, 40 * 6 + 2);
}
