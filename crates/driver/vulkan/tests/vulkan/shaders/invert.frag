#version 460
layout(input_attachment_index = 0, binding = 0) uniform subpassInput earlier;
layout(location = 0) out vec4 pixel;

void main() {
    pixel = vec4(1.0 - subpassLoad(earlier).rgb, 1.0);
}
