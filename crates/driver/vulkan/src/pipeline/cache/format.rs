//! The bytes of a cache: Vulkan's header, our version, and then entries that each check themselves.
//!
//! | Part of an entry | Bytes |
//! |---|---|
//! | SHA-256 of the other parts | 32 |
//! | Key | 32 |
//! | Size of the program, little-endian | 4 |
//! | Program | That many |
//!
//! Invariant: data that is cut short or damaged gives the entries before the damage, and no others.

use ash::vk;
use hmac_sha256::Hash as Sha256;

use super::Key;

const VERSION: u32 = 1;
const CHECKSUM_BYTES: usize = 32;
const LABEL_BYTES: usize = size_of::<Key>() + size_of::<u32>();

/// The UUID in it names the chip and the build of the compiler.
pub fn header(device: &vk::PhysicalDeviceProperties) -> Vec<u8> {
    let words = [
        size_of::<vk::PipelineCacheHeaderVersionOne>() as u32,
        vk::PipelineCacheHeaderVersion::ONE.as_raw() as u32,
        device.vendor_id,
        device.device_id,
    ];
    [
        words.map(u32::to_le_bytes).as_flattened(),
        &device.pipeline_cache_uuid,
        &VERSION.to_le_bytes(),
    ]
    .concat()
}

pub fn entry(key: &Key, program: &[u8]) -> Vec<u8> {
    let checked = [&key.0[..], &(program.len() as u32).to_le_bytes(), program].concat();
    [&Sha256::hash(&checked)[..], &checked].concat()
}

pub fn program(entry: &[u8]) -> &[u8] {
    &entry[CHECKSUM_BYTES + LABEL_BYTES..]
}

/// The sound entries of `data`, if it has this header.
pub fn entries<'a>(header: &[u8], data: &'a [u8]) -> impl Iterator<Item = (Key, &'a [u8])> {
    let mut rest = data.strip_prefix(header).unwrap_or_default();
    std::iter::from_fn(move || {
        let (checksum, after) = rest.split_first_chunk::<CHECKSUM_BYTES>()?;
        let (key, after) = after.split_first_chunk()?;
        let program_bytes = u32::from_le_bytes(*after.first_chunk()?) as usize;
        let entry = rest.split_off(..program_bytes.checked_add(CHECKSUM_BYTES + LABEL_BYTES)?)?;
        (Sha256::hash(&entry[CHECKSUM_BYTES..]) == *checksum).then_some((Key(*key), entry))
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::Index;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn exactly_the_entries_before_any_damage_survive(
            programs in prop::collection::vec(prop::collection::vec(any::<u8>(), 0..90), 0..5),
            place: Index,
            flipped_bits: u8,
        ) {
            let header = header(&Default::default());
            let written = Vec::from_iter(programs.iter().map(|bytes| entry(&Key::of(bytes), bytes)));
            let mut data = [header.clone(), written.concat()].concat();
            let read = |data: &[u8]| Vec::from_iter(entries(&header, data).map(|(_, entry)| program(entry).to_vec()));
            prop_assert_eq!(&read(&data), &programs);

            let place = place.index(data.len());
            match flipped_bits % 4 {
                0 => data.truncate(place),
                _ => data[place] ^= flipped_bits,
            }
            let mut end = header.len();
            let sound = written.iter().take_while(|entry| {
                end += entry.len();
                end <= place
            });
            prop_assert_eq!(read(&data), &programs[..sound.count()]);
        }
    }
}
