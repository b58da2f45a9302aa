// An order of the neurons in which those that share a sender lie together.
#pragma once

#include <array>
#include <vector>

#include "network.hpp"

namespace drosim {

// When slots are given out in this order, a spike reaches few vectors and few tiles. A neuron that
// wakes at its first input gets such a slot by itself; one with noise or a current does not.
class Neighbours {
  public:
    // Whether so many neurons need slots at the start that their order matters.
    static bool matter_in(const Network& network) {
        return network.has_physiology() &&
               network.injected.size + network.physiology.restless.size > network.size() / 8;
    }

    // Any order is right, so one that is out of date could only be slower.
    const std::vector<int32_t>& in_order(const Network& the_network) {
        const Network network = the_network;  // a copy, which the stores below cannot alias
        if (std::exchange(of_targets_, network.targets.data) == network.targets.data &&
            order_.size() == network.size()) {
            return order_;
        }
        std::vector<int32_t> order(network.size() + 1);
        std::vector<uint8_t> is_listed(network.size());
        int32_t* next = order.data();
        const auto list = [&next, listed = is_listed.data()](int32_t neuron) {
            *next = neuron;
            next += !std::exchange(listed[neuron], 1);  // a branch would mispredict
        };
        const std::vector<int32_t> senders = widest_senders(the_network);
        for (size_t i = 0; i < senders.size(); ++i) {
            if (i + 2 < senders.size()) network.prefetch_row(senders[i + 2], false);
            const auto [first, stop] = network.checked_row(senders[i]);
            for (int64_t edge = first; edge < stop; ++edge) list(network.checked_target(edge));
        }
        for (size_t neuron = 0; neuron < network.size(); ++neuron) list(neuron);
        order.pop_back();
        return order_ = std::move(order);
    }

  private:
    // Those with more edges than the mean, most first, up to a bound on the edges that are read.
    static std::vector<int32_t> widest_senders(const Network& network) {
        // Sorting by the count's highest bit is enough.
        std::array<std::vector<int32_t>, 64> by_size;
        const size_t mean = network.targets.size / network.size();
        for (size_t neuron = 0; neuron < network.size(); ++neuron) {
            const size_t edges = network.row_start[neuron + 1] - network.row_start[neuron];
            if (edges > mean) by_size[__builtin_clzll(edges)].push_back(neuron);
        }
        std::vector<int32_t> senders;
        size_t read = 0;
        for (const std::vector<int32_t>& alike : by_size) {
            for (size_t i = 0; i < alike.size() && read < 16 * network.size(); ++i) {
                senders.push_back(alike[i]);
                read += network.row_start[alike[i] + 1] - network.row_start[alike[i]];
            }
        }
        return senders;
    }

    const int32_t* of_targets_ = nullptr;
    std::vector<int32_t> order_;
};

}  // namespace drosim
