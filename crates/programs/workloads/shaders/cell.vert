#version 450
// Each instance covers one cell of a grid.

layout(location = 0) in vec2 corner;
layout(push_constant) uniform Constants { uint first_cell, side; };

void main() {
    uint cell = first_cell + gl_InstanceIndex;
    vec2 place = (vec2(cell % side, cell / side) + corner) / float(side);
    gl_Position = vec4(place * 2.0 - 1.0, 0.5, 1.0);
}
