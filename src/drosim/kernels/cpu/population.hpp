// The neurons that one thread steps. Each has a slot, its place in the arrays, given when it
// first needs one: a neuron without a slot is at exact rest and costs nothing.
#pragma once

#include <algorithm>
#include <array>
#include <limits>
#include <type_traits>
#include <vector>

#include "buffer.hpp"
#include "network.hpp"
#include "vector_loops.hpp"

namespace drosim {

// Kept for every neuron of the network, and touched only by the neuron's own population.
struct Placement {
    uint32_t slot_plus_one;  // 0: no slot yet
    uint32_t load;           // total |weight| of the edges that add to its vector sum
};

template <class Sum> class Population {
  public:
    // `owns(neuron)` picks this population's share of the network, at most `capacity` neurons.
    template <class Owns>
    Population(const Network& network, const VectorLoops& loops, Placement* placements,
               size_t capacity, Owns owns)
        : network_(network), loops_(loops), placements_(placements),
          // An odd number of blocks keeps the rows of a window in different cache sets.
          stride_((whole_blocks(capacity) / block_slots | 1) * block_slots), u_(stride_),
          g_(stride_), w_(stride_), wake_(stride_), refractory_(stride_), solo_of_(stride_),
          fired_(stride_), input_(stride_ * window_steps() + 2 * block_slots, Pages::huge) {
        place_stimulated(owns);
        for (size_t column = 0; column < network.traced.size; ++column) {
            const int32_t neuron = network.traced[column];
            if (owns(neuron)) solos_[solo_for(slot_for(neuron))].trace_column = column;
        }
        if (network.constants.theta < 0) {  // rest is above threshold, so nobody is idle
            for (size_t neuron = 0; neuron < network.size(); ++neuron) {
                if (owns(neuron)) slot_for(neuron);
            }
        }
    }

    size_t size() const { return neuron_of_.size(); }

    uint32_t slot_for(int32_t neuron) {
        Placement& placement = placements_[neuron];
        if (!placement.slot_plus_one) {
            w_[size()] = network_.w[neuron];
            refractory_[size()] = network_.refractory;
            neuron_of_.push_back(neuron);
            placement.slot_plus_one = size();
        }
        return placement.slot_plus_one - 1;
    }

    // Proves that the neuron's vector sum cannot overflow with one more edge, and counts that
    // edge in. An edge carries at most one spike a step, so |sum| never exceeds the load.
    bool admit(int32_t neuron, int64_t weight) {
        uint32_t& load = placements_[neuron].load;
        const int64_t with_edge = load + (weight < 0 ? -weight : weight);
        if (with_edge > std::numeric_limits<Sum>::max()) return false;
        load = with_edge;
        return true;
    }

    // Takes a slot out of the vector loops, so that it can have a 64-bit sum or a trace.
    uint32_t solo_for(uint32_t slot) {
        if (!solo_of_[slot]) {
            solos_.push_back({slot});
            solo_of_[slot] = solos_.size();
        }
        return solo_of_[slot] - 1;
    }

    // Zeroes one step's sums. Doing so just before delivery also brings them into the cache.
    void clear_input(int step) {
        std::fill_n(input_.data() + step * stride_, used_slots_[step], Sum{0});
        used_slots_[step] = 0;
    }

    Sum* open_input(int step) {
        used_slots_[step] = size();
        return input_.data() + step * stride_;
    }

    void add_overflow(uint32_t solo, int step, int64_t weight) {
        solos_[solo].overflow[step] += weight;
    }

    void kick(int32_t driven_neuron, int step) { kicks_[slot_for(driven_neuron)] |= 1u << step; }

    // `trace` has a row for each step of the stimulus and a column for each traced neuron.
    void advance(const Window& window, const Stimulus& stimulus, uint32_t trial, float* trace) {
        const size_t first_row = window.first_step - stimulus.first_step;
        draw_kicks(window, stimulus.chance, first_row, trial);
        const Rows<float> current = gather_current(window, stimulus.current, first_row);
        for (Solo& solo : solos_) {
            step_solo(solo, window, current, trace + first_row * network_.traced.size);
            wake_[solo.slot] = never;  // so that the vector loops report no spike for it
        }
        step_vectors(window, current);
        for (const Solo& solo : solos_) {
            set_slot(solo.slot, solo.state);
            if (solo.fired) fired_[fired_count_++] = {solo.slot, solo.fired};
        }
        for (size_t i = 0; i < fired_count_; ++i) fired_[i].who = neuron_of_[fired_[i].who];
        std::fill_n(kicks_.data(), stimulated_, 0u);
    }

    // The neurons that spiked in the last window, in no particular order.
    Span<const Firing> fired() const { return {fired_.data(), fired_count_}; }

    Neuron<float, int32_t> state_of(int32_t neuron) const {
        const uint32_t placed = placements_[neuron].slot_plus_one;
        return placed ? slot_state(placed - 1) : Neuron<float, int32_t>{};
    }

    void set_state(int32_t neuron, const Neuron<float, int32_t>& state) {
        set_slot(slot_for(neuron), state);
    }

    // Back to rest. Slots stay, since the next trial will want much the same ones.
    void reset() {
        for (size_t slot = 0; slot < size(); ++slot) set_slot(slot, {});
    }

  private:
    static constexpr int32_t never = std::numeric_limits<int32_t>::max();

    struct Solo {
        uint32_t slot;
        int64_t trace_column = -1;
        std::array<int64_t, max_window_steps> overflow = {};
        Neuron<float, int32_t> state = {};
        uint32_t fired = 0;
    };

    struct Injection {
        uint32_t slot;
        int32_t channel;
    };

    static size_t whole_blocks(size_t slots) {
        return (slots + block_slots - 1) / block_slots * block_slots;
    }

    size_t window_steps() const { return std::min(network_.delay, max_window_steps); }

    // Driven neurons take the first slots, and those with a current the next.
    template <class Owns> void place_stimulated(Owns owns) {
        for (size_t i = 0; i < network_.driven.size; ++i) {
            if (!owns(network_.driven[i])) continue;
            refractory_[slot_for(network_.driven[i])] = 0;
            drive_channel_.push_back(network_.drive_channel[i]);
        }
        driven_ = whole_blocks(size());
        id_low_ = Buffer<uint32_t>(driven_);
        id_high_ = Buffer<uint32_t>(driven_);
        for (size_t slot = 0; slot < size(); ++slot) {
            const uint64_t id = network_.ids[neuron_of_[slot]];
            id_low_[slot] = static_cast<uint32_t>(id);
            id_high_[slot] = id >> 32;
        }
        for (size_t i = 0; i < network_.injected.size; ++i) {
            if (!owns(network_.injected[i])) continue;
            injections_.push_back({slot_for(network_.injected[i]), network_.current_channel[i]});
        }
        stimulated_ = whole_blocks(size());
        chance_ = Buffer<uint32_t>(driven_ * window_steps());
        current_ = Buffer<float>(stimulated_ * window_steps());
        kicks_ = Buffer<uint32_t>(stimulated_);
    }

    void draw_kicks(const Window& window, const ChannelTable<int64_t>& table, size_t first_row,
                    uint32_t trial) {
        const bool steady = table.rows == 1;
        const uint32_t every_step = ~0u >> (max_window_steps - window.steps);
        for (int step = 0; step < (steady ? 1 : window.steps); ++step) {
            const int64_t* chances = table.row(first_row + step);
            uint32_t* row = chance_.data() + step * driven_;
            for (size_t slot = 0; slot < drive_channel_.size(); ++slot) {
                const int64_t chance = chances[drive_channel_[slot]];
                row[slot] = static_cast<uint32_t>(chance);
                if (chance >> 32) kicks_[slot] |= steady ? every_step : 1u << step;
            }
        }
        loops_.draw_kicks({window,
                           network_.seed,
                           trial,
                           driven_,
                           id_low_.data(),
                           id_high_.data(),
                           {chance_.data(), steady ? 0 : driven_},
                           kicks_.data()});
    }

    Rows<float> gather_current(const Window& window, const ChannelTable<float>& table,
                               size_t first_row) {
        const bool steady = table.rows == 1;
        for (int step = 0; step < (steady ? 1 : window.steps); ++step) {
            const float* currents = table.row(first_row + step);
            float* row = current_.data() + step * stimulated_;
            for (const Injection& into : injections_) row[into.slot] = currents[into.channel];
        }
        return {current_.data(), steady ? 0 : stimulated_};
    }

    void step_solo(Solo& solo, const Window& window, Rows<float> current, float* trace) const {
        const uint32_t slot = solo.slot;
        const bool stimulated = slot < stimulated_;
        Neuron<float, int32_t> neuron = slot_state(slot);
        solo.fired = 0;
        for (int step = 0; step < window.steps; ++step) {
            const int64_t sum = input_[step * stride_ + slot] + solo.overflow[step];
            solo.overflow[step] = 0;
            const float arriving = w_[slot] * (static_cast<float>(sum) * network_.unit);
            const float d = stimulated ? current.data[step * current.stride + slot] : 0.0f;
            const bool kicked = stimulated && (kicks_[slot] >> step & 1);
            const bool spiked = step_neuron(neuron, window.first_step + step, arriving, d, kicked,
                                            refractory_[slot], network_.constants);
            solo.fired |= uint32_t{spiked} << step;
            if (window.settles && step + 1 == window.steps) {
                neuron.u = settle(neuron.u);
                neuron.g = settle(neuron.g);
            }
            if (solo.trace_column >= 0) {
                trace[step * network_.traced.size + solo.trace_column] = neuron.u;
            }
        }
        solo.state = neuron;
    }

    void step_vectors(const Window& window, Rows<float> current) {
        // Padding at rest stays at rest, unless rest is above threshold.
        if (network_.constants.theta < 0) {
            std::fill(wake_.data() + size(), wake_.data() + whole_blocks(size()), never);
        }
        const UpdateJob<Sum> job = {window,
                                    network_.constants,
                                    network_.unit,
                                    whole_blocks(size()),
                                    stimulated_,
                                    u_.data(),
                                    g_.data(),
                                    wake_.data(),
                                    w_.data(),
                                    refractory_.data(),
                                    {input_.data(), stride_},
                                    current,
                                    kicks_.data(),
                                    fired_.data()};
        if constexpr (std::is_same_v<Sum, int16_t>) {
            fired_count_ = loops_.update_narrow(job);
        } else {
            fired_count_ = loops_.update_wide(job);
        }
    }

    Neuron<float, int32_t> slot_state(size_t slot) const {
        return {u_[slot], g_[slot], wake_[slot]};
    }

    void set_slot(size_t slot, const Neuron<float, int32_t>& state) {
        u_[slot] = state.u;
        g_[slot] = state.g;
        wake_[slot] = state.wake;
    }

    const Network& network_;
    const VectorLoops& loops_;
    Placement* placements_;

    // By slot.
    size_t stride_;
    std::vector<int32_t> neuron_of_;
    Buffer<float> u_, g_, w_;
    Buffer<int32_t> wake_, refractory_;
    Buffer<uint32_t> solo_of_;  // index into solos_, plus one

    Buffer<Firing> fired_;
    size_t fired_count_ = 0;
    std::vector<Solo> solos_;

    // By step of the window, then slot.
    Buffer<Sum> input_;
    std::array<size_t, max_window_steps> used_slots_ = {};

    // For the first `driven_` or `stimulated_` slots only.
    size_t driven_ = 0, stimulated_ = 0;
    std::vector<int32_t> drive_channel_;
    std::vector<Injection> injections_;
    Buffer<uint32_t> id_low_, id_high_, chance_, kicks_;
    Buffer<float> current_;
};

}  // namespace drosim
