#version 460
layout(push_constant) uniform Push { vec4 color; vec4 rectangle; float depth; };
layout(location = 0) in vec2 corner;
layout(location = 0, xfb_buffer = 0, xfb_offset = 0, xfb_stride = 8) out vec2 place;

void main() {
    place = corner;
    gl_Position = vec4(mix(rectangle.xy, rectangle.zw, corner) * 2.0 - 1.0, depth, 1.0);
}
