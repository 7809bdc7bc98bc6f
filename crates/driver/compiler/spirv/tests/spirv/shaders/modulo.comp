#version 450
layout(binding = 0) buffer Data { float x; float y; float result; };

void main() {
    result = mod(x, y);
}
