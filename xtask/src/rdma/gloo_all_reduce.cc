// Times Gloo's all-reduce of floats on two ranks, in the way that `russet rdma bench` times ours:
// a barrier before each round, the slower rank's time, the median, and a first round that does not count.
// Usage: gloo_all_reduce tcp|verbs RANK STORE_FOLDER MILLISECONDS BYTES...
// Rank 0 prints "BYTES MICROSECONDS" for each size, with the faster of Gloo's algorithms.

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <deque>
#include <functional>
#include <string>
#include <unistd.h>
#include <vector>

#include <gloo/allreduce.h>
#include <gloo/allreduce_ring.h>
#include <gloo/allreduce_ring_chunked.h>
#include <gloo/barrier_all_to_all.h>
#include <gloo/math.h>
#include <gloo/rendezvous/context.h>
#include <gloo/rendezvous/file_store.h>
#include <gloo/transport/ibverbs/device.h>
#include <gloo/transport/tcp/device.h>

static double now_us() {
    return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

int main(int count, char **arguments) {
    const bool is_tcp = std::string(arguments[1]) == "tcp";
    const int rank = std::stoi(arguments[2]);
    const double duration_us = 1000 * std::stod(arguments[4]);
    auto device = is_tcp ? gloo::transport::tcp::CreateDevice("127.0.0.1")
                         : gloo::transport::ibverbs::CreateDevice({"rxe0", 1, 1});
    gloo::rendezvous::FileStore store(arguments[3]);
    auto context = std::make_shared<gloo::rendezvous::Context>(rank, 2);
    context->connectFullMesh(store, device);

    gloo::BarrierAllToAll barrier(context);
    double agreed[2] = {};
    gloo::AllreduceRing<double> agree(context, {agreed}, 2, gloo::ReductionFunction<double>::max);
    // Gloo's buffers must outlive its sends, so nothing is freed before the end.
    std::deque<std::vector<float>> buffers;
    std::deque<gloo::AllreduceRingChunked<float>> rings;

    for (int index = 5; index < count; index++) {
        auto &data = buffers.emplace_back(std::stoul(arguments[index]) / sizeof(float));
        const auto median_us = [&](const std::function<void()> &all_reduce) {
            std::vector<double> times;
            const double first = now_us();
            do {
                std::fill(data.begin(), data.end(), rank + 1);
                barrier.run();
                const double started = now_us();
                all_reduce();
                agreed[0] = now_us() - started;
                if (size_t(std::count(data.begin(), data.end(), 3)) != data.size()) _exit(1);
                agreed[1] = now_us() - first;
                agree.run();
                times.push_back(agreed[0]);
            } while (times.size() < 4 || agreed[1] < duration_us);
            std::sort(times.begin() + 1, times.end());
            return times[(times.size() + 1) / 2];
        };
        auto &ring = rings.emplace_back(context, std::vector{data.data()}, data.size());
        double best = median_us([&] { ring.run(); });
        // This is the one that PyTorch calls. The verbs transport lacks it.
        if (is_tcp) best = std::min(best, median_us([&] {
            gloo::AllreduceOptions options(context);
            options.setOutput(data.data(), data.size());
            options.setReduceFunction(static_cast<void (*)(void *, const void *, const void *, size_t)>(gloo::sum<float>));
            options.setTag(1000);
            gloo::allreduce(options);
        }));
        if (rank == 0) printf("%zu %f\n", data.size() * sizeof(float), best);
    }
    fflush(stdout);
    // The peer must have read our last message before it sees us go.
    sleep(1);
    _exit(0);
}
