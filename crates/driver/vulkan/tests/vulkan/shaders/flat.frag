#version 460
#extension GL_EXT_multiview : require
layout(push_constant) uniform Push { vec4 color; };
layout(location = 0) out vec4 pixel;

void main() {
    pixel = gl_ViewIndex == 0 ? color : color.bgra;
}
