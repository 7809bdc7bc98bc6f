#version 460
#extension GL_EXT_buffer_reference : require
layout(buffer_reference) volatile buffer Flag { uint raised; };
layout(push_constant) uniform Push { Flag flag; };

void main() {
    while (flag.raised == 0) {}
    flag.raised = 2;
}
