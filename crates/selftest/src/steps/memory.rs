//! Device, shared and private memory. No result depends on the order in which threads run.

use russet_ir::{Access, Atomic, Builtin, Machine, Space, SystemValue, Value, Width};

use super::Step;
use super::kernel::{GROUP_THREADS, Inputs, Kernel, SHARED_BYTES, THREADS, kernel};

const ATOMICS: [Atomic; 11] = {
    use Atomic::*;
    [
        Add,
        Subtract,
        SignedMin,
        SignedMax,
        UnsignedMin,
        UnsignedMax,
        And,
        Or,
        Xor,
        Exchange,
        CompareExchange,
    ]
};
/// More than a lane has registers.
const LIVE_VALUES: u32 = 120;

fn atomic(k: &Kernel, space: Space, atomic: Atomic, address: &[Value]) -> Value {
    let data = &k.inputs[1..2 + usize::from(atomic == Atomic::CompareExchange)];
    k.machine(Machine::Atomic(space, atomic), &[address, data].concat())[0]
}

/// Leaves the new word in one column, and the old in the next.
fn device_atomic(k: &Kernel, kind: Atomic) {
    let (base, place) = (k.result_base, k.place());
    k.store_global(base, place, &k.inputs[..1]);
    k.machine(Machine::MemoryBarrier, &[]);
    k.result(atomic(
        k,
        Space::Global,
        kind,
        &[base.low, base.high, place],
    ));
}

/// Stores this thread's first input in shared memory, and gives its offset.
fn share(k: &Kernel) -> Value {
    k.shader_mut().info.shared_bytes = SHARED_BYTES;
    let offset = k.ishl(k.builtin(Builtin::LocalInvocationIndex), 2);
    k.machine(
        Machine::Store(Space::Shared, Access::words(1)),
        &[offset, k.inputs[0]],
    );
    k.machine(Machine::WorkgroupBarrier, &[]);
    offset
}

fn load_shared(k: &Kernel, offset: Value) -> Value {
    k.machine(Machine::Load(Space::Shared, Access::words(1)), &[offset])[0]
}

pub fn steps() -> Vec<Step> {
    vec![
        kernel("memory/special registers", Inputs::Integers, |k| {
            use SystemValue::*;
            let per_axis = (0..3).flat_map(|axis| {
                [ThreadInGrid, ThreadInGroup, GroupInGrid, GroupSize].map(|value| value(axis))
            });
            for value in per_axis.chain([ThreadIndexInGroup, LaneInSubgroup, SubgroupInGroup]) {
                k.result(k.system(value));
            }
        }),
        kernel("memory/bytes and halves", Inputs::Integers, |k| {
            for width in [Width::Bits8, Width::Bits16] {
                let from = k.imul(k.thread, 3 * width.bytes());
                let loaded = k.load_global(Access::one(width), k.input_base, from);
                k.results(&loaded);
                k.store_global_as(
                    Access::one(width),
                    k.result_base,
                    k.iadd(k.place(), width.bytes()),
                    &loaded,
                );
            }
        }),
        kernel("memory/vectors", Inputs::Integers, |k| {
            for count in 2..=4 {
                let columns = [(); 4].map(|()| k.column());
                let offset = k.ishl(k.thread, 4);
                let words = k.load_global(Access::words(count), k.input_base, offset);
                k.store_global(k.result_base, k.iadd(offset, columns[0]), &words);
            }
        }),
        kernel("memory/shared", Inputs::Integers, |k| {
            let mirrored = k.isub(4 * (GROUP_THREADS - 1), share(k));
            k.result(load_shared(k, mirrored));
        }),
        kernel("memory/private array", Inputs::Integers, |k| {
            let array = k.array(32);
            k.for_range(0, 32, |index| {
                k.set_element(
                    array,
                    k.iand(k.iadd(index, k.thread), 31),
                    k.imad(index, k.inputs[0], 1),
                );
            });
            k.result(k.get_element(array, k.iand(k.inputs[1], 31)));
        }),
        kernel("memory/spills", Inputs::Integers, |k| {
            let load = |index: u32| {
                let word = k.iand(k.imad(k.thread, 5, index), 4 * THREADS - 1);
                k.load_global(Access::words(1), k.input_base, k.ishl(word, 2))[0]
            };
            let live: Vec<_> = (0..LIVE_VALUES).map(load).collect();
            k.machine(Machine::MemoryBarrier, &[]);
            k.result(
                live.into_iter()
                    .rfold(load(LIVE_VALUES), |sum, value| k.imad(sum, 3, value)),
            );
        }),
        kernel("atomics/device", Inputs::Integers, |k| {
            ATOMICS.into_iter().for_each(|kind| device_atomic(k, kind));
        }),
        kernel("atomics/device floats", Inputs::Quarters, |k| {
            device_atomic(k, Atomic::FloatAdd)
        }),
        kernel("atomics/contended", Inputs::Integers, |k| {
            let (base, offset) = (k.result_base, k.ishl(k.iand(k.thread, 3), 2));
            atomic(
                k,
                Space::Global,
                Atomic::Add,
                &[base.low, base.high, offset],
            );
        }),
        kernel("atomics/shared", Inputs::Integers, |k| {
            for kind in ATOMICS {
                let offset = share(k);
                k.result(atomic(k, Space::Shared, kind, &[offset]));
                k.machine(Machine::WorkgroupBarrier, &[]);
                k.result(load_shared(k, offset));
                k.machine(Machine::WorkgroupBarrier, &[]);
            }
        }),
    ]
}
