#version 450
layout(binding = 0) buffer Data { float x; float y; float results[]; };

void main() {
    int exponent;
    float whole;
    float significand = frexp(x, exponent);
    float fraction = modf(x, whole);
    float unit = x / 8.0;
    vec3 v = vec3(x, y, 2.0);
    mat3 m = mat3(v, vec3(1.0, 30.0, y), vec3(0.5, x, 40.0)) + mat3(20.0);
    float all[] = float[](
        asin(unit), acos(unit), atan(x), atan(y, x), sinh(x), cosh(x), tanh(x), asinh(x),
        acosh(1.5 + abs(x)), atanh(unit), exp(x), log(0.5 + abs(x)), pow(0.5 + abs(y), x), sign(x),
        mod(x, 3.0), ldexp(significand, exponent), fraction, whole, smoothstep(-2.0, 3.0, x),
        length(v), cross(v, v.zxy).y, reflect(v, vec3(0.6, 0.8, 0.0)).x, (inverse(m) * (m * v)).y,
        (v * outerProduct(vec2(y, 1.0).xyy, v))[0], unpackSnorm2x16(packSnorm2x16(vec2(0.0, unit))).y,
        unpackHalf2x16(packHalf2x16(vec2(1.0, floor(x)))).y);
    for (int i = 0; i < all.length(); i++) results[i] = all[i];
}
