#version 450
// Multiplies square matrices, in tiles that a workgroup shares.

const uint TILE = 16;
layout(local_size_x = TILE, local_size_y = TILE) in;
layout(binding = 0) readonly buffer Left { float left[]; };
layout(binding = 1) readonly buffer Right { float right[]; };
layout(binding = 2) writeonly buffer Product { float product[]; };
layout(push_constant) uniform Constants { uint side; };

shared float left_tile[TILE][TILE];
shared float right_tile[TILE][TILE];

void main() {
    uvec2 local = gl_LocalInvocationID.xy, place = gl_GlobalInvocationID.xy;
    float sum = 0.0;
    for (uint start = 0; start < side; start += TILE) {
        left_tile[local.y][local.x] = left[place.y * side + start + local.x];
        right_tile[local.y][local.x] = right[(start + local.y) * side + place.x];
        barrier();
        for (uint k = 0; k < TILE; k++) {
            sum += left_tile[local.y][k] * right_tile[k][local.x];
        }
        barrier();
    }
    product[place.y * side + place.x] = sum;
}
