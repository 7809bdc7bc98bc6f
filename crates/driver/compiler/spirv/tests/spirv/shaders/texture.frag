#version 450
layout(set = 1, binding = 2) uniform sampler2DArrayShadow shadows[3];
layout(binding = 0) uniform texture2D picture;
layout(binding = 1) uniform sampler nearest;
layout(location = 0) noperspective centroid in vec3 at;
layout(location = 0) out float color;

void main() {
    if (!gl_FrontFacing) discard;
    color = textureOffset(shadows[2], vec4(at, 0.5), ivec2(1, -2))
        + textureProjLod(sampler2D(picture, nearest), at, 3.0).g;
}
