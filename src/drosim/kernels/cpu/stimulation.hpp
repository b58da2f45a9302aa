// The kicks and currents of one share's neurons in a window.
#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "buffer.hpp"
#include "network.hpp"
#include "vector_loops.hpp"

namespace drosim {

class Stimulation {
  public:
    explicit Stimulation(size_t slots) : kicks_(slots) {}

    void clear() {
        clear_kicks();
        drive_channel_.clear(), id_low_.clear(), id_high_.clear(), injections_.clear();
    }

    // Driven neurons have the first slots, and are added in that order.
    void add_driven(uint64_t id, int32_t channel) {
        drive_channel_.push_back(channel);
        id_low_.resize(whole_blocks(drive_channel_.size()));
        id_high_.resize(id_low_.size());
        id_low_[drive_channel_.size() - 1] = static_cast<uint32_t>(id);
        id_high_[drive_channel_.size() - 1] = id >> 32;
    }

    void add_injected(uint32_t slot, int32_t channel) { injections_.push_back({slot, channel}); }

    // After the last of those, with the slots that there are by then.
    void finish(size_t slots) {
        injected_slots_ = injections_.empty() ? 0 : whole_blocks(slots);
        chance_.assign(id_low_.size(), 0);
        current_.assign(injected_slots_, 0);
    }

    size_t driven() const { return drive_channel_.size(); }

    void kick(uint32_t slot, int step) { kicks_[slot] |= 1u << step; }

    void clear_kicks() { std::fill_n(kicks_.data(), id_low_.size(), 0u); }

    Stimuli in_window(const Window& window, const Stimulus& stimulus, uint64_t seed, uint32_t trial,
                      const VectorLoops& loops) {
        // A steady table is spread over the slots once for all the stimulus's windows.
        const size_t first_row = window.first_step - stimulus.first_step;
        const bool chance_varies = stimulus.chance.rows > 1,
                   current_varies = stimulus.current.rows > 1;
        if (!first_row || chance_varies) spread_chance(stimulus.chance, first_row, window.steps);
        if (!first_row || current_varies) spread_current(stimulus.current, first_row, window.steps);
        for (const auto [slot, steps] : certain_) kicks_[slot] |= steps;
        if (!first_row) skips_some_ = !chance_varies && list_those_with_a_chance();
        const size_t slots = id_low_.size();
        if (skips_some_) {
            Drawing& some = with_a_chance_;
            loops.draw_kicks({window,
                              seed,
                              trial,
                              some.count,
                              some.id_low.data(),
                              some.id_high.data(),
                              {some.chance.data(), 0},
                              some.kicks.data()});
            for (size_t i = 0; i < some.count; ++i)
                kicks_[some.slot[i]] |= std::exchange(some.kicks[i], 0);
        } else {
            loops.draw_kicks({window,
                              seed,
                              trial,
                              slots,
                              id_low_.data(),
                              id_high_.data(),
                              {chance_.data(), chance_varies ? slots : 0},
                              kicks_.data()});
        }
        return {kicks_.data(),
                {current_.data(), current_varies ? injected_slots_ : 0},
                injected_slots_,
                slots};
    }

  private:
    struct Injection {
        uint32_t slot;
        int32_t channel;
    };

    struct Drawing {
        std::vector<uint32_t> slot, id_low, id_high, chance, kicks;
        size_t count = 0;
    };

    // Most cells of an eye are at 0 Hz at any moment, and they need no random number. Returns
    // whether so many are that the list is worth its cost.
    bool list_those_with_a_chance() {
        const size_t driven = drive_channel_.size();
        const size_t idle = std::count(chance_.begin(), chance_.begin() + driven, 0u);
        if (8 * idle <= driven) return false;
        Drawing& some = with_a_chance_;
        for (auto* array : {&some.slot, &some.id_low, &some.id_high, &some.chance, &some.kicks})
            array->resize(id_low_.size());
        size_t count = 0;
        for (uint32_t slot = 0; slot < driven; ++slot)
            some.slot[count] = slot, count += chance_[slot] != 0;  // a branch would mispredict
        for (size_t i = 0; i < count; ++i) {
            const uint32_t slot = some.slot[i];
            some.id_low[i] = id_low_[slot], some.id_high[i] = id_high_[slot],
            some.chance[i] = chance_[slot];
        }
        // The last vector is drawn whole.
        std::fill(some.chance.data() + count, some.chance.data() + whole_blocks(count), 0u);
        some.count = count;
        return true;
    }

    void spread_chance(const ChannelTable<int64_t>& table, size_t first_row, size_t steps) {
        const size_t rows = table.rows > 1 ? steps : 1, slots = id_low_.size();
        chance_.resize(std::max(chance_.size(), rows * slots));
        certain_.clear();
        for (size_t step = 0; step < rows; ++step) {
            const int64_t* chances = table.row(first_row + step);
            uint32_t* row = chance_.data() + step * slots;
            for (uint32_t slot = 0; slot < drive_channel_.size(); ++slot) {
                const int64_t chance = chances[drive_channel_[slot]];
                row[slot] = static_cast<uint32_t>(chance);
                if (chance >> 32) certain_.push_back({slot, table.rows > 1 ? 1u << step : ~0u});
            }
        }
    }

    void spread_current(const ChannelTable<float>& table, size_t first_row, size_t steps) {
        const size_t rows = table.rows > 1 ? steps : 1;
        current_.resize(std::max(current_.size(), rows * injected_slots_));
        for (size_t step = 0; step < rows; ++step) {
            const float* currents = table.row(first_row + step);
            float* row = current_.data() + step * injected_slots_;
            for (const Injection& into : injections_) row[into.slot] = currents[into.channel];
        }
    }

    Buffer<uint32_t> kicks_;  // for every slot, a bit for each step
    std::vector<int32_t> drive_channel_;
    std::vector<uint32_t> id_low_, id_high_, chance_;
    std::vector<Firing> certain_;  // kicks whose chance does not fit 32 bits
    Drawing with_a_chance_;
    bool skips_some_ = false;

    size_t injected_slots_ = 0;
    std::vector<Injection> injections_;
    std::vector<float> current_;
};

}  // namespace drosim
