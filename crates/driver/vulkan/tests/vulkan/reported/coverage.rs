//! Nothing is reported without a test, and no test is credited with what is not reported.

use std::collections::BTreeSet;

use ash::vk::{self, TaggedStructure};

use super::{DESCRIPTIVE, ELSEWHERE, HERE};
use crate::harness::{Features, Gpu, Properties};

/// The fields that are neither zero nor empty, from the pretty `Debug` text of structures.
fn set_fields(text: &str) -> impl Iterator<Item = String> {
    let fields = text.lines().filter_map(|line| line.trim().split_once(": "));
    fields
        .filter(|(name, value)| {
            !matches!(*name, "s_type" | "p_next" | "_marker")
                && !matches!(*value, "0," | "0.0," | ",")
                && !value.ends_with('{')
        })
        // No descriptor can be updated after binding, so those limits repeat the plain ones.
        .map(|(name, _)| name.replace("update_after_bind_", ""))
}

fn reported(gpu: &Gpu) -> BTreeSet<String> {
    let mut features = Features::default();
    let mut chain = features.chain();
    let extensions = unsafe {
        gpu.instance
            .get_physical_device_features2(gpu.physical, &mut chain);
        gpu.instance
            .enumerate_device_extension_properties(gpu.physical)
            .unwrap()
    };
    let core = chain.features;
    let text = format!(
        "{core:#?}{features:#?}{:#?}{:#?}",
        gpu.limits, gpu.properties
    );
    let names = extensions
        .iter()
        .map(|it| it.extension_name_as_c_str().unwrap().to_str().unwrap());
    names
        .map(|name| name["VK_".len()..].into())
        .chain(set_fields(&text))
        .collect()
}

#[test]
fn all_that_is_reported_has_a_test() {
    let claims = HERE
        .iter()
        .copied()
        .chain(ELSEWHERE.iter().map(|(_, names)| *names));
    let claimed: BTreeSet<_> = claims
        .chain([DESCRIPTIVE])
        .flat_map(str::split_whitespace)
        .map(String::from)
        .collect();
    let reported = reported(&Gpu::new());
    let (untested, stale) = (&reported - &claimed, &claimed - &reported);
    assert!(
        untested.is_empty() && stale.is_empty(),
        "untested: {untested:?}\nnot reported: {stale:?}"
    );
    println!("{} features, limits and extensions", reported.len());
}

/// The structures of extensions outside Vulkan 1.3 that `ask` writes to.
fn answered<Head: Default + TaggedStructure>(
    ask: impl Fn(&mut Head),
) -> BTreeSet<vk::StructureType> {
    #[repr(C)]
    struct Probe(vk::BaseOutStructure<'static>, [u64; 256]);
    let numbers =
        (0..700).flat_map(|extension| (0..10).map(move |it| 1_000_000_000 + extension * 1000 + it));
    let kinds = numbers.map(vk::StructureType::from_raw).filter(|kind| {
        let name = format!("{kind:?}");
        name.starts_with("PHYSICAL_DEVICE")
            && !name.ends_with("_FEATURES")
            && !name.ends_with("_PROPERTIES")
    });
    let is_answered = |&s_type: &vk::StructureType| {
        let (mut head, mut probe) = (Head::default(), Probe(Default::default(), [0; 256]));
        probe.0.s_type = s_type;
        unsafe {
            (*(&raw mut head).cast::<vk::BaseOutStructure>()).p_next = (&raw mut probe).cast()
        };
        ask(&mut head);
        probe.1 != [0; 256]
    };
    kinds
        .filter(|&kind| kind != vk::StructureType::PHYSICAL_DEVICE_FEATURES_2)
        .filter(is_answered)
        .collect()
}

#[test]
fn the_harness_asks_for_every_structure_that_has_an_answer() {
    let Gpu {
        instance, physical, ..
    } = &Gpu::lawless();
    let features =
        answered(|head| unsafe { instance.get_physical_device_features2(*physical, head) });
    let properties =
        answered(|head| unsafe { instance.get_physical_device_properties2(*physical, head) });
    // The first three are those of Vulkan 1.1 to 1.3, which sum up the rest.
    assert_eq!(features, Features::TYPES[3..].iter().copied().collect());
    assert_eq!(properties, Properties::TYPES[3..].iter().copied().collect());
}
