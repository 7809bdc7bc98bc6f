#version 450
layout(location = 2) in vec2 corners[2];
layout(location = 1, component = 2, xfb_buffer = 1, xfb_stride = 24, xfb_offset = 8) out vec2 captured;
layout(location = 4) out Block { int unwritten; flat int index; } block;

void main() {
    captured = corners[gl_VertexIndex];
    block.index = gl_InstanceIndex;
    gl_Position.w = 1.0;
    gl_ClipDistance[1] = captured.x;
}
