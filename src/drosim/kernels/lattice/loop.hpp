// For cpu/vector_loops.cpp only, which is compiled once per instruction set.
#pragma once

#include "../cpu/vectors.hpp"
#include "job.hpp"

namespace drosim {
namespace {

constexpr int lattice_lanes = lanes < 8 ? lanes : 8;  // which divide a block
typedef float LatticeFloats __attribute__((vector_size(4 * lattice_lanes)));

// Several blocks at once, since each sum has to wait for its last term.
template <int together>
DROSIM_INLINE void step_blocks(const LatticeJob& job, const int32_t* blocks) {
    constexpr int in_block = lattice_block / lattice_lanes, vectors = together * in_block;
    const auto of = [](const float* values) { return load<LatticeFloats>(values); };
    int64_t first[together];
    for (int i = 0; i < together; ++i) first[i] = blocks[i];
    const auto place = [&](int i) { return first[i / in_block] + i % in_block * lattice_lanes; };
    for (int64_t type = 0; type < job.types; ++type) {
        LatticeFloats sums[vectors] = {};
        for (int32_t term = job.term_start[type]; term < job.term_start[type + 1]; ++term) {
#pragma GCC unroll 12
            for (int i = 0; i < vectors; ++i)
                sums[i] += job.weight[term] * of(job.activity + (job.offset[term] + place(i)));
        }
#pragma GCC unroll 12
        for (int i = 0; i < vectors; ++i) {
            const int64_t at = type * job.places + place(i);
            if (job.sees[type]) sums[i] += of(job.light + place(i));
            const LatticeFloats v = of(job.voltage + at);
            store(job.voltage + at, v + (sums[i] + job.bias[type] - v) * of(job.share + at));
        }
    }
}

void step_lattice(const LatticeJob& the_job) {
    const LatticeJob job = the_job;
    constexpr int together = lattice_lanes == 8 ? 3 : 2;  // what the registers hold
    int64_t block = 0;
    for (; block + together <= job.block_count; block += together)
        step_blocks<together>(job, job.blocks + block);
    for (; block < job.block_count; ++block) step_blocks<1>(job, job.blocks + block);
}

}  // namespace
}  // namespace drosim
