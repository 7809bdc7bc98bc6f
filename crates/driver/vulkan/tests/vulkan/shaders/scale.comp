#version 460
layout(local_size_x = 32) in;
layout(constant_id = 7) const uint FACTOR = 1;
layout(push_constant) uniform Push { uint addend; };
layout(binding = 0) uniform Mask { uint mask; };
layout(binding = 1) buffer Words { uint words[]; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    words[i] = (words[i] * FACTOR + addend) ^ mask;
}
