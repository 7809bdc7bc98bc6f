//! What compute shaders can say, and how large they can be.

use ash::vk::{self, ShaderStageFlags as Stage};
use zerocopy::IntoBytes;

use crate::harness::{Binding, Gpu, Inputs, Scene};

pub fn narrow_values_load_from_every_kind_of_block(gpu: &Gpu) {
    let source = "RESULTS(uvec3)
        #define NARROW { uint8_t first; int8_t second; int16_t third; float16_t fourth; }
        layout(binding = 1, scalar) buffer Stored NARROW stored;
        layout(binding = 2, scalar) uniform Uniform NARROW constant;
        layout(push_constant, scalar) uniform Pushed NARROW pushed;
        #define WIDEN(block) uvec3(uint(block.first), int(block.second) * int(block.third), float(block.fourth))
        void main() {
            results[0] = WIDEN(stored); results[1] = WIDEN(constant); results[2] = WIDEN(pushed);
            stored.second = int8_t(7); stored.fourth = float16_t(1.0);
        }";
    // 200, -3, -1000 and 10.0.
    let bytes = [200u8, 0xfd, 0x18, 0xfc, 0x00, 0x49, 9, 9];
    let (stored, constant) = (gpu.buffer(&bytes), gpu.buffer(&bytes));
    let inputs = Inputs {
        push_constants: bytes.into(),
        ..[Binding::storage(&stored), Binding::uniform(&constant)].into()
    };
    let results = gpu.evaluate::<[u32; 3]>(source, inputs, 3);
    assert_eq!(results, [[200, 3000, 10]; 3]);
    assert_eq!(stored.read::<u8>(), [200, 7, 0x18, 0xfc, 0x00, 0x3c, 9, 9]);
}

pub fn unsigned_fields_pack_and_unpack(gpu: &Gpu) {
    let source = "RESULTS(uint)
        layout(binding = 1) buffer Given { uint word; };
        void main() {
            vec4 bytes = unpackUnorm4x8(word);
            results[0] = packUnorm4x8(bytes.wzyx);
            results[1] = packUnorm2x16(unpackUnorm2x16(word).yx);
            results[2] = packUnorm2x16(vec2(bytes.x, -bytes.y) * 100.0);
            results[3] = floatBitsToUint(bytes.w);
        }";
    let given = Binding::storage(&gpu.buffer(&[0xff80_3301u32]));
    let results = gpu.evaluate::<u32>(source, [given], 4);
    assert_eq!(
        results,
        [0x0133_80ff, 0x3301_ff80, 100 * 257, 1f32.to_bits()]
    );
}

pub fn blocks_pack_tightly(gpu: &Gpu) {
    let source = "RESULTS(uint)
        layout(binding = 1, std430) uniform Standard { uint words[8]; };
        layout(binding = 2, scalar) uniform Scalar { uint first; uvec3 triples[3]; };
        void main() { results[0] = words[5]; results[1] = triples[2].y; }";
    let words = Binding::uniform(&gpu.buffer(&Vec::from_iter(0..16u32)));
    let results = gpu.evaluate::<u32>(source, [words.clone(), words], 2);
    assert_eq!(results, [5, 8]);
}

pub fn all_push_constants_arrive(gpu: &Gpu) {
    let words = Vec::from_iter(100..100 + gpu.limits.max_push_constants_size / 4);
    let count = words.len();
    let source = format!(
        "RESULTS(uint) layout(local_size_x = {count}) in;
        layout(push_constant) uniform Pushed {{ uint words[{count}]; }};
        void main() {{ results[gl_LocalInvocationIndex] = words[gl_LocalInvocationIndex]; }}"
    );
    let inputs = Inputs {
        push_constants: words.as_bytes().into(),
        ..[].into()
    };
    assert_eq!(gpu.evaluate::<u32>(&source, inputs, count), words);
}

pub fn pointers_lead_through_a_list(gpu: &Gpu) {
    let source = r#"RESULTS(uint)
        layout(buffer_reference) buffer Node;
        layout(buffer_reference) buffer Node { Node next; uint value; };
        AT(1) uniform Head { Node head; };
        void main() {
            debugPrintfEXT("This has no meaning for the driver");
            Node node = head;
            for (int i = 0; i < 3; i++, node = node.next) results[i] = node.value;
        }"#;
    let link = |next, value| gpu.address(&gpu.buffer(&[next, value]));
    let head = gpu.buffer(&[[7, 8, 9].into_iter().fold(0u64, link)]);
    let results = gpu.evaluate::<u32>(source, [Binding::uniform(&head)], 3);
    assert_eq!(results, [9, 8, 7]);
}

