#version 460
layout(binding = 0, rgba8) writeonly uniform image2D canvas;
layout(binding = 1) uniform textureBuffer palette;

void main() {
    imageStore(canvas, ivec2(gl_GlobalInvocationID), texelFetch(palette, int(gl_GlobalInvocationID.x)));
}
