//! Every feature of every format, with each tiling and modifier and in buffers.

mod buffers;
mod images;
mod reference;

use ash::vk::{self, FormatFeatureFlags2 as Features, ImageTiling as Tiling};

use self::reference::{BLOCKS, Class, Picture};
use crate::harness::{Binding, Gpu};

/// Vulkan 1.0's formats, and those that extensions up to number 700 could add.
fn all_formats() -> impl Iterator<Item = vk::Format> {
    let added =
        (0..700).flat_map(|extension| (0..35).map(move |it| 1_000_000_000 + extension * 1000 + it));
    let known = |format: &vk::Format| format!("{format:?}").parse::<i32>().is_err();
    (1..=184)
        .chain(added)
        .map(vk::Format::from_raw)
        .filter(known)
}

/// Where a format's data lies.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Home {
    Buffer,
    Image(Tiling),
    Shared { modifier: u64 },
}

fn homes(gpu: &Gpu, format: vk::Format) -> Vec<(Home, Features)> {
    let (mut wide, mut modifiers) = (vk::FormatProperties3::default(), [Default::default(); 8]);
    let mut list = vk::DrmFormatModifierPropertiesList2EXT::default()
        .drm_format_modifier_properties(&mut modifiers);
    let mut properties = vk::FormatProperties2::default()
        .push_next(&mut wide)
        .push_next(&mut list);
    unsafe {
        gpu.instance
            .get_physical_device_format_properties2(gpu.physical, format, &mut properties)
    };
    let count = list.drm_format_modifier_count as usize;
    let shared = modifiers[..count].iter().map(|it| {
        (
            Home::Shared {
                modifier: it.drm_format_modifier,
            },
            it.drm_format_modifier_tiling_features,
        )
    });
    let own = [
        (Home::Buffer, wide.buffer_features),
        (Home::Image(Tiling::OPTIMAL), wide.optimal_tiling_features),
        (Home::Image(Tiling::LINEAR), wide.linear_tiling_features),
    ];
    own.into_iter().chain(shared).collect()
}

/// One aspect of a format in one home.
struct Subject<'a> {
    gpu: &'a Gpu,
    format: vk::Format,
    home: Home,
    picture: &'a Picture,
}

/// Features that come together, and what uses them.
type Check = (&'static [Features], fn(&Subject) -> Result<(), String>);

impl Subject<'_> {
    /// Makes GLSL fit the class: `#` is the prefix of its types.
    fn typed(&self, source: &str) -> String {
        let prefix = match self.picture.class {
            Class::Float => "",
            Class::Unsigned => "u",
            Class::Signed => "i",
        };
        source.replace('#', prefix)
    }

    /// Runs a statement for each block `i`. It may read `given[i]` and write `results[i]`.
    fn for_each_block(
        &self,
        declaration: &str,
        binding: Binding,
        statement: &str,
    ) -> Vec<[f64; 4]> {
        let source = self.typed(&format!(
            "RESULTS(#vec4) AT(1) readonly buffer Given {{ #vec4 given[]; }}; AT(2) {declaration};
            layout(local_size_x = {BLOCKS}) in;
            void main() {{ int i = int(gl_LocalInvocationIndex); ivec2 block = ivec2(i % 4, i / 4); {statement}; }}"
        ));
        let given = Binding::storage(&self.gpu.buffer(&self.picture.words()));
        self.picture.colors_of(
            &self
                .gpu
                .evaluate(&source, [given, binding], BLOCKS as usize),
        )
    }

    fn compare(&self, found: &[[f64; 4]], expected: &[[f64; 4]], steps: f64) -> Result<(), String> {
        let is_near = |(found, expected): (&[f64; 4], &[f64; 4])| {
            (0..4).all(|it| (found[it] - expected[it]).abs() <= steps * self.picture.tolerance[it])
        };
        assert_eq!(found.len(), expected.len());
        match found.iter().zip(expected).position(|pair| !is_near(pair)) {
            Some(block) => Err(format!(
                "block {block} is {:?}, not {:?}",
                found[block], expected[block]
            )),
            None => Ok(()),
        }
    }

    /// Colours must be the picture's, to within half a step.
    fn expect(&self, found: &[[f64; 4]]) -> Result<(), String> {
        self.compare(found, &self.picture.colors, 0.5)
    }

    /// Bytes must have been doubled by an atomic addition.
    fn expect_doubled(&self, bytes: &[u8]) -> Result<(), String> {
        let doubled = self
            .picture
            .words()
            .into_iter()
            .map(|[red, ..]| [red.wrapping_mul(2), 0, 0, 1]);
        self.compare(
            &self.picture.decode(bytes),
            &self.picture.colors_of(&Vec::from_iter(doubled)),
            0.0,
        )
    }

    /// The qualifier of the formats that have atomics.
    fn atomic_layout(&self) -> &'static str {
        if self.picture.class == Class::Signed {
            "layout(r32i)"
        } else {
            "layout(r32ui)"
        }
    }
}

fn check(gpu: &Gpu, checks: &[Check], wanted: fn(Home) -> bool) {
    let (mut wrong, mut count) = (Vec::new(), 0);
    for format in all_formats() {
        let homes = homes(gpu, format).into_iter();
        for (home, features) in
            homes.filter(|(home, features)| wanted(*home) && !features.is_empty())
        {
            let mut untested = features;
            for (used, check) in checks.iter().filter(|(used, _)| features.contains(used[0])) {
                used.iter().for_each(|&feature| untested &= !feature);
                for picture in &reference::pictures(format) {
                    gpu.scoped(|| {
                        let cause = check(&Subject {
                            gpu,
                            format,
                            home,
                            picture,
                        })
                        .err();
                        wrong.extend(
                            cause.map(|cause| format!("{format:?} in {home:?}, {used:?}: {cause}")),
                        );
                    });
                    count += 1;
                }
            }
            assert!(
                untested.is_empty(),
                "no test uses {untested:?} of {format:?}"
            );
        }
    }
    println!("{count} checks");
    assert!(count > 0 && wrong.is_empty(), "{}", wrong.join("\n"));
}

pub fn every_buffer_format_has_its_features(gpu: &Gpu) {
    check(gpu, buffers::CHECKS, |home| home == Home::Buffer);
}

pub fn every_optimal_format_has_its_features(gpu: &Gpu) {
    check(gpu, images::CHECKS, |home| {
        home == Home::Image(Tiling::OPTIMAL)
    });
}

pub fn every_linear_format_has_its_features(gpu: &Gpu) {
    check(gpu, images::CHECKS, |home| {
        home == Home::Image(Tiling::LINEAR)
    });
}

pub fn every_shared_format_has_its_features(gpu: &Gpu) {
    check(gpu, images::CHECKS, |home| {
        matches!(home, Home::Shared { .. })
    });
}
