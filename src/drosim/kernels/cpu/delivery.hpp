// Adds spikes to the input sums of one population. When a neuron first spikes, the part of its
// row that lands here is translated to slots and packed, so rows that never fire are never read.
#pragma once

#include <algorithm>
#include <vector>

#include "population.hpp"

namespace drosim {

template <class Sum> struct Edge;

// Four bytes. The rare heavier edge is split into several.
template <> struct Edge<int16_t> {
    static constexpr int64_t max_weight = 127;
    uint32_t bits;

    static Edge to(uint32_t slot, int64_t weight) {
        return {slot << 8 | static_cast<uint8_t>(weight)};
    }
    uint32_t slot() const { return bits >> 8; }
    int16_t weight() const { return static_cast<int8_t>(bits); }
};

template <> struct Edge<int32_t> {
    static constexpr int64_t max_weight = std::numeric_limits<int32_t>::max();
    uint32_t target;
    int32_t value;

    static Edge to(uint32_t slot, int64_t weight) { return {slot, static_cast<int32_t>(weight)}; }
    uint32_t slot() const { return target; }
    int32_t weight() const { return value; }
};

// Which population each neuron belongs to. Short runs of neurons are dealt out in turn: that
// balances the load whatever the order of IDs, and keeps threads off each other's cache lines.
class Ownership {
  public:
    Ownership(size_t neurons, size_t owners) : owner_of_run_(neurons / run + 1) {
        for (size_t i = 0; i < owner_of_run_.size(); ++i) owner_of_run_[i] = i % owners;
        capacity_ = (owner_of_run_.size() + owners - 1) / owners * run;
    }

    size_t owner(size_t neuron) const { return owner_of_run_[neuron / run]; }
    size_t capacity() const { return capacity_; }

