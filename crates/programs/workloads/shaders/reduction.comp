#version 450
// Each workgroup sums its words by halving, and adds that to the total.

const uint SIZE = 256;
layout(local_size_x = SIZE) in;
layout(binding = 0) readonly buffer Words { uint words[]; };
layout(binding = 1) buffer Total { uint total; };
layout(push_constant) uniform Constants { uint count; };

shared uint sums[SIZE];

void main() {
    uint local = gl_LocalInvocationID.x, sum = 0;
    for (uint index = gl_GlobalInvocationID.x; index < count; index += gl_NumWorkGroups.x * SIZE) {
        sum += words[index];
    }
    sums[local] = sum;
    barrier();
    for (uint stride = SIZE / 2; stride > 0; stride /= 2) {
        if (local < stride) {
            sums[local] += sums[local + stride];
        }
        barrier();
    }
    if (local == 0) {
        atomicAdd(total, sums[0]);
    }
}
