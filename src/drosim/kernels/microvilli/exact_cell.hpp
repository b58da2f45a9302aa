// A photoreceptor with every reaction of every microvillus.
#pragma once

#include <cstring>
#include <vector>

#include "microvillus.hpp"

namespace drosim {

class ExactCell {
  public:
    explicit ExactCell(CellKey key)
        : key_(key), microvilli_(microvilli), due_(microvilli), found_(microvilli),
          light_to_photon_(-std::log(key.photon(0).uniform(0))) {
        for (int number = 0; number < microvilli; ++number) schedule(number, 0);
    }

    const Membrane& membrane() const { return membrane_; }
    double open() const { return open_; }

    void step(double photons_per_second) {
        follow_ns();
        const Surroundings cell = Surroundings::at(membrane_.v, membrane_.ns);
        absorb(photons_per_second * (step_ms / 1000), cell);
        run_all_due(cell);
        membrane_.step(open_);
        ++step_;
    }

  private:
    // One event of each at a time, and each part of an event in a loop of its own: a part is one
    // long chain of operations, so the processor needs many side by side.
    void run_all_due(const Surroundings& cell) {
        const auto each = [this](size_t count, auto visit) {
            for (size_t i = 0; i < count; ++i) visit(microvilli_[found_[i]], found_[i]);
        };
        for (size_t count = find_due(); count > 0;) {
            size_t due = 0;
            each(count, [&](Microvillus& one, uint16_t number) {
                due_[number] = low_byte(one.candidate);
                found_[due] = number;
                due += one.candidate < step_ + 1;
            });
            each(due, [&](Microvillus& one, int) {
                open_ -= one.open();
                one.decide(cell);
                open_ += one.open();
            });
            each(due, [&](Microvillus& one, int number) { one.draw(key_, number); });
            each(due, [&](Microvillus& one, int) { one.schedule(one.candidate, ns_ceiling_); });
            count = due;
        }
    }

    // Some are due only 256 steps later.
    size_t find_due() {
        size_t count = 0;
        const uint8_t *first = due_.data(), *stop = first + due_.size(), now = low_byte(step_);
        for (const uint8_t* at = first;; ++at) {
            at = static_cast<const uint8_t*>(std::memchr(at, now, stop - at));
            if (!at) return count;
            __builtin_prefetch(&microvilli_[found_[count++] = at - first]);
        }
    }

    static uint8_t low_byte(double step) { return static_cast<int64_t>(step) & 255; }

    // The ceiling stays a little above ns, so that few candidates come to nothing.
    void follow_ns() {
        if (membrane_.ns <= ns_ceiling_ && membrane_.ns > ns_ceiling_ / 1.3) return;
        ns_ceiling_ = 1.12 * membrane_.ns;
        for (int number = 0; number < microvilli; ++number) {
            if (microvilli_[number].feels_ns()) schedule(number, step_);
        }
    }

    // The cell's photons are one Poisson process, and each lands on a random microvillus.
    void absorb(double expected, const Surroundings& cell) {
        for (; light_to_photon_ < expected; ++photons_) {
            const double now = step_ + light_to_photon_ / expected;
            const Draw draw = key_.photon(photons_ + 1);
            const int number = uint64_t{draw.words[1]} * microvilli >> 32;
            run(number, now, cell);
            microvilli_[number].absorb(1);
            schedule(number, now);
            light_to_photon_ -= std::log(draw.uniform(0));
        }
        light_to_photon_ -= expected;
    }

    void run(int number, double until, const Surroundings& cell) {
        Microvillus& microvillus = microvilli_[number];
        open_ -= microvillus.open();
        while (microvillus.candidate < until) {
            microvillus.decide(cell);
            schedule(number, microvillus.candidate);
        }
        open_ += microvillus.open();
    }

    void schedule(int number, double now) {
        microvilli_[number].draw(key_, number);
        microvilli_[number].schedule(now, ns_ceiling_);
        due_[number] = low_byte(microvilli_[number].candidate);
    }

    CellKey key_;
    Membrane membrane_ = Membrane::dark();
    double ns_ceiling_ = 1.12;
    std::vector<Microvillus> microvilli_;
    std::vector<uint8_t> due_;  // the low byte of each candidate's step, which is quick to search
    std::vector<uint16_t> found_;
    double light_to_photon_;  // in expected photons
    uint64_t photons_ = 0;
    int64_t step_ = 0;
    int open_ = 0;
};

// One microvillus held at a voltage and an ns, for the model's check values and the fit of bumps.
// For each step it notes T, C, whether its cascade is busy, and the photons absorbed.
inline void run_clamped(CellKey key, double v, double ns, int first_photons,
                        double photons_per_step, size_t steps, int16_t (*trace)[4]) {
    const Surroundings cell = Surroundings::at(v, ns);
    Microvillus one;
    one.absorb(first_photons);
    one.draw(key, 0);
    one.schedule(0, ns);
    uint64_t photons = 0;
    const auto wait = [&] { return -std::log(key.photon(photons).uniform(0)) / photons_per_step; };
    double photon = photons_per_step > 0 ? wait() : INFINITY;
    for (size_t step = 0; step < steps; ++step) {
        const uint64_t before = photons;
        for (double now; (now = std::min(photon, one.candidate)) < step + 1;) {
            if (now == photon) {
                one.absorb(1);
                ++photons;
                photon += wait();
            } else {
                one.decide(cell);
            }
            one.draw(key, 0);
            one.schedule(now, ns);
        }
        const int row[4] = {one.open(), one.bound_calcium(), one.is_busy(), int(photons - before)};
        std::copy_n(row, 4, trace[step]);
    }
}

}  // namespace drosim
