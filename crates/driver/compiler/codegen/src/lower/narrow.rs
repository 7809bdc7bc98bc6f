//! Bytes and halves in shared and private memory, which are addressed in words.

use russet_ir::{Access, Atomic, Builder, Machine, Space, Value, Values, Width};

/// The word that holds an element, the element's first bit in it, and a mask of its size.
fn locate(b: &Builder, width: Width, offset: Value) -> (Value, Value, u32) {
    let mask = (1 << (8 * width.bytes())) - 1;
    (b.iand(offset, !3), b.ishl(b.iand(offset, 3), 3), mask)
}

fn load_word(b: &Builder, space: Space, offset: Value) -> Value {
    b.machine(Machine::Load(space, Access::words(1)), &[offset])[0]
}

pub fn load(b: &Builder, space: Space, width: Width, offset: Value) -> Values {
    let (word, shift, mask) = locate(b, width, offset);
    Values::from_slice(&[b.iand(b.ushr(load_word(b, space, word), shift), mask)])
}

pub fn store(b: &Builder, space: Space, width: Width, offset: Value, data: Value) -> Values {
    let (word, shift, mask) = locate(b, width, offset);
    let others = b.inot(b.ishl(mask, shift));
    let bits = b.ishl(b.iand(data, mask), shift);
    if space == Space::Shared {
        // Other lanes may be writing the rest of the word.
        b.machine(Machine::Atomic(space, Atomic::And), &[word, others]);
        b.machine(Machine::Atomic(space, Atomic::Or), &[word, bits]);
    } else {
        let merged = b.ior(b.iand(load_word(b, space, word), others), bits);
        b.machine(Machine::Store(space, Access::words(1)), &[word, merged]);
    }
    Values::new()
}