pub fn dot_products_widen_and_saturate(gpu: &Gpu) {
    let source = r#"RESULTS(int) AT(1) uniform Operands { int a, b; ivec3 c; };
        #define DOT(number) spirv_instruction(extensions = ["SPV_KHR_integer_dot_product"], \
            capabilities = [6016, 6018, 6019], id = number)
        DOT(4450) int signedPacked(int a, int b, spirv_literal int packing);
        DOT(4451) uint unsignedPacked(int a, int b, spirv_literal int packing);
        DOT(4452) int mixedPacked(int a, int b, spirv_literal int packing);
        DOT(4453) int saturatedPacked(int a, int b, int sum, spirv_literal int packing);
        DOT(4450) int signedVector(ivec3 a, ivec3 b);
        void main() {
            results[0] = signedPacked(a, b, 0);
            results[1] = int(unsignedPacked(a, b, 0));
            results[2] = mixedPacked(a, b, 0);
            results[3] = saturatedPacked(a, b, 0x7ffffffe, 0);
            results[4] = signedVector(c, c.yzx);
        }"#;
    let operands = gpu.buffer(&[0x0302_01ffu32, 0x0605_04fe, 0, 0, 1000, 20, !2, 0]);
    assert_eq!(
        gpu.evaluate::<i32>(source, [Binding::uniform(&operands)], 5),
        [
            2 + 32,
            255 * 254 + 32,
            32 - 254,
            i32::MAX,
            20_000 - 60 - 3000
        ]
    );
}

pub fn released_writes_are_acquired(gpu: &Gpu) {
    const GROUPS: u32 = 50;
    // The last workgroup to finish adds up what all the others wrote.
    let source = "#pragma use_vulkan_memory_model
        AT(0) devicecoherent buffer Shared { uint finished, total, parts[]; };
        void main() {
            parts[gl_WorkGroupID.x] = gl_WorkGroupID.x;
            uint before = atomicAdd(finished, 1, gl_ScopeDevice, gl_StorageSemanticsBuffer, gl_SemanticsAcquireRelease);
            if (before + 1 == gl_NumWorkGroups.x)
                for (uint group = 0; group <= before; group++) total += parts[group];
        }";
    let words = gpu.zeroed(4 * (2 + GROUPS as usize));
    let inputs = [Binding::storage(&words)].into();
    gpu.dispatch(
        gpu.glsl(Stage::COMPUTE, source),
        &inputs,
        |commands| unsafe { gpu.cmd_dispatch(commands, GROUPS, 1, 1) },
    );
    assert_eq!(words.read::<u32>()[..2], [GROUPS, (0..GROUPS).sum()]);
}

pub fn all_shared_memory_starts_at_zero(gpu: &Gpu) {
    let words = gpu.limits.max_compute_shared_memory_size / 4;
    let source = format!(
        "RESULTS(uint) layout(local_size_x = 64) in; shared uint words[{words}] = {{}};
        void main() {{
            for (uint i = gl_LocalInvocationIndex; i < {words}; i += 64) words[i] += i;
            barrier();
            for (uint i = 63 - gl_LocalInvocationIndex; i < {words}; i += 64)
                atomicAdd(results[gl_WorkGroupID.x], words[i]);
        }}"
    );
    let sums = gpu.zeroed(4 * 6);
    let inputs = [Binding::storage(&sums)].into();
    gpu.dispatch(
        gpu.glsl(Stage::COMPUTE, &source),
        &inputs,
        |commands| unsafe { gpu.cmd_dispatch(commands, 6, 1, 1) },
    );
    assert_eq!(sums.read::<u32>(), [(0..words).sum(); 6]);
}

pub fn each_axis_takes_the_largest_workgroup_and_the_most_of_them(gpu: &Gpu) {
    let source = "RESULTS(uint) layout(local_size_x_id = 0, local_size_y_id = 1, local_size_z_id = 2) in;
        void main() {
            for (int axis = 0; axis < 3; axis++) atomicAdd(results[axis], gl_GlobalInvocationID[axis]);
        }";
    let entries = [0, 1, 2].map(|axis| vk::SpecializationMapEntry {
        constant_id: axis,
        offset: 4 * axis,
        size: 4,
    });
    let limits = &gpu.limits;
    for axis in 0..3 {
        let along =
            |value, others| std::array::from_fn(|it| if it == axis { value } else { others });
        let largest = limits.max_compute_work_group_size[axis];
        assert_eq!(largest, limits.max_compute_work_group_invocations);
        for (size, first, count) in [
            (largest, 3, 2),
            (1, 0, limits.max_compute_work_group_count[axis]),
        ] {
            let (sizes, sums): ([u32; 3], _) = (along(size, 1), gpu.zeroed(12));
            let constants = vk::SpecializationInfo::default()
                .map_entries(&entries)
                .data(sizes.as_bytes());
            let stage = gpu
                .glsl(Stage::COMPUTE, source)
                .specialization_info(&constants);
            let ([a, b, c], [x, y, z]) = (along(first, 0), along(count, 1));
            gpu.dispatch(
                stage,
                &[Binding::storage(&sums)].into(),
                |commands| unsafe {
                    gpu.cmd_set_device_mask(commands, 1);
                    gpu.cmd_dispatch_base(commands, a, b, c, x, y, z)
                },
            );
            let sum = (first * size..(first + count) * size).sum();
            assert_eq!(sums.read::<u32>(), along(sum, 0));
        }
    }
}