  private:
    static constexpr size_t run = 16;
    std::vector<uint16_t> owner_of_run_;
    size_t capacity_;
};

template <class Sum> class Delivery {
  public:
    Delivery(const Network& network, const Ownership& ownership, size_t owner,
             Population<Sum>& population, size_t prefetch_rows)
        : network_(network), ownership_(ownership), owner_(owner), population_(population),
          prefetch_rows_(prefetch_rows), rows_(network.size()) {}

    // `arriving[i]` lists the neurons whose spikes arrive in step i of the window.
    void deliver(const std::vector<int32_t>* arriving, int steps) {
        untranslated_.clear();
        for (int step = 0; step < steps; ++step) {
            for (const int32_t neuron : arriving[step]) {
                if (!rows_[neuron].edges) untranslated_.push_back(neuron);
            }
        }
        translate_all(untranslated_);
        queue_.clear();
        for (int step = 0; step < steps; ++step) {
            for (const int32_t neuron : arriving[step]) queue_.push_back(rows_[neuron]);
        }
        queue_.resize(queue_.size() + prefetch_rows_);
        const Row* row = queue_.data();
        for (int step = 0; step < steps; ++step) {
            population_.clear_input(step);
            if (arriving[step].empty()) continue;
            Sum* sums = population_.open_input(step);
            for (const Row* end = row + arriving[step].size(); row != end; ++row) {
                prefetch(row[prefetch_rows_]);
                scatter(*row, sums);
                if (row->overflow) add_overflow(*row, step);
            }
        }
    }

  private:
    struct Row {
        const Edge<Sum>* edges;  // null until translated
        uint32_t count;
        uint32_t overflow;  // index into overflow_rows_, plus one
    };

    // An edge that could overflow its target's vector sum.
    struct OverflowEdge {
        uint32_t solo;
        int64_t weight;
    };

    struct OwnEdge {
        int32_t target;
        int64_t weight;
    };

    static constexpr size_t edges_per_line = 64 / sizeof(Edge<Sum>);
    static constexpr size_t first_chunk = size_t{1} << 14, largest_chunk = size_t{1} << 20;

    static void prefetch(const Row& row) {
        const size_t count = std::min<size_t>(row.count, 8 * edges_per_line);
        for (size_t i = 0; i < count; i += edges_per_line) __builtin_prefetch(row.edges + i);
    }

    static void scatter(const Row row, Sum* sums) {
#pragma GCC unroll 4
        for (size_t i = 0; i < row.count; ++i) sums[row.edges[i].slot()] += row.edges[i].weight();
    }

    void add_overflow(const Row& row, int step) {
        for (const OverflowEdge& edge : overflow_rows_[row.overflow - 1]) {
            population_.add_overflow(edge.solo, step, edge.weight);
        }
    }

    // Unpacked rows lie all over a large file, so ask for the next while working on this one.
    void translate_all(const std::vector<int32_t>& neurons) {
        for (size_t i = 0; i < neurons.size(); ++i) {
            if (i + 1 < neurons.size()) {
                const auto [first, stop] = network_.checked_row(neurons[i + 1]);
                for (int64_t edge = first; edge < std::min(stop, first + 512); edge += 16) {
                    __builtin_prefetch(&network_.targets[edge]);
                    __builtin_prefetch(&network_.weights[edge]);
                }
            }
            if (!rows_[neurons[i]].edges) translate(neurons[i]);
        }
    }

    void translate(int32_t neuron) {
        std::vector<OverflowEdge> overflow;
        packed_.clear();
        for (auto [target, weight] : own_edges(neuron)) {
            const uint32_t slot = population_.slot_for(target);
            if (!population_.admit(target, weight)) {
                overflow.push_back({population_.solo_for(slot), weight});
                continue;
            }
            do {
                const int64_t piece =
                    std::clamp(weight, -Edge<Sum>::max_weight, Edge<Sum>::max_weight);
                packed_.push_back(Edge<Sum>::to(slot, piece));
                weight -= piece;
            } while (weight != 0);
        }
        Row& row = rows_[neuron];
        row.edges = keep(packed_);
        row.count = packed_.size();
        if (!overflow.empty()) {
            overflow_rows_.push_back(std::move(overflow));
            row.overflow = overflow_rows_.size();
        }
    }

    Span<const OwnEdge> own_edges(int32_t neuron) {
        const auto [first, stop] = network_.checked_row(neuron);
        own_.resize(std::max<size_t>(own_.size(), stop - first));
        const Network network = network_;  // copies, which the stores below cannot alias
        const int64_t sign = network.sign[neuron];
        OwnEdge* next = own_.data();
        for (int64_t edge = first; edge < stop; ++edge) {
            const OwnEdge candidate = {network.checked_target(edge), sign * network.weights[edge]};
            *next = candidate;
            // No branch: it could not be predicted.
            next += (ownership_.owner(candidate.target) == owner_) & (candidate.weight != 0);
        }
        return {own_.data(), static_cast<size_t>(next - own_.data())};
    }

    // Chunks never move, so rows can point into them.
    const Edge<Sum>* keep(const std::vector<Edge<Sum>>& edges) {
        if (chunks_.empty() || chunk_used_ + edges.size() > chunk_size_) {
            chunk_size_ =
                std::max(std::clamp(4 * chunk_size_, first_chunk, largest_chunk), edges.size());
            chunks_.emplace_back(chunk_size_, Pages::huge);
            chunk_used_ = 0;
        }
        Edge<Sum>* place = chunks_.back().data() + chunk_used_;
        std::copy(edges.begin(), edges.end(), place);
        chunk_used_ += edges.size();
        return place;
    }

    const Network& network_;
    const Ownership& ownership_;
    size_t owner_;
    Population<Sum>& population_;
    size_t prefetch_rows_;

    Buffer<Row> rows_;  // by presynaptic neuron
    std::vector<std::vector<OverflowEdge>> overflow_rows_;
    std::vector<Buffer<Edge<Sum>>> chunks_;
    size_t chunk_size_ = 0, chunk_used_ = 0;

    // Scratch space.
    std::vector<Row> queue_;
    std::vector<int32_t> untranslated_;
    std::vector<OwnEdge> own_;
    std::vector<Edge<Sum>> packed_;
};

}  // namespace drosim
