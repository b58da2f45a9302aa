// The R1-R6 membrane and its adaptation (Song et al. 2012). Units: mV, ms and mS/cm².
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

namespace drosim {

constexpr int microvilli = 30'000;
constexpr double step_ms = 0.1;
constexpr double channel_pa_per_mv = 0.008;

struct Gate {
    double steady, tau;
};

// a and b of Shaker, n and h of Shab, and w of the slow potassium channel.
inline std::array<Gate, 5> gates_at(double v) {
    const auto sigmoid = [v](double u, double k) { return 1 / (1 + std::exp((u - v) / k)); };
    const auto bell = [v](double u, double k) { return std::exp(-(v - u) * (v - u) / (k * k)); };
    return {{{std::cbrt(sigmoid(-23.7, 12.8)), 0.13 + 3.39 * bell(-73, 20)},
             {0.9 * sigmoid(-55, -3.9) + 0.1 * sigmoid(-74.8, -10.7), 113 * bell(-71, 29)},
             {std::sqrt(sigmoid(-1, 9.1)), 0.5 + 5.75 * bell(-25, 32)},
             {sigmoid(-25.7, -6.4), 890},
             {sigmoid(-12, 11), 3 + 166 * bell(-20, 22)}}};
}

// V stays between the reversal potentials of potassium and of the light-gated channels.
constexpr double lowest_v = -85, highest_v = 0;

struct Membrane {
    double v, ns;
    std::array<double, 5> gate;

    static Membrane dark() { return {-81.99, 1, {0.2184, 0.9653, 0.0117, 0.9998, 0.0017}}; }

    // If it goes on changing as it does now.
    double ns_after(double ms) const {
        const double steady =
            v >= -53 ? 5 + 8.5652 * (v + 53) : std::max(1.0, 1 + 0.2354 * (v + 70));
        return ns + ms / 1000 * (steady - ns);
    }

    // The model's own step: ten of Euler's.
    void step(double open) {
        for (int part = 0; part < 10; ++part) {
            const std::array<Gate, 5> gates = gates_at(v);
            const double current = light(open) * std::max(-v, 0.0) - leak * (v - leak_v) -
                                   potassium() * (v - lowest_v);
            for (int i = 0; i < 5; ++i)
                gate[i] += step_ms / 10 * (gates[i].steady - gate[i]) / gates[i].tau;
            v += step_ms / 10 * current / capacitance;
        }
        adapt();
    }

    // One implicit step, with the gates from a table.
    class Quick {
      public:
        Quick() : table_(static_cast<size_t>((highest_v - lowest_v) * per_mv) + 1) {
            for (size_t row = 0; row < table_.size(); ++row) {
                const std::array<Gate, 5> gates = gates_at(lowest_v + (row + 0.5) / per_mv);
                for (int i = 0; i < 5; ++i) {
                    table_[row].steady[i] = gates[i].steady;
                    table_[row].share[i] = -std::expm1(-step_ms / gates[i].tau);
                }
            }
        }

        void step(Membrane& m, double open) const {
            constexpr double inertia = capacitance / step_ms;
            // In this order, a NaN gives row 0.
            const double above = std::min(std::max(0.0, m.v - lowest_v), highest_v - lowest_v);
            const Row& row = table_[static_cast<size_t>(above * per_mv)];
            const double k = m.potassium();
            m.v =
                (inertia * m.v + leak * leak_v + k * lowest_v) / (inertia + leak + k + light(open));
            for (int i = 0; i < 5; ++i) m.gate[i] += row.share[i] * (row.steady[i] - m.gate[i]);
            m.adapt();
        }

      private:
        static constexpr double per_mv = 20;

        struct Row {
            float steady[5], share[5];
        };

        std::vector<Row> table_;
    };

  private:
    static constexpr double capacitance = 4, leak = 0.006, leak_v = -30;

    static double light(double open) { return open * (channel_pa_per_mv / 15.7); }

    double potassium() const {
        const auto [a, b, n, h, w] = gate;
        return 0.082 + 1.6 * a * a * a * b + 3.5 * n * n * h + 3.0 * w;
    }

    void adapt() { ns = ns_after(step_ms); }
};

}  // namespace drosim
