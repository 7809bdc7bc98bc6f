#version 450
// Counts the steps that each point takes to escape.

layout(local_size_x = 8, local_size_y = 8) in;
layout(binding = 0) writeonly buffer Counts { uint counts[]; };
layout(push_constant) uniform Constants { uint side, most_steps; };

void main() {
    uvec2 place = gl_GlobalInvocationID.xy;
    vec2 c = vec2(place) * (3.0 / float(side)) - vec2(2.0, 1.5), z = vec2(0.0);
    uint steps = 0;
    while (steps < most_steps && dot(z, z) <= 4.0) {
        z = vec2(z.x * z.x - z.y * z.y, 2.0 * z.x * z.y) + c;
        steps++;
    }
    counts[place.y * side + place.x] = steps;
}
