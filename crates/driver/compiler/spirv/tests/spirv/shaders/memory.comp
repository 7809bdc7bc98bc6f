#version 450
// Words 0 and 1 are indices; execution.rs fills the rest of the buffer with their own numbers.
layout(constant_id = 3) const int LENGTH = 2;
struct Item { float a; vec3 b; bool c; };
layout(binding = 0, std430) buffer Data {
    uint i;
    uint j;
    layout(offset = 16, row_major) mat2x3 rows;
    layout(offset = 48) mat2x3 columns;
    layout(offset = 80) Item items[2];
    layout(offset = 144) float results[];
};

// The same buffer again.
layout(binding = 1) uniform Uniforms { layout(offset = 20) float single; vec2 pair; } uniforms;

void main() {
    float table[LENGTH * 2];
    for (int k = 0; k < table.length(); k++) table[k] = 10.0 * k;
    table[i + j] = -1.0;
    mat2x3 copy = rows;
    copy[i][j] += 100.0;
    Item local[2] = items;
    local[1 - i].c = false;
    results[0] = rows[i][j];
    results[1] = columns[i][j];
    results[2] = copy[1].y;
    results[3] = local[i].b[j] + float(local[0].c);
    results[4] = table[j + 9] + table[2];
    results[5] = results.length();
    results[6] = 10.0 * uniforms.single + uniforms.pair.y;
}
