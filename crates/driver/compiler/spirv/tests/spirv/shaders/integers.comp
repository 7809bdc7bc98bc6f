#version 450
#extension GL_EXT_shader_explicit_arithmetic_types : require
layout(binding = 0) buffer Data { int64_t x; int64_t y; int64_t results[]; };

void main() {
    int a = int(x), b = int(y), count = b & 63, first = b & 15, bits = (b >> 4) & 15;
    uint carry;
    uint sum = uaddCarry(uint(a), uint(b), carry);
    int64_t all[] = int64_t[](
        x + y, x - y, x * y, x / y, int64_t(uint64_t(x) % uint64_t(y)), x << count, x >> count,
        int64_t(uint64_t(x) >> count), min(x, y), abs(x), int64_t(float(x >> 1)), a / (b | 1), a % (b | 1),
        bitfieldExtract(a, first, bits), bitfieldInsert(a, b, first, bits), findMSB(a), findLSB(a),
        int64_t(packUint2x32(uvec2(sum, carry))), int16_t(a) / int16_t(b | 1), int8_t(a) >> int8_t(1),
        unpack8(uint(a)).z);
    for (int i = 0; i < all.length(); i++) results[i] = all[i];
}