type Operations = vk::SubgroupFeatureFlags;

/// An expression of the lane `i`, and its value.
type LaneOperation = (Operations, &'static str, fn(u32) -> u32);

#[rustfmt::skip]
const SUBGROUP_OPERATIONS: [LaneOperation; 13] = [
    (Operations::BASIC, "subgroupElect() ? gl_SubgroupSize : 0", |i| if i == 0 { 32 } else { 0 }),
    (Operations::VOTE, "uint(subgroupAll(i < 31)) + 2 * uint(subgroupAny(i == 9)) + 4 * uint(subgroupAllEqual(i / 32))", |_| 6),
    (Operations::ARITHMETIC, "subgroupExclusiveAdd(i)", |i| (0..i).sum()),
    (Operations::ARITHMETIC, "uint(subgroupMin(abs(float(i) - 40)))", |_| 9),
    (Operations::BALLOT, "subgroupBallotExclusiveBitCount(subgroupBallot(i % 3 == 0))", |i| i.div_ceil(3)),
    (Operations::BALLOT, "subgroupBroadcast(i * i, subgroupMax(i) - 26)", |_| 25),
    (Operations::SHUFFLE, "subgroupShuffle(i * 2, 31 - i)", |i| 62 - 2 * i),
    (Operations::SHUFFLE, "subgroupShuffleXor(i, 5)", |i| i ^ 5),
    (Operations::SHUFFLE_RELATIVE, "subgroupShuffleUp(i, 2) * uint(i >= 2)", |i| i.saturating_sub(2)),
    (Operations::CLUSTERED, "subgroupClusteredOr(1u << i, 4)", |i| 15 << (i & 28)),
    (Operations::QUAD, "subgroupQuadBroadcast(i, 2)", |i| i & 28 | 2),
    (Operations::QUAD, "subgroupQuadSwapVertical(i)", |i| i ^ 2),
    (Operations::QUAD, "subgroupQuadSwapDiagonal(i)", |i| i ^ 3),
];

pub fn full_subgroups_do_every_operation(gpu: &Gpu) {
    let (v11, v13) = (&gpu.properties.v11, &gpu.properties.v13);
    let tested = SUBGROUP_OPERATIONS
        .iter()
        .fold(Operations::empty(), |all, row| all | row.0);
    assert_eq!(tested, v11.subgroup_supported_operations);
    assert_eq!(
        [
            v11.subgroup_size,
            v13.min_subgroup_size,
            v13.max_subgroup_size
        ],
        [32; 3]
    );
    assert_eq!(v13.required_subgroup_size_stages, Stage::COMPUTE);

    let (lanes, count) = (
        32 * v13.max_compute_workgroup_subgroups,
        SUBGROUP_OPERATIONS.len(),
    );
    let source = format!(
        "RESULTS(uint[{count}]) layout(local_size_x = {lanes}) in;
        void main() {{
            uint i = gl_SubgroupInvocationID;
            results[gl_SubgroupID * 32 + i] = uint[]({});
        }}",
        SUBGROUP_OPERATIONS.map(|row| row.1).join(",\n")
    );
    let mut size =
        vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo::default().required_subgroup_size(32);
    let stage = gpu
        .glsl(Stage::COMPUTE, &source)
        .flags(vk::PipelineShaderStageCreateFlags::REQUIRE_FULL_SUBGROUPS)
        .push_next(&mut size);
    let results = gpu.zeroed(4 * count * lanes as usize);
    gpu.dispatch(
        stage,
        &[Binding::storage(&results)].into(),
        |commands| unsafe { gpu.cmd_dispatch(commands, 1, 1, 1) },
    );
    for (lane, results) in (0..).zip(results.read::<u32>().chunks(count)) {
        assert_eq!(
            results,
            SUBGROUP_OPERATIONS.map(|row| row.2(lane % 32)),
            "in lane {lane}"
        );
    }
}

pub fn fragments_form_subgroups_of_quads(gpu: &Gpu) {
    let stages = gpu.properties.v11.subgroup_supported_stages;
    assert_eq!(stages, Stage::COMPUTE | Stage::FRAGMENT);
    let scene = Scene {
        fragment: "OUT(0) vec4 color; void main() {
            uvec4 lanes = subgroupBallot(true);
            color.xy = subgroupQuadSwapDiagonal(floor(gl_FragCoord.xy));
            color.z = subgroupAdd(1) - subgroupBallotBitCount(lanes);
            color.w = subgroupInclusiveAdd(1) - subgroupBallotExclusiveBitCount(lanes);
        }",
        ..Scene::default()
    };
    gpu.expect(&scene.draw(gpu, 3)[0], |x, y, _| {
        [x ^ 1, y ^ 1, 0, 1].map(|it| it as f32)
    });
}
