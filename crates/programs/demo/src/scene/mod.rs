//! What is on the table. Y is up, and an apple has a radius of about one.

mod materials;
mod shapes;

use std::ops::Range;

pub use materials::{Material, TEXTURE_SIZE_PX, texels};
pub use shapes::{Mesh, Vertex};

/// Where an object stands, as the shaders take it.
#[derive(Clone, Copy, zerocopy::Immutable, zerocopy::IntoBytes)]
#[repr(C)]
pub struct Placement {
    origin: [f32; 3],
    scale: f32,
    rotation: [f32; 4],
}

impl Placement {
    /// Turns by `turn` about the object's own axis, then leans by `lean` towards the left. Radians.
    fn new(origin: [f32; 3], scale: f32, turn: f32, lean: f32) -> Self {
        let ((sy, cy), (sz, cz)) = ((turn / 2.0).sin_cos(), (lean / 2.0).sin_cos());
        Self {
            origin,
            scale,
            rotation: [-sz * sy, cz * sy, sz * cy, cz * cy],
        }
    }
}

pub struct Object {
    pub indices: Range<u32>,
    pub material: Material,
    pub placement: Placement,
}

pub struct Scene {
    pub mesh: Mesh,
    pub objects: Vec<Object>,
    /// The centre and radius of each apple.
    pub spheres: [[f32; 4]; 4],
}

impl Scene {
    pub fn still_life() -> Self {
        let mut mesh = Mesh::default();
        let apple = mesh.add_surface([64, 48], shapes::apple);
        let stem = mesh.add_surface([10, 12], shapes::stem);
        let leaf = mesh.add_surface([12, 24], shapes::leaf);
        let plate = mesh.add_surface([96, 40], shapes::plate);
        let table = mesh.add_surface([1, 1], shapes::table);

        let apples = [
            (
                Material::RussetSkin,
                Placement::new([-0.55, 1.0, 0.85], 1.0, 0.1, 0.10),
                true,
            ),
            (
                Material::RedSkin,
                Placement::new([-1.95, 1.03, -0.65], 0.95, 2.4, 0.28),
                false,
            ),
            (
                Material::RussetSkin,
                Placement::new([0.2, 0.98, -1.05], 0.97, 3.6, -0.16),
                false,
            ),
            (
                Material::RedSkin,
                Placement::new([3.05, 0.8, 1.0], 0.88, 5.6, 0.32),
                true,
            ),
        ];
        let mut objects = Vec::new();
        let mut add = |indices: &Range<u32>, material, placement| {
            objects.push(Object {
                indices: indices.clone(),
                material,
                placement,
            })
        };
        for (skin, placement, has_leaf) in apples {
            add(&apple, skin, placement);
            add(&stem, Material::Wood, placement);
            if has_leaf {
                add(&leaf, Material::Leaf, placement);
            }
        }
        add(
            &plate,
            Material::Glaze,
            Placement::new([-0.75, 0.0, -0.2], 2.7, 0.0, 0.0),
        );
        add(
            &table,
            Material::Wood,
            Placement::new([0.0; 3], 1.0, 0.42, 0.0),
        );
        let spheres = apples.map(
            |(
                _,
                Placement {
                    origin: [x, y, z],
                    scale,
                    ..
                },
                _,
            )| [x, y, z, 0.93 * scale],
        );
        Self {
            mesh,
            objects,
            spheres,
        }
    }
}
