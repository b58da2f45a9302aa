// One step of a graded network on a lattice, for senses/sight/lobe/network.py.
#pragma once

#include <cstdint>

namespace drosim {

// The size of the lattice follows from this, and checkpoints hold the lattice.
constexpr int64_t lattice_block = 24;

// For each type t and each place i of a block, the input is Σ weight · activity.flat[offset + i]
// over that type's terms in order, plus light[i] if it sees. Then V += share · (input + bias − V).
struct LatticeJob {
    int64_t types, places, block_count;
    const int32_t *blocks, *term_start, *offset;
    const float *weight, *activity;
    const bool* sees;
    const float *bias, *share, *light;
    float* voltage;
};

constexpr int64_t sparse_block = 32;

// The product of compressed rows with one vector, or with a block of them side by side.
struct SparseJob {
    int64_t rows;
    const int32_t *row_start, *column;
    const float *weight, *given;
    float* product;
    bool is_block;
};

}  // namespace drosim
