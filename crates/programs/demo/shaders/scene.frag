#version 450
#extension GL_GOOGLE_include_directive : require
#include "scene.glsl"

layout(binding = 0) uniform sampler2DArray materials; // Colour, and gloss in alpha.
layout(binding = 1) uniform sampler2DShadow shadow_map;

layout(location = 0) in vec3 position;
layout(location = 1) in vec3 normal;
layout(location = 2) in vec2 uv;

layout(location = 0) out vec4 color;

const vec3 SUN = vec3(2.5, 2.15, 1.7);
const vec3 SKY = vec3(0.36, 0.41, 0.50);
const vec3 BOUNCE = vec3(0.34, 0.22, 0.13);
const int SHADOW_TAPS = 16;
const float GOLDEN_ANGLE = 2.39996;

// How much of the light arrives, averaged over a spiral of taps.
float sunlight(vec3 n) {
    vec3 at = seen_by_light(position + 0.09 * n) * vec3(0.5, 0.5, 1.0) + vec3(0.5, 0.5, -0.002);
    float lit = 0.0;
    for (int i = 0; i < SHADOW_TAPS; i++) {
        vec2 tap = sqrt((i + 0.5) / SHADOW_TAPS) * vec2(cos(i * GOLDEN_ANGLE), sin(i * GOLDEN_ANGLE));
        lit += textureLod(shadow_map, at + vec3(0.008 * tap, 0.0), 0.0);
    }
    return lit / SHADOW_TAPS;
}

// How much of the surroundings the apples leave in view.
float openness(vec3 n) {
    float open = 1.0;
    for (int i = 0; i < object.spheres.length(); i++) {
        vec3 to_centre = object.spheres[i].xyz - position;
        float nearness = inversesqrt(dot(to_centre, to_centre));
        float size = min(object.spheres[i].w * nearness, 1.0);
        open *= 1.0 - 0.92 * max(dot(n, to_centre) * nearness, 0.0) * size * size;
    }
    return open;
}

// The GGX microfacet lobe, with a simple visibility term.
float highlight(vec3 n, vec3 to_eye, float roughness) {
    vec3 halfway = normalize(to_eye + TO_LIGHT);
    float facing = dot(n, halfway);
    float spread = roughness / (facing * facing * (roughness * roughness - 1.0) + 1.0);
    return 0.012 * spread * spread / max(dot(to_eye, halfway) * dot(to_eye, halfway), 0.1);
}

void main() {
    vec4 surface = texture(materials, vec3(uv, object.material));
    vec3 n = normalize(gl_FrontFacing ? normal : -normal);
    vec3 to_eye = normalize(EYE - position);

    float open = openness(n);
    float direct = max(dot(n, TO_LIGHT), 0.0) * sunlight(n);
    float grazing = pow(clamp(1.0 - dot(n, to_eye), 0.001, 1.0), 4.0);
    vec3 ambient = mix(BOUNCE, SKY, 0.5 + 0.5 * n.y) * open;
    vec3 light = surface.rgb * (SUN * direct + ambient)
        + SUN * direct * highlight(n, to_eye, mix(0.55, 0.06, surface.a))
        + ambient * surface.a * (0.02 + 0.5 * grazing);

    // The light pools around the still life, and a film-like curve keeps the highlights.
    vec2 from_centre = (position.xz - vec2(-0.4, 0.6)) / vec2(6.2, 4.9);
    light *= exp2(-1.5 * dot(from_centre, from_centre));
    color = vec4(1.0 - exp2(-1.55 * light), 1.0);
}
