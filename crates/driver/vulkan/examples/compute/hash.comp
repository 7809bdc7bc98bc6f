// glslangValidator -g0 --target-env vulkan1.2 hash.comp -o hash.comp.spv
#version 460
#extension GL_EXT_buffer_reference : require
layout(local_size_x = 64) in;
layout(buffer_reference) buffer Words { uint at[]; };
layout(push_constant) uniform Arguments { Words words; };

void main()
{
    uint index = gl_GlobalInvocationID.x;
    uint word = words.at[index] * 0x9e3779b1u;
    words.at[index] = (word ^ word >> 15) + index;
}
