// Which share each neuron belongs to, and where it is in that share.
#pragma once

#include <limits>
#include <vector>

#include "buffer.hpp"

namespace drosim {

struct Placement {
    static constexpr uint32_t slot_bit = 1u << 31;

    uint32_t code;  // 0 before any input; then its first link while dormant; then its slot
    uint32_t load;  // the total |weight| of the edges that add to its sum

    bool has_slot() const { return code & slot_bit; }
    uint32_t slot() const { return code & ~slot_bit; }

    // Proves that the neuron's sum cannot overflow with one more edge, and counts that edge in.
    // An edge carries at most one spike a step, so |sum| never exceeds the load.
    template <class Sum> bool admit(int64_t weight) {
        const int64_t with_edge = load + (weight < 0 ? -weight : weight);
        if (with_edge > std::numeric_limits<Sum>::max()) return false;
        load = with_edge;
        return true;
    }
};

// Short runs of neurons are dealt out in turn. That balances the load whatever the order of IDs,
// and as only its owner touches a neuron's entries, keeps threads off each other's cache lines.
class Placements {
  public:
    Placements(size_t neurons, size_t owners)
        : placements_(neurons), bounds_(neurons), owner_of_run_(neurons / run + 1) {
        for (size_t i = 0; i < owner_of_run_.size(); ++i) owner_of_run_[i] = i % owners;
        most_of_one_ = (owner_of_run_.size() + owners - 1) / owners * run;
    }

    size_t owner(size_t neuron) const { return owner_of_run_[neuron / run]; }
    size_t most_of_one_owner() const { return most_of_one_; }

    Placement& operator[](size_t neuron) const { return placements_[neuron]; }
    float& bound(size_t neuron) const { return bounds_[neuron]; }

    void claim_pages() { placements_.claim_pages(); }

    void forget(size_t neuron) {
        placements_[neuron] = {};
        bounds_[neuron] = 0;
    }

  private:
    static constexpr size_t run = 16;

    Buffer<Placement> placements_;
    Buffer<float> bounds_;  // of a dormant neuron: see firing_bound.hpp
    std::vector<uint16_t> owner_of_run_;
    size_t most_of_one_;
};

}  // namespace drosim
