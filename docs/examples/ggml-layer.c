// Computes one transformer layer with ggml on the CPU and on Vulkan, and compares the results.
//
//   cc ggml-layer.c -o ggml-layer -lggml -lggml-base -lm && russet run -- ./ggml-layer

#include <ggml-alloc.h>
#include <ggml-backend.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { WIDTH = 256, HEADS = 4, HEAD = WIDTH / HEADS, HIDDEN = 512, MAX_TOKENS = 32 };

static const double MAX_SQUARED_ERROR = 1e-5;

typedef struct ggml_tensor Tensor;

static Tensor *project(struct ggml_context *c, enum ggml_type type, Tensor *input, int rows) {
    return ggml_mul_mat(c, ggml_new_tensor_2d(c, type, input->ne[0], rows), input);
}

static Tensor *heads(struct ggml_context *c, enum ggml_type type, Tensor *input) {
    return ggml_reshape_3d(c, project(c, type, input, WIDTH), HEAD, HEADS, input->ne[1]);
}

static Tensor *rotated(struct ggml_context *c, Tensor *input, Tensor *positions) {
    return ggml_permute(c, ggml_rope(c, input, positions, HEAD, 0), 0, 2, 1, 3);
}

static Tensor *layer(struct ggml_context *c, enum ggml_type type, int tokens, Tensor *x, Tensor *positions) {
    Tensor *normed = ggml_rms_norm(c, x, 1e-5f);
    Tensor *keys = rotated(c, heads(c, type, normed), positions);
    Tensor *queries = rotated(c, heads(c, type, normed), positions);
    Tensor *values = ggml_cont(c, ggml_permute(c, heads(c, type, normed), 1, 2, 0, 3));
    Tensor *weights = ggml_soft_max_ext(c, ggml_mul_mat(c, keys, queries), NULL, 1 / sqrtf(HEAD), 0);
    Tensor *mixed = ggml_permute(c, ggml_mul_mat(c, values, weights), 0, 2, 1, 3);
    mixed = ggml_cont_2d(c, mixed, WIDTH, tokens);
    x = ggml_add(c, x, project(c, type, mixed, WIDTH));

    normed = ggml_rms_norm(c, x, 1e-5f);
    Tensor *gate = ggml_silu(c, project(c, type, normed, HIDDEN));
    Tensor *gated = ggml_mul(c, gate, project(c, type, normed, HIDDEN));
    return ggml_add(c, x, project(c, type, gated, WIDTH));
}

// Fills a tensor with numbers that `type` holds exactly, whether it has that type or plain floats.
static void fill_randomly(Tensor *tensor, enum ggml_type type) {
    static float numbers[WIDTH * HIDDEN], packed[WIDTH * HIDDEN];
    for (int i = 0; i < ggml_nelements(tensor); i++)
        numbers[i] = (rand() / (float)RAND_MAX - 0.5f) / 4;
    ggml_quantize_chunk(type, numbers, packed, 0, tensor->ne[1], tensor->ne[0], NULL);
    if (tensor->type != type)
        ggml_get_type_traits(type)->to_float(packed, numbers, ggml_nelements(tensor));
    ggml_backend_tensor_set(tensor, tensor->type == type ? packed : numbers, 0, ggml_nbytes(tensor));
}

static void compute(ggml_backend_t backend, enum ggml_type type, enum ggml_type stored, int tokens, float *result) {
    struct ggml_context *c = ggml_init((struct ggml_init_params){.mem_size = 1 << 20, .no_alloc = true});
    Tensor *input = ggml_new_tensor_2d(c, GGML_TYPE_F32, WIDTH, tokens);
    Tensor *positions = ggml_new_tensor_1d(c, GGML_TYPE_I32, tokens);
    Tensor *output = layer(c, stored, tokens, input, positions);
    struct ggml_cgraph *graph = ggml_new_graph(c);
    ggml_build_forward_expand(graph, output);
    ggml_backend_buffer_t memory = ggml_backend_alloc_ctx_tensors(c, backend);

    srand(1);
    for (Tensor *tensor = ggml_get_first_tensor(c); tensor; tensor = ggml_get_next_tensor(c, tensor))
        if (tensor->op == GGML_OP_NONE && tensor != positions)
            fill_randomly(tensor, tensor == input ? GGML_TYPE_F32 : type);
    for (int32_t token = 0; token < tokens; token++)
        ggml_backend_tensor_set(positions, &token, token * sizeof token, sizeof token);
    if (ggml_backend_graph_compute(backend, graph) != GGML_STATUS_SUCCESS)
        exit(1);
    ggml_backend_tensor_get(output, result, 0, ggml_nbytes(output));
    ggml_backend_buffer_free(memory);
    ggml_free(c);
}

int main(void) {
    ggml_backend_load_all();
    ggml_backend_t cpu = ggml_backend_init_by_type(GGML_BACKEND_DEVICE_TYPE_CPU, NULL);
    ggml_backend_t gpu = ggml_backend_init_by_name("Vulkan0", NULL);
    if (!cpu || !gpu || !strstr(ggml_backend_dev_description(ggml_backend_get_device(gpu)), "Russet")) {
        fputs("ggml did not find Russet; on Debian: apt install libggml1-backend-vulkan\n", stderr);
        return 1;
    }
    const enum ggml_type types[] = {GGML_TYPE_F32, GGML_TYPE_F16, GGML_TYPE_Q8_0, GGML_TYPE_Q4_0, GGML_TYPE_Q4_K, GGML_TYPE_Q6_K};
    int failures = 0;
    for (size_t t = 0; t < sizeof types / sizeof *types; t++) {
        for (int tokens = 1; tokens <= MAX_TOKENS; tokens *= MAX_TOKENS) {
            static float expected[WIDTH * MAX_TOKENS], actual[WIDTH * MAX_TOKENS];
            // With quantised weights the CPU would round its activations too, so it gets floats.
            compute(cpu, types[t], GGML_TYPE_F32, tokens, expected);
            compute(gpu, types[t], types[t], tokens, actual);
            double error = 0, size = 0;
            for (int i = 0; i < WIDTH * tokens; i++) {
                error += pow(actual[i] - expected[i], 2);
                size += pow(expected[i], 2);
            }
            bool agree = error / size <= MAX_SQUARED_ERROR;
            printf("%-5s %2d tokens: relative squared error %.1e, %s\n", ggml_type_name(types[t]), tokens, error / size, agree ? "ok" : "WRONG");
            fflush(stdout);
            failures += !agree;
        }
    }
    return failures != 0;
}
