// Step 1 of model 2 for one share's slots. One draw serves four windows.
#pragma once

#include <vector>

#include "buffer.hpp"
#include "network.hpp"
#include "vector_loops.hpp"

namespace drosim {

class Noise {
  public:
    explicit Noise(size_t slots) : stride_(slots), rows_(5 * slots) {}

    // Every noisy neuron is among these, by slot.
    void prepare(const Network& network, const std::vector<int32_t>& neurons) {
        for (size_t row = 0; row < 4; ++row)
            std::fill_n(&rows_[row * stride_], sigma_.size(), 0.0f);
        size_t slots = neurons.size();
        while (slots && !network.kind_of(neurons[slots - 1]).sigma) --slots;
        sigma_.assign(whole_blocks(slots), 0);
        id_low_.resize(sigma_.size()), id_high_.resize(sigma_.size());
        for (size_t slot = 0; slot < slots; ++slot) {
            const uint64_t id = network.ids[neurons[slot]];
            sigma_[slot] = network.kind_of(neurons[slot]).sigma;
            id_low_[slot] = static_cast<uint32_t>(id), id_high_[slot] = id >> 32;
        }
    }

    void claim_pages() { rows_.claim_pages(); }
    void start() { quad_ = -1; }

    const float* none() const { return &rows_[4 * stride_]; }

    const float* in_window(int32_t window, uint64_t seed, uint32_t trial,
                           const VectorLoops& loops) {
        if (std::exchange(quad_, window / 4) != window / 4) {
            loops.draw_noise({seed, trial, uint32_t(quad_), sigma_.size(), stride_, id_low_.data(),
                              id_high_.data(), sigma_.data(), rows_.data()});
        }
        return &rows_[window % 4 * stride_];
    }

  private:
    size_t stride_;
    Buffer<float> rows_;  // the last stays zero
    std::vector<float> sigma_;
    std::vector<uint32_t> id_low_, id_high_;
    int32_t quad_ = -1;
};

}  // namespace drosim
