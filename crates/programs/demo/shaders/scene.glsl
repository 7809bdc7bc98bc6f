// What both stages know: the object being drawn, the camera and the light.

layout(push_constant) uniform Object {
    vec3 origin;
    float scale;
    vec4 rotation;   // A unit quaternion.
    vec4 spheres[4]; // The apples' centres and radii, for ambient occlusion.
    float aspect;    // Width over height; zero while the shadow map is drawn.
    float material;
} object;

const vec3 EYE = vec3(0.0, 4.3, 10.6);
const vec3 TARGET = vec3(0.4, 0.6, 0.0);
const vec3 TO_LIGHT = normalize(vec3(-0.72, 0.80, 0.42));

// Right, down and forward, for someone who looks along `forward`.
mat3 frame(vec3 forward) {
    vec3 right = normalize(cross(forward, vec3(0.0, 1.0, 0.0)));
    return mat3(right, cross(forward, right), forward);
}

// The light's clip space, which is a box around the still life.
vec3 seen_by_light(vec3 position) {
    return position * frame(-TO_LIGHT) / vec3(5.5, 5.5, 24.0) + vec3(0.0, 0.0, 0.5);
}
