//! Textures made from noise. Each texel is an sRGB colour and a gloss.

pub const TEXTURE_SIZE_PX: u32 = 512;

/// Red, green, blue and gloss, from 0 to 255.
type Paint = [f32; 4];

/// A layer of the texture array.
#[derive(Clone, Copy)]
pub enum Material {
    RussetSkin,
    RedSkin,
    Leaf,
    Glaze,
    Wood,
}

impl Material {
    pub const ALL: [Self; 5] = [
        Self::RussetSkin,
        Self::RedSkin,
        Self::Leaf,
        Self::Glaze,
        Self::Wood,
    ];

    fn paint(self, u: f32, v: f32) -> Paint {
        match self {
            Self::RussetSkin => skin(u, v, 0.0, 0.75),
            Self::RedSkin => skin(u, v, 0.55, 0.0),
            Self::Leaf => leaf(u, v),
            Self::Glaze => glaze(u, v),
            Self::Wood => wood(u, v),
        }
    }
}

/// The first level of every material, in order.
pub fn texels() -> Vec<[u8; 4]> {
    let centres = || (0..TEXTURE_SIZE_PX).map(|i| (i as f32 + 0.5) / TEXTURE_SIZE_PX as f32);
    let layer = move |material: Material| {
        centres().flat_map(move |v| centres().map(move |u| material.paint(u, v)))
    };
    Material::ALL
        .into_iter()
        .flat_map(layer)
        .map(|paint| paint.map(|channel| channel as u8))
        .collect()
}

fn mix(from: Paint, to: Paint, amount: f32) -> Paint {
    [0, 1, 2, 3].map(|i| from[i] + (to[i] - from[i]) * amount)
}

fn smoothstep(from: f32, to: f32, x: f32) -> f32 {
    let t = ((x - from) / (to - from)).clamp(0.0, 1.0);
    t * t * (3.0 - 2.0 * t)
}

/// Smooth noise from 0 to 1, on a lattice of this many cells that tiles the unit square.
fn noise(u: f32, v: f32, [columns, rows]: [u32; 2]) -> f32 {
    let (x, y) = (
        u.rem_euclid(1.0) * columns as f32,
        v.rem_euclid(1.0) * rows as f32,
    );
    let corner = |dx: u32, dy: u32| {
        let cell = (x as u32 + dx) % columns + (y as u32 + dy) % rows * 1021 + columns * 7919;
        let hash = cell.wrapping_mul(0x9e37_79b9);
        ((hash ^ hash >> 15).wrapping_mul(0x85eb_ca6b) >> 16) as f32 / 65535.0
    };
    let (s, t) = (
        smoothstep(0.0, 1.0, x.fract()),
        smoothstep(0.0, 1.0, y.fract()),
    );
    let row = |dy| corner(0, dy) * (1.0 - s) + corner(1, dy) * s;
    row(0) * (1.0 - t) + row(1) * t
}

/// Four octaves of [`noise`].
fn clouds(u: f32, v: f32, cells: [u32; 2]) -> f32 {
    (0..4)
        .map(|octave| noise(u, v, cells.map(|count| count << octave)) * (8 >> octave) as f32 / 15.0)
        .sum()
}

/// Green-gold, streaked with red, under a net of rough brown russeting and pale pores.
fn skin(u: f32, v: f32, redness: f32, russeting: f32) -> Paint {
    let ground = mix(
        [168.0, 160.0, 44.0, 215.0],
        [214.0, 160.0, 48.0, 215.0],
        clouds(u, v, [4, 2]),
    );
    let blush = 0.9 * noise(u, v, [3, 2]) + 0.6 * clouds(u, v, [36, 3]) + redness
        - 0.9 * smoothstep(0.24, 0.05, v);
    let ripe = mix(
        ground,
        [190.0, 58.0, 26.0, 222.0],
        smoothstep(0.55, 1.15, blush),
    );
    let ripe = mix(
        ripe,
        [128.0, 18.0, 22.0, 228.0],
        smoothstep(1.05, 1.6, blush),
    );
    let net = 0.5 * clouds(u, v, [7, 4])
        + 0.25 * clouds(u, v, [48, 30])
        + 0.25 * noise(u, v, [200, 200])
        + smoothstep(0.22, 0.04, v);
    let rough = mix(
        [132.0, 84.0, 36.0, 90.0],
        [176.0, 122.0, 56.0, 110.0],
        noise(u, v, [256, 160]),
    );
    let russeted = mix(
        ripe,
        rough,
        0.9 * smoothstep(0.7, 1.12, net + 0.54 * russeting),
    );
    mix(
        russeted,
        [226.0, 196.0, 128.0, 150.0],
        0.7 * smoothstep(0.93, 1.0, noise(u, v, [220, 130])),
    )
}

fn leaf(u: f32, v: f32) -> Paint {
    let from_rib = (2.0 * u - 1.0).abs();
    let from_vein = ((8.0 * v - 1.7 * from_rib).rem_euclid(1.0) - 0.5).abs();
    let vein = smoothstep(0.07, 0.02, from_rib).max(0.5 * smoothstep(0.08, 0.01, from_vein));
    let blade = mix(
        [36.0, 78.0, 24.0, 150.0],
        [78.0, 122.0, 36.0, 170.0],
        clouds(u, v, [4, 6]),
    );
    mix(blade, [150.0, 172.0, 78.0, 120.0], vein)
}

/// Speckled stoneware with blue bands; `v` is the distance from the centre.
fn glaze(u: f32, v: f32) -> Paint {
    let band = |centre: f32, half_width: f32| {
        smoothstep(half_width + 0.003, half_width, (v - centre).abs())
    };
    let clay = mix(
        [206.0, 204.0, 194.0, 235.0],
        [150.0, 138.0, 120.0, 200.0],
        smoothstep(0.9, 1.0, noise(u, v, [500, 120])),
    );
    mix(
        clay,
        [34.0, 66.0, 116.0, 240.0],
        band(0.94, 0.02).max(band(0.89, 0.003)),
    )
}

/// Three planks, with the grain along `u`.
fn wood(u: f32, v: f32) -> Paint {
    let (plank, across) = ((3.0 * v).floor(), (3.0 * v).fract());
    let u = u + 0.37 * plank;
    let rings = (34.0 * v + 5.0 * clouds(u, v + 0.21 * plank, [2, 5])).fract();
    let grain = 0.35 * rings * smoothstep(1.0, 0.8, rings)
        + 0.5 * clouds(u, v, [5, 60])
        + 0.15 * noise(u, plank / 3.0, [2, 3]);
    let timber = mix(
        [150.0, 104.0, 64.0, 140.0],
        [58.0, 34.0, 20.0, 90.0],
        smoothstep(0.1, 0.85, grain),
    );
    mix(
        timber,
        [20.0, 12.0, 8.0, 0.0],
        smoothstep(0.486, 0.497, (across - 0.5).abs()),
    )
}
