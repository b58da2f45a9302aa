// Sparse matrices times vectors, for the eye's optics and the medulla's surrounds. Each sum takes
// its terms in the order stored. For cpu/vector_loops.cpp only.
#pragma once

#include "../cpu/vectors.hpp"
#include "job.hpp"

namespace drosim {
namespace {

// Several rows at once, since each sum has to wait for its last term.
DROSIM_INLINE void multiply_one(const SparseJob& job) {
    constexpr int together = 4;
    for (int64_t row = 0; row < job.rows; row += together) {
        int32_t first[together], stop[together], shortest = INT32_MAX;
        float sums[together] = {};
        for (int i = 0; i < together; ++i) {
            const int64_t own = row + i < job.rows ? row + i : row;
            first[i] = job.row_start[own], stop[i] = job.row_start[own + 1];
            if (stop[i] - first[i] < shortest) shortest = stop[i] - first[i];
        }
        const auto add = [&](int i, int64_t term) {
            sums[i] += job.weight[term] * job.given[job.column[term]];
        };
        for (int64_t term = 0; term < shortest; ++term) {
            DROSIM_UNROLL
            for (int i = 0; i < together; ++i) add(i, first[i] + term);
        }
        DROSIM_UNROLL
        for (int i = 0; i < together; ++i) {
            for (int64_t term = first[i] + shortest; term < stop[i]; ++term) add(i, term);
            if (row + i < job.rows) job.product[row + i] = sums[i];
        }
    }
}

DROSIM_INLINE void multiply_many(const SparseJob& job) {
    constexpr int vectors = sparse_block / lanes;
    for (int64_t row = 0; row < job.rows; ++row) {
        Floats sums[vectors] = {};
        for (int32_t term = job.row_start[row]; term < job.row_start[row + 1]; ++term) {
            const float* given = job.given + job.column[term] * sparse_block;
            DROSIM_UNROLL_ALL
            for (int i = 0; i < vectors; ++i)
                sums[i] += job.weight[term] * load<Floats>(given + i * lanes);
        }
        for (int i = 0; i < vectors; ++i)
            store(job.product + row * sparse_block + i * lanes, sums[i]);
    }
}

void multiply_sparse(const SparseJob& the_job) {
    const SparseJob job = the_job;
    job.is_block ? multiply_many(job) : multiply_one(job);
}

}  // namespace
}  // namespace drosim
