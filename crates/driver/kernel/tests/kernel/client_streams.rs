//! The records of a client's compute stream, through the encoder that our Vulkan driver calls.

use russet_firmware_abi::Wire;
use russet_streams::apple9::cdm::{Block, Grid, LaunchHeader};
use serde_json::{Value, json};

use crate::records::{self, list, number, numbers};

/// A launch and its barrier.
const DISPATCH_BYTES: u64 = 0x2c;

/// Builds one dispatch, or a stream of those that its inputs give as bytes.
pub fn client_stream(inputs: &Value, out: &mut [u8]) {
    let mut words = Vec::new();
    if inputs["dispatches"].is_null() {
        let n = |key: &str| number(&inputs[key]);
        let triple = |key: &str| numbers(&inputs[key]).map(|count| count as u32);
        // The record gives the first two words, in which our driver sets two more bits.
        let header = LaunchHeader::from_bits(
            LaunchHeader::new().into_bits() >> 64 << 64
                | u128::from(n("constant") << 32 | n("config")),
        );
        let grid = Grid::Direct {
            threads: triple("grid"),
            group: triple("threadgroup"),
        };
        words.extend_from_slice(&header.encode(n("shader_va"), grid));
        words.extend_from_slice(
            &Block::Barrier {
                flags: n("tail") as u32 & 0xf_ffff,
            }
            .encode(),
        );
    } else {
        for dispatch in list(&inputs["dispatches"]) {
            let bytes = records::bytes(&json!([[0, dispatch["hex"]]]), DISPATCH_BYTES);
            words.extend(bytes.chunks(u32::SIZE).map(|word| u32::get_at(word, 0)));
        }
        words.extend_from_slice(&Block::Terminate.encode());
    }
    for (word, bytes) in words.iter().zip(out.chunks_mut(u32::SIZE)) {
        word.put_at(bytes, 0);
    }
}
