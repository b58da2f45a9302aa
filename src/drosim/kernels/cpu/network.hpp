// Views of the arrays that Python hands the kernel. models/model.py and models/stimulus.py say
// what each means.
#pragma once

#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <utility>

#include "../common/physiology.hpp"

namespace drosim {

template <class T> struct Span {
    T* data = nullptr;
    size_t size = 0;

    T* begin() const { return data; }
    T* end() const { return data + size; }
    T& operator[](size_t index) const { return data[index]; }
};

constexpr size_t max_neurons = size_t{1} << 24;

// Model 2's part of a network. In model 1 all of it is empty.
struct Physiology {
    Span<const Kind> kinds;  // the first is the commonest
    Span<const int32_t> kind;
    Span<const int32_t> restless;
    Span<const int32_t> coupled, link_start;
    Span<const GapLink> links;
    Span<const PlasticSender> senders;
    Span<const PlasticTarget> targets;
    Span<const Teacher> teachers;
    Span<const PlasticEdge> edges;
    Span<const int32_t> edge_start, edges_by_target, is_counted;

    // Python owns the state of step 10.
    Span<float> e, f;
    Span<int32_t> fired, sent;
};

struct Network {
    Span<const int64_t> ids;
    Span<const int64_t> row_start;
    Span<const int32_t> targets;
    Span<const int32_t> weights;
    Span<const int8_t> sign;
    float unit;
    Span<const float> w;
    Constants constants;
    int32_t delay;
    int32_t refractory;
    uint64_t seed;
    Span<const int32_t> driven, drive_channel;
    Span<const int32_t> injected, current_channel;
    Span<const int32_t> traced;
    Span<const int32_t> keeping_refractory = {};  // of the driven; the others have no such period
    Physiology physiology = {};

    size_t size() const { return ids.size; }
    bool has_physiology() const { return physiology.kinds.size; }
    const Kind& kind_of(size_t neuron) const { return physiology.kinds[physiology.kind[neuron]]; }

    // Synapses for each count of a sum. In model 2 a count is a weight times an amount.
    float sum_unit() const { return has_physiology() ? unit / whole_spike : unit; }

    // With room for every rounding of a graded neuron's p.
    int64_t most_released_by(size_t neuron) const {
        if (!has_physiology()) return 1;
        const Kind& kind = kind_of(neuron);
        return is_graded(kind) ? int64_t(2.0 * kind.cap * delay) + 2 : whole_spike;
    }

    // Edges are checked when first read, since most never are.
    std::pair<int64_t, int64_t> checked_row(int32_t neuron) const {
        const int64_t first = row_start[neuron], stop = row_start[neuron + 1];
        if (first < 0 || stop < first || static_cast<size_t>(stop) > targets.size) {
            throw std::out_of_range("a row lies outside the edge list");
        }
        return {first, stop};
    }

    // Rows lie all over a large file, so the next is asked for while one is read.
    void prefetch_row(int32_t neuron, bool with_weights = true) const {
        const auto [first, stop] = checked_row(neuron);
        for (int64_t edge = first; edge < stop && edge < first + 512; edge += 16) {
            __builtin_prefetch(&targets[edge]);
            if (with_weights) __builtin_prefetch(&weights[edge]);
        }
    }

    int32_t checked_target(int64_t edge) const {
        if (static_cast<size_t>(targets[edge]) >= size())
            throw std::out_of_range("an edge has no target");
        return targets[edge];
    }
};

// A value for each channel: one row for a whole stimulus, or a row for each of its steps.
template <class T> struct ChannelTable {
    const T* data;
    size_t rows, channels;

    const T* row(size_t step) const { return data + (rows == 1 ? 0 : step * channels); }
};

struct SpikeView {
    Span<const int32_t> step, neuron;
    Span<const int32_t> amount = {};  // of releases in model 2
};

struct Stimulus {
    int32_t first_step;
    int32_t steps;
    ChannelTable<int64_t> chance;
    ChannelTable<float> current;
    SpikeView kicks;  // sorted by step
    Span<const uint8_t> silenced;
    Span<const int32_t> held = {};
    bool is_noisy = false;
};

// A spike or a graded release. Its amount is 1 in model 1.
struct Release {
    int32_t neuron, step, amount;  // the step is of the window in which it was made
};

// All of one neuron, in either model.
struct CellState {
    Cell cell;
    int32_t echo;
};

}  // namespace drosim
