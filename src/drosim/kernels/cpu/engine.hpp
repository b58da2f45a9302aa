// One trial of one network on the CPU. Arguments are checked by the caller, in bindings.cpp.
#pragma once

#include <memory>

#include "network.hpp"
#include "spike_order.hpp"
#include "vector_loops.hpp"

namespace drosim {

// These change the speed and never the result.
struct Settings {
    const VectorLoops* loops;
    size_t threads;
    bool wide_sums;
    size_t team_work;  // neuron-steps in a window from which it pays to share it among threads
};

class Engine {
  public:
    static std::unique_ptr<Engine> create(const Network& network, const Settings& settings);
    virtual ~Engine() = default;

    // Puts every neuron at rest, with these spikes on their way.
    virtual void start(uint32_t trial, int32_t step, SpikeView in_flight) = 0;
    virtual void set_state(int32_t neuron, const Neuron<float, int32_t>& state) = 0;
    // Fills `trace` with u: a row for each step, a column for each traced neuron.
    virtual SpikeList advance(const Stimulus& stimulus, float* trace) = 0;

    virtual int32_t step() const = 0;
    virtual Neuron<float, int32_t> state_of(int32_t neuron) const = 0;
    virtual SpikeList in_flight() const = 0;
};

}  // namespace drosim
