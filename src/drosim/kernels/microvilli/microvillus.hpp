// One microvillus's reactions, by Gillespie's method with thinning.
//
// V and ns change in every step, and with them the propensities. So the next *candidate* event is
// drawn at a rate that bounds their sum for every V and every ns up to a ceiling. At its time it
// becomes each reaction with the chance propensity/bound, and otherwise nothing. That is the same
// process (Lewis and Shedler 1979), and a microvillus needs no visit between its candidates.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>

#include "draws.hpp"
#include "membrane.hpp"

namespace drosim {

// What a microvillus feels of its cell during one step.
struct Surroundings {
    float influx;  // of calcium, for each open channel
    float outflux;
    float ns;

    static Surroundings at(double v, double ns) {
        return {static_cast<float>(690.9537 * channel_pa_per_mv * std::max(-v, 0.0)),
                static_cast<float>(1060 + 179.0952 * std::exp(-0.03960793 * v)),
                static_cast<float>(ns)};
    }
};

// Counts are held as floats, which are exact for them, so that four propensities take one product.
class alignas(64) Microvillus {
  public:
    double candidate = 0;  // its time, in steps

    int open() const { return mpdt_[3]; }
    int bound_calcium() const { return ggac_[2]; }
    bool feels_ns() const { return sum(mpdt_) > 0; }
    bool is_busy() const { return mpdt_[0] + mpdt_[1] + mpdt_[3] + ggac_[1] > 0; }

    void absorb(int photons) { mpdt_[0] += photons; }

    // Takes the random numbers that the next `schedule` needs. One draw serves twice.
    void draw(const CellKey& key, uint32_t number) {
        uint32_t words[2] = {spare_[0], spare_[1]};
        if (draws_++ % 2 == 0) {
            const Draw draw = key.draw(Stream::microvillus, number, draws_ / 2);
            words[0] = draw.words[0], words[1] = draw.words[1];
            spare_[0] = draw.words[2], spare_[1] = draw.words[3];
        }
        wait_ = -std::log((words[0] + 0.5f) * 0x1p-32f);
        choice_ = (words[1] >> 8) * 0x1p-24f;
    }

    // Exponential waits have no memory, so a candidate may be drawn anew at any time.
    void schedule(double now, float ns_ceiling) {
        // Each propensity grows with ns and with calcium. These two factors are calcium's largest
        // over all V ≤ 0 and all C: -V/outflux peaks near -45 mV.
        const float calcium = float(690.9537 * channel_pa_per_mv * 0.0219) * mpdt_[3] +
                              (22 * calmodulin() + 0.0795979f) * (1 / 1178.0f);
        const auto [first, second, third] = propensities(calcium, ns_ceiling);
        const float bound = sum(first + second + third) * 1.0001f;
        choice_ *= bound;
        candidate = now + wait_ * float(1000 / step_ms) / bound;
    }

    // Lays the propensities end to end, lane by lane, and counts those that end before the choice.
    void decide(const Surroundings& cell) {
        const float calcium = (cell.influx * mpdt_[3] + 22 * calmodulin() + 0.0795979f) /
                              (cell.outflux - 120 * calmodulin());
        const auto [first, second, third] = propensities(calcium, cell.ns);
        const Four two = first + second, lane = two + third;
        // Each lane begins exactly where the last one ends, so a reaction at rate 0 has no room.
        const Four before = {0, lane[0], lane[0] + lane[1], lane[0] + lane[1] + lane[2]};
        const auto ended =
            (before + first <= choice_) + (before + two <= choice_) + (before + lane <= choice_);
        const Change& change = changes[-(ended[0] + ended[1] + ended[2] + ended[3])];
        mpdt_ += change.mpdt;
        ggac_ += change.ggac;
    }

  private:
    typedef float Four __attribute__((vector_size(16)));

    struct Change {
        Four mpdt, ggac;
    };

    // The numbers are those of the reactions in docs/reference/senses.md.
    static constexpr Change changes[13] = {{{-1, 0, 0, 0}, {0, 0, 0}},  // 1
                                           {{0, 0, 0, 0}, {-1, 1, 0}},  // 2
                                           {{0, 0, 0, 0}, {1, 0, 0}},   // 5
                                           {{0, -1, 0, 0}, {0, 0, 0}},  // 7
                                           {{0, 1, 0, 0}, {0, -1, 0}},  // 3
                                           {{0, 0, -2, 1}, {0, 0, 0}},  // 9
                                           {{0, 0, -1, 0}, {0, 0, 0}},  // 8
                                           {{0, 0, 0, 0}, {0, -1, 0}},  // 4
                                           {{0, 0, 0, 0}, {0, 0, 1}},   // 11
                                           {{0, 0, 0, -1}, {0, 0, 0}},  // 10
                                           {{0, 0, 1, 0}, {0, 0, 0}},   // 6
                                           {{0, 0, 0, 0}, {0, 0, -1}},  // 12
                                           {{0, 0, 0, 0}, {0, 0, 0}}};  // none

    static float sum(Four values) { return (values[0] + values[1]) + (values[2] + values[3]); }

    float calmodulin() const { return ggac_[2] * (1 / 1806.6f); }  // mM

    // Per second, of reactions 1, 7, 8, 10; 2, 3, 4, 6; and 5, 9, 11, 12.
    std::array<Four, 3> propensities(float unfloored_calcium, float ns) const {
        const float m = mpdt_[0], p = mpdt_[1], d = mpdt_[2], t = mpdt_[3];
        const float g = ggac_[0], ga = ggac_[1];
        const float calcium = std::max(0.00016f, unfloored_calcium);
        const float x = calcium * (1 / 0.3f), y = calmodulin() * (1 / 0.18f);
        const float fp = x * x / (1 + x * x), fn = ns * (y * y * y / (1 + y * y * y));
        return {Four{3.7f, 144, 4, 25} * (1 + Four{40, 11.1f, 37.8f, 10} * fn) * mpdt_,
                Four{7.05f, 15.6f, 3, 1300} * Four{g * m, ga * (100 - p), ga * p, p},
                Four{3.5f, 0.015f * 0.5f, 54198, 5.5f} *
                    Four{50 - g - ga - p, (1 + 11.5f * fp) * (d * (d - 1) * (25 - t)),
                         calcium * std::max(0.5f - calmodulin(), 0.0f), ggac_[2]}};
    }

    float wait_ = 0, choice_ = 0;
    Four mpdt_ = {}, ggac_ = {50, 0, 0, 0};  // M, P, D and T; G, Ga and C
    uint32_t draws_ = 0, spare_[2] = {};
};

}  // namespace drosim
