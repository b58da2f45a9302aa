// The state of the neurons that one share steps. Each has a slot, its place in the arrays.
#pragma once

#include <algorithm>
#include <array>
#include <type_traits>
#include <vector>

#include "buffer.hpp"
#include "coupled.hpp"
#include "network.hpp"
#include "vector_loops.hpp"

namespace drosim {

template <class Sum, bool physiology> class Population {
  public:
    Population(size_t slots, size_t tile_slots, const VectorLoops& loops)
        : loops_(loops), u_(slots), g_(slots), w_(slots), wake_(slots), refractory_(slots),
          marks_(slots), fired_(slots + 1), careful_(tile_slots),
          careful_input_(tile_slots * max_window_steps) {
        if (!physiology) return;
        // An odd number of cache lines between the arrays keeps them in different cache sets.
        const size_t stride = (slots / 16 | 1) * 16;
        own_values_ = Buffer<float>(12 * stride), kind_ = Buffer<int32_t>(slots);
        releasing_ = Buffer<uint32_t>(slots);
        left_ = Buffer<float>(tile_slots * max_window_steps);
        float* next = own_values_.data();
        for (float** array : {&own_.a, &own_.b, &own_.c, &own_.theta, &own_.k_h, &own_.k_z,
                              &own_.slope, &own_.u_release, &own_.cap, &own_.h, &own_.z, &own_.p}) {
            *array = std::exchange(next, next + stride);
        }
        stir_ = Buffer<Stir>((slots >> loops.lane_bits) + vectors_at_once);
        is_unusual_ = Buffer<uint8_t>((slots >> loops.lane_bits) + vectors_at_once);
        own_.kind = kind_.data();
        own_.stir = stir_.data(), own_.is_unusual = is_unusual_.data();
    }

    void prepare(const Network& network) {
        reset();
        std::fill_n(marks_.data(), size(), 0u);
        network_ = &network;
        own_.kinds = network.physiology.kinds.data;
        fineness_ = physiology ? network.unit * 256 : 1;
        neuron_of_.clear(), solos_.clear(), held_.clear();
        has_graded_ = false;
    }

    void claim_pages() {
        for (Buffer<float>* array : {&u_, &g_, &w_, &own_values_}) array->claim_pages();
        for (Buffer<int32_t>* array : {&wake_, &refractory_, &kind_}) array->claim_pages();
    }

    // Back to rest. Slots stay, since the next trial will want much the same ones.
    void reset() {
        for (size_t slot = 0; slot < size(); ++slot) set_state(slot, {});
        for (Solo& solo : solos_) solo.overflow = {};
    }

    size_t size() const { return neuron_of_.size(); }
    const std::vector<int32_t>& neurons() const { return neuron_of_; }

    uint32_t add(int32_t neuron, bool is_never_refractory) {
        const uint32_t slot = size();
        neuron_of_.push_back(neuron);
        set_state(slot, {});
        w_[slot] = network_->w[neuron];
        refractory_[slot] = is_never_refractory ? 0
                            : physiology        ? network_->kind_of(neuron).refractory
                                                : network_->refractory;
        if (physiology) {
            const Kind& k = own_.kinds[kind_[slot] = network_->physiology.kind[neuron]];
            own_.a[slot] = k.a, own_.b[slot] = k.b, own_.c[slot] = k.c;
            own_.theta[slot] = k.theta, own_.k_h[slot] = k.k_h, own_.k_z[slot] = k.k_z;
            own_.slope[slot] = k.slope, own_.u_release[slot] = k.u_release, own_.cap[slot] = k.cap;
            has_graded_ |= is_graded(k);
        }
        return slot;
    }

    // A solo never coasts, so that it can have a 64-bit sum or a trace.
    uint32_t solo_for(uint32_t slot) {
        if (!(marks_[slot] & solo_bits)) {
            solos_.push_back({slot});
            mark(slot, solos_.size());
        }
        return (marks_[slot] & solo_bits) - 1;
    }

    void trace(uint32_t slot, size_t column) { solos_[solo_for(slot)].trace_column = column; }
    void couple(uint32_t slot) { solo_for(slot), mark(slot, mark_coupled); }
    void hold(uint32_t slot) { held_.push_back(slot), mark(slot, mark_held); }

    void let_go() {
        for (const uint32_t slot : held_) marks_[slot] &= ~mark_held;
        held_.clear();
    }

    void add_overflow(uint32_t solo, int step, int64_t counts) {
        solos_[solo].overflow[step] += counts * fineness_;
    }

    // In 256ths of a synapse, times an amount.
    void add_learned(uint32_t slot, int step, int64_t change) {
        solos_[solo_for(slot)].overflow[step] += change;
    }

    void begin_window() { fired_count_ = 0, releases_.clear(); }

    // Model 2 must be told which vectors get input: here, from this slot's on.
    Stir* stir_from(size_t slot) { return &stir_[slot >> loops_.lane_bits]; }

    // Steps the slots of a tile, and leaves their sums zeroed. `trace` is at the window's row.
    void advance(const Window& window, const Tile<Sum>& tile, const Stimuli& stimuli,
                 float* trace) {
        for (Solo& solo : solos_) {
            const size_t place = solo.slot - tile.first_slot;
            for (int step = 0; place < tile.slots && step < window.steps; ++step) {
                solo.overflow[step] +=
                    tile.sums[step * tile.layout.stride + tile.layout.place(place)] * fineness_;
            }
        }
        const Cells cells = {network_->constants, network_->sum_unit(), u_.data(),
                             g_.data(),           wake_.data(),         w_.data(),
                             refractory_.data(),  marks_.data(),        own_};
        Careful careful = {careful_.data(), careful_input_.data(), left_.data(), 0};
        if constexpr (std::is_same_v<Sum, int16_t>) {
            loops_.coast_narrow(window, cells, stimuli, tile, careful);
        } else {
            (physiology ? loops_.coast_cells : loops_.coast_wide)(window, cells, stimuli, tile,
                                                                  careful);
        }
        for_solos(careful, window,
                  [&](Solo& solo, int step, float& input) { input = take_input(solo, step); });
        Firing* fired = fired_.data() + fired_count_;
        const size_t count = (physiology ? loops_.step_cells : loops_.step_carefully)(
            window, cells, stimuli, careful, fired);
        for (size_t i = 0; i < count; ++i) {
            const uint32_t who = fired[i].who;
            fired[i].who = neuron_of_[physiology ? careful.slots[who] : who];
            for (uint32_t rest = fired[i].steps; physiology && rest; rest &= rest - 1) {
                const int step = __builtin_ctz(rest);
                releases_.push_back({int32_t(fired[i].who), step,
                                     spike_amount(left_[Careful::place(who, step, window.steps)])});
            }
        }
        fired_count_ += count;
        if (!network_->traced.size) return;
        for_solos(careful, window, [&](Solo& solo, int step, float u) {
            if (solo.trace_column >= 0) trace[step * network_->traced.size + solo.trace_column] = u;
        });
    }

    void end_window(const Window& window) {
        if (!window.settles || !has_graded_) return;
        const size_t count = loops_.find_releasing(own_.p, size(), releasing_.data());
        for (size_t i = 0; i < count; ++i) {
            const uint32_t slot = releasing_[i];
            if (marks_[slot] & mark_coupled) continue;
            releases_.push_back({neuron_of_[slot], window.steps - 1, take_whole(own_.p[slot])});
        }
    }

    void lend(uint32_t slot, const Window& window, const Stimuli& stimuli, LentCell& lent) {
        Solo& solo = solos_[solo_for(slot)];
        lent.cell = state(slot), lent.kind = own_.kinds[kind_[slot]];
        lent.kind.refractory = refractory_[slot];
        lent.is_held = marks_[slot] & mark_held;
        if (lent.is_held) lent.cell.u = lent.cell.g = 0;
        lent.kicks = stimuli.kicks[slot], lent.spikes = 0, lent.trace_column = solo.trace_column;
        for (int step = 0; step < window.steps; ++step) {
            const bool injected = slot < stimuli.injected_slots;
            lent.arriving[step] = w_[slot] * (take_input(solo, step) * network_->sum_unit());
            lent.offset[step] =
                (injected ? stimuli.current.data[step * stimuli.current.stride + slot] : 0) +
                stimuli.noise[slot];
        }
    }

    // Of the last window, in no particular order. Only model 2 lists releases.
    Span<const Firing> fired() const { return {fired_.data(), fired_count_}; }
    const std::vector<Release>& releases() const { return releases_; }

    Cell state(size_t slot) const {
        if (physiology)
            return {u_[slot], g_[slot], wake_[slot], own_.h[slot], own_.z[slot], own_.p[slot]};
        return {u_[slot], g_[slot], wake_[slot], 0, 0, 0};
    }

    void set_state(size_t slot, const Cell& cell) {
        u_[slot] = cell.u, g_[slot] = cell.g, wake_[slot] = cell.wake;
        if (!physiology) return;
        own_.h[slot] = cell.h, own_.z[slot] = cell.z, own_.p[slot] = cell.p;
        is_unusual_[slot >> loops_.lane_bits] = 1;
    }

  private:
    struct Solo {
        uint32_t slot;
        int64_t trace_column = -1;
        std::array<int64_t, max_window_steps> overflow = {};  // counts times the fineness
    };

    void mark(uint32_t slot, uint32_t bits) {
        marks_[slot] |= bits;
        if (physiology) is_unusual_[slot >> loops_.lane_bits] = 1;
    }

    float take_input(Solo& solo, int step) const {
        return static_cast<float>(std::exchange(solo.overflow[step], 0)) / fineness_;
    }

    template <class Visit>
    void for_solos(const Careful& careful, const Window& window, Visit visit) {
        for (size_t i = 0; !solos_.empty() && i < careful.count; ++i) {
            const uint32_t solo = marks_[careful.slots[i]] & solo_bits;
            for (int step = 0; solo && step < window.steps; ++step) {
                visit(solos_[solo - 1], step,
                      careful.values[Careful::place(i, step, window.steps)]);
            }
        }
    }

    const VectorLoops& loops_;
    const Network* network_ = nullptr;
    int64_t fineness_ = 1;  // a power of two, since learning leaves fractions of a synapse

    // By slot.
    std::vector<int32_t> neuron_of_;
    Buffer<float> u_, g_, w_, own_values_;
    Buffer<int32_t> wake_, refractory_, kind_;
    Buffer<uint32_t> marks_;
    Buffer<Stir> stir_;           // by vector
    Buffer<uint8_t> is_unusual_;  // likewise
    OwnValues own_ = {};

    std::vector<Solo> solos_;
    std::vector<uint32_t> held_;
    bool has_graded_ = false;
    Buffer<uint32_t> releasing_;
    Buffer<Firing> fired_;
    size_t fired_count_ = 0;
    std::vector<Release> releases_;
    Buffer<uint32_t> careful_;
    Buffer<float> careful_input_, left_;
};

}  // namespace drosim
