#version 450
#extension GL_GOOGLE_include_directive : require
#include "scene.glsl"

layout(location = 0) in vec3 model_position;
layout(location = 1) in vec3 model_normal;
layout(location = 2) in vec2 model_uv;

layout(location = 0) out vec3 position;
layout(location = 1) out vec3 normal;
layout(location = 2) out vec2 uv;

const float ZOOM = 5.1;
const float NEAR = 2.0;

vec3 rotate(vec4 q, vec3 v) {
    return v + 2.0 * cross(q.xyz, cross(q.xyz, v) + q.w * v);
}

void main() {
    position = object.origin + object.scale * rotate(object.rotation, model_position);
    normal = rotate(object.rotation, model_normal);
    uv = model_uv;
    vec3 seen = (position - EYE) * frame(normalize(TARGET - EYE));
    gl_Position = object.aspect == 0.0
        ? vec4(seen_by_light(position), 1.0)
        : vec4(ZOOM * seen.x / object.aspect, ZOOM * seen.y, seen.z - NEAR, seen.z);
}
