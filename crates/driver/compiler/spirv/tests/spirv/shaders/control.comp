#version 450
// Every way of leaving a construct early. execution.rs has the same function in Rust.
layout(binding = 0) buffer Data { uint x; uint y; uint result; };

uint search(uint a, uint b) {
    for (uint i = 0; i < 5; i++) {
        if (i == a) continue;
        uint j = 0;
        do {
            if (i * j == b + 1) return 100 + i;
            if (j > i) break;
        } while (++j < a);
        if (i + j == 6) return j;
    }
    return 7;
}

void classify(uint a, inout uint sum) {
    switch (a) {
    case 0: sum += 1;
    case 1: case 5: sum *= 3; if (sum > 20) break; sum += 2;
    default: sum ^= 5; break;
    case 3: return;
    case 4: if (sum < 9) return; else sum -= 9;
    }
    sum += 1000;
}

void main() {
    uint sum = y;
    uint n = 0;
    while (n < x && search(n, y) != 103) {
        switch (n++ % 3) {
        case 0: continue;
        case 1: classify(x % 7, sum); break;
        }
        sum += search(y, n);
    }
    if (sum % 5 == 0) return;
    result = sum;
}
