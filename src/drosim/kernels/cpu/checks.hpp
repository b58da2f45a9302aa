// What the kernel relies on to stay inside its arrays. A failure here is a bug in the Python
// that calls it, since users' input is checked long before. Edges are checked as they are read.
#pragma once

#include <algorithm>
#include <functional>
#include <stdexcept>

#include "network.hpp"

namespace drosim {

// Together these keep step + refractory, and every other sum of steps, inside 32 bits.
constexpr int32_t max_steps = 2'000'000'000, max_pause_steps = 1'000'000;

inline void require(bool holds, const char* fault) {
    if (!holds) throw std::invalid_argument(fault);
}

// No loop here stops early, so that they are vectorised: a screen checks thousands of networks.
inline bool all_within(Span<const int32_t> values, int64_t first, int64_t stop) {
    if (first >= stop) return !values.size;
    const int32_t low = first, high = std::min<int64_t>(stop - 1, INT32_MAX);
    int32_t outside = 0;
    for (const int32_t value : values) outside |= (value < low) | (value > high);
    return !outside;
}

inline bool never_falls(Span<const int32_t> values) {
    int32_t falls = 0;
    for (size_t i = 1; i < values.size; ++i) falls |= values[i] < values[i - 1];
    return !falls;
}

inline bool is_neuron_set(Span<const int32_t> neurons, const Network& network) {
    return all_within(neurons, 0, network.size()) &&
           std::adjacent_find(neurons.begin(), neurons.end(), std::greater_equal<>()) ==
               neurons.end();
}

inline bool are_starts(Span<const int32_t> starts, size_t rows, size_t entries) {
    return starts.size == rows + 1 && never_falls(starts) && starts[0] >= 0 &&
           size_t(starts[rows]) <= entries;
}

template <class Table, class Holds> bool each(const Table& table, Holds holds) {
    return std::all_of(table.begin(), table.end(), holds);
}

inline void check(const Physiology& p, const Network& network) {
    const size_t size = network.size();
    const auto is_known = [&](const auto& row) { return size_t(row.neuron) < size; };
    require(p.kind.size == size && all_within(p.kind, 0, p.kinds.size) &&
                is_neuron_set(p.restless, network) &&
                each(p.kinds,
                     [](const Kind& k) {
                         return k.refractory >= 0 && k.refractory <= max_pause_steps &&
                                k.cap >= 0 && k.cap <= 257;
                     }),
            "a kind is unsound");
    require(is_neuron_set(p.coupled, network) &&
                are_starts(p.link_start, p.coupled.size, p.links.size) &&
                each(p.links,
                     [&](const GapLink& link) { return size_t(link.sender) < p.coupled.size; }),
            "a gap is unsound");
    const auto is_sound = [&](const PlasticTarget& t) {
        return is_known(t) && t.first_teacher >= 0 && size_t(t.stop_teacher) <= p.teachers.size &&
               t.first_edge >= 0 && size_t(t.stop_edge) <= p.edges.size;
    };
    const auto has_ends = [&](const PlasticEdge& edge) {
        return size_t(edge.sender) < p.senders.size && size_t(edge.target) < p.targets.size &&
               edge.neuron == p.targets[edge.target].neuron;
    };
    require(each(p.senders, is_known) && each(p.teachers, is_known) && each(p.targets, is_sound) &&
                each(p.edges, has_ends) && are_starts(p.edge_start, size, p.edges.size) &&
                p.edges_by_target.size == p.edges.size &&
                all_within(p.edges_by_target, 0, p.edges.size) && p.is_counted.size == size &&
                p.fired.size == size && p.sent.size == size && p.e.size == p.senders.size &&
                p.f.size == p.edges.size,
            "a plasticity is unsound");
}

inline void check(const Network& network) {
    const size_t size = network.size();
    require(network.row_start.size == size + 1 && network.sign.size == size &&
                network.w.size == size && network.weights.size == network.targets.size &&
                network.drive_channel.size == network.driven.size &&
                network.current_channel.size == network.injected.size,
            "the network's arrays differ in length");
    require(network.delay >= 1 && network.delay <= max_pause_steps && network.refractory >= 0 &&
                network.refractory <= max_pause_steps,
            "delay or refractory period out of range");
    require(is_neuron_set(network.driven, network) && is_neuron_set(network.injected, network) &&
                is_neuron_set(network.traced, network) &&
                is_neuron_set(network.keeping_refractory, network),
            "a set of neurons is not ascending or not in the network");
    if (network.has_physiology()) check(network.physiology, network);
}

inline void check(SpikeView spikes, int32_t first_step, int32_t stop, const Network& network) {
    require(spikes.step.size == spikes.neuron.size && all_within(spikes.step, first_step, stop) &&
                never_falls(spikes.step) && all_within(spikes.neuron, 0, network.size()),
            "events are out of range or out of order");
}

template <class T>
void check(const ChannelTable<T>& table, Span<const int32_t> channels, int32_t steps) {
    require((table.rows == 1 || table.rows == static_cast<size_t>(steps)) &&
                all_within(channels, 0, table.channels),
            "a table lacks a step or a channel");
}

inline void check(const Stimulus& stimulus, const Network& network) {
    require(stimulus.steps >= 0 && stimulus.steps <= max_steps - stimulus.first_step,
            "too many steps");
    require(stimulus.silenced.size == network.size(), "the silence mask has the wrong length");
    require(is_neuron_set(stimulus.held, network) &&
                (network.has_physiology() || !stimulus.held.size),
            "these neurons cannot be held");
    check(stimulus.chance, network.drive_channel, stimulus.steps);
    check(stimulus.current, network.current_channel, stimulus.steps);
    check(stimulus.kicks, stimulus.first_step, stimulus.first_step + stimulus.steps, network);
    for (const int32_t neuron : stimulus.kicks.neuron) {
        require(std::binary_search(network.driven.begin(), network.driven.end(), neuron),
                "a kicked neuron is not driven");
    }
}

}  // namespace drosim
