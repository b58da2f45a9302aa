#include "engine.hpp"

#include <optional>

#include "delivery.hpp"
#include "float_mode.hpp"
#include "team.hpp"

namespace drosim {
namespace {

template <class Sum> struct alignas(64) Share {
    Share(const Network& network, const VectorLoops& loops, const Ownership& ownership,
          size_t owner, Placement* placements)
        : population(network, loops, placements, ownership.capacity(),
                     [&](size_t neuron) { return ownership.owner(neuron) == owner; }),
          delivery(network, ownership, owner, population) {}

    Population<Sum> population;
    Delivery<Sum> delivery;
};

template <class Sum> class WindowedEngine final : public Engine {
  public:
    WindowedEngine(const Network& network, const Settings& settings)
        : network_(network), settings_(settings), ownership_(network.size(), settings.threads),
          placements_(network.size()), order_(network.size()), in_flight_(network.delay) {
        for (size_t owner = 0; owner < settings.threads; ++owner) {
            shares_.push_back(std::make_unique<Share<Sum>>(network_, *settings.loops, ownership_,
                                                           owner, placements_.data()));
        }
    }

    void start(uint32_t trial, int32_t step, SpikeView in_flight) override {
        trial_ = trial;
        step_ = step;
        for (auto& share : shares_) share->population.reset();
        for (auto& neurons : in_flight_) neurons.clear();
        for (size_t i = 0; i < in_flight.step.size; ++i) {
            in_flight_[in_flight.step[i] % network_.delay].push_back(in_flight.neuron[i]);
        }
    }

    void set_state(int32_t neuron, const Neuron<float, int32_t>& state) override {
        population_of(neuron).set_state(neuron, state);
    }

    // No spike acts sooner than the delay, so a window's input is known at its start. Each window:
    //   1. The caller notes the listed kicks.
    //   2. Each share delivers and steps. It owns its targets, so nothing is shared for writing.
    //   3. The caller orders the new spikes, and puts them in the place of those delivered.
    SpikeList advance(const Stimulus& stimulus, float* trace) override {
        const IeeeFloats ieee;
        SpikeList spikes;
        Window window;
        const auto run_share = [&](size_t owner) {
            Share<Sum>& share = *shares_[owner];
            share.delivery.deliver(&in_flight_[step_ % network_.delay], window.steps);
            share.population.advance(window, stimulus, trial_, trace);
        };
        std::optional<Team> team;  // it ends with this call, so the process is free to fork
        size_t next_kick = 0;
        for (const int32_t stop = step_ + stimulus.steps; step_ < stop; step_ += window.steps) {
            window = next_window(stop);
            next_kick = note_kicks(stimulus.kicks, next_kick, window);
            if (is_worth_sharing(window)) {
                if (!team) team.emplace(shares_.size(), run_share);
                team->run_round();
            } else {
                for (size_t owner = 0; owner < shares_.size(); ++owner) run_share(owner);
            }
            collect(window, stimulus.silenced, spikes);
        }
        return spikes;
    }

    int32_t step() const override { return step_; }

    Neuron<float, int32_t> state_of(int32_t neuron) const override {
        return population_of(neuron).state_of(neuron);
    }

    SpikeList in_flight() const override {
        SpikeList spikes;
        for (int32_t step = std::max(0, step_ - network_.delay); step < step_; ++step) {
            append(spikes, step, in_flight_[step % network_.delay]);
        }
        return spikes;
    }

  private:
    static void append(SpikeList& spikes, int32_t step, const std::vector<int32_t>& neurons) {
        spikes.step.insert(spikes.step.end(), neurons.size(), step);
        spikes.neuron.insert(spikes.neuron.end(), neurons.begin(), neurons.end());
    }

    Population<Sum>& population_of(int32_t neuron) const {
        return shares_[ownership_.owner(neuron)]->population;
    }

    Window next_window(int32_t stop) const {
        const int32_t until_settling = network_.delay - step_ % network_.delay;
        const int32_t steps = std::min({until_settling, stop - step_, max_window_steps});
        return {step_, steps, steps == until_settling};
    }

    size_t note_kicks(SpikeView kicks, size_t next, const Window& window) {
        for (; next < kicks.step.size && kicks.step[next] < step_ + window.steps; ++next) {
            population_of(kicks.neuron[next]).kick(kicks.neuron[next], kicks.step[next] - step_);
        }
        return next;
    }

    bool is_worth_sharing(const Window& window) const {
        size_t slots = 0;
        for (const auto& share : shares_) slots += share->population.size();
        return shares_.size() > 1 && slots * window.steps >= settings_.team_work;
    }

    void collect(const Window& window, Span<const uint8_t> silenced, SpikeList& spikes) {
        for (const auto& share : shares_) order_.add(share->population.fired());
        order_.drain(window.steps, [&](int step, const std::vector<int32_t>& neurons) {
            append(spikes, step_ + step, neurons);
            std::vector<int32_t>& sent = in_flight_[(step_ + step) % network_.delay];
            sent.clear();
            for (const int32_t neuron : neurons) {
                if (!silenced[neuron]) sent.push_back(neuron);
            }
        });
    }

    const Network network_;
    const Settings settings_;
    const Ownership ownership_;
    Buffer<Placement> placements_;
    std::vector<std::unique_ptr<Share<Sum>>> shares_;
    SpikeOrder order_;
    std::vector<std::vector<int32_t>> in_flight_;  // by step, modulo the delay
    uint32_t trial_ = 0;
    int32_t step_ = 0;
};

}  // namespace

std::unique_ptr<Engine> Engine::create(const Network& network, const Settings& settings) {
    if (settings.wide_sums || network.unit != 1.0f) {
        return std::make_unique<WindowedEngine<int32_t>>(network, settings);
    }
    return std::make_unique<WindowedEngine<int16_t>>(network, settings);
}

}  // namespace drosim
