#version 460
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_shader_subgroup_extended_types_int64 : require
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_ballot : require
#extension GL_KHR_shader_subgroup_clustered : require
#extension GL_KHR_shader_subgroup_quad : require
#extension GL_KHR_shader_subgroup_shuffle_relative : require
#extension GL_KHR_shader_subgroup_vote : require
layout(local_size_x = 32) in;
layout(push_constant) uniform Push { uint8_t step; int16_t factor; };
layout(binding = 0) uniform Inline { uint64_t base; };
layout(binding = 1) buffer Results { uint8_t bytes[32]; int16_t shorts[32]; uint64_t sums[32]; uvec4 lanes[32]; };

void main() {
    uint i = gl_SubgroupInvocationID;
    bytes[i] = uint8_t(i) * step;
    shorts[i] = int16_t(i) * factor;
    sums[i] = subgroupInclusiveAdd(base + i);
    uint above = subgroupShuffleDown(i, 1);
    uint odd = subgroupAny(i == 31) ? subgroupBallot((i & 1) == 1).x : 0;
    lanes[i] = uvec4(odd, subgroupClusteredMax(i, 8), subgroupQuadSwapHorizontal(i), i < 31 ? above : 32);
}
