// The photoreceptor written straight from docs/reference/senses.md, sharing no code with drosim:
// Gillespie's method on every microvillus in every step. It is the yardstick for right and for
// fast.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

namespace {

struct Counts {
    int m = 0, g = 50, ga = 0, p = 0, d = 0, c = 0, t = 0;
};

// SplitMix64, so that the loop's time is not that of a slow generator.
struct Random {
    uint64_t state;

    double uniform() {
        uint64_t z = state += 0x9e3779b97f4a7c15;
        z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
        z = (z ^ z >> 27) * 0x94d049bb133111eb;
        return (((z ^ z >> 31) >> 11) + 0.5) * 0x1p-53;
    }
};

void react(Counts& x, double v, double pump, double ns, double photons, Random& random) {
    for (double left = 1e-4;;) {
        const double c = x.c / 1806.6, i = 0.008 * x.t * std::max(-v, 0.0);
        const double ca =
            std::max(0.00016, (690.9537 * i + 22 * c + 0.0795979) / (1060 - 120 * c + pump));
        const double p2 = ca / 0.3 * (ca / 0.3), n3 = c / 0.18 * (c / 0.18) * (c / 0.18);
        const double fp = p2 / (1 + p2), fn = ns * n3 / (1 + n3);
        const double rates[13] = {3.7 * (1 + 40 * fn) * x.m,
                                  7.05 * x.g * x.m,
                                  15.6 * x.ga * (100 - x.p),
                                  3.0 * x.ga * x.p,
                                  3.5 * (50 - x.g - x.ga - x.p),
                                  1300.0 * x.p,
                                  144 * (1 + 11.1 * fn) * x.p,
                                  4 * (1 + 37.8 * fn) * x.d,
                                  0.015 * (1 + 11.5 * fp) * 0.5 * x.d * (x.d - 1) * (25 - x.t),
                                  25 * (1 + 10 * fn) * x.t,
                                  54198 * ca * std::max(0.5 - c, 0.0),
                                  5.5 * x.c,
                                  photons};
        double total = 0;
        for (const double rate : rates) total += rate;
        if ((left += std::log(random.uniform()) / total) < 0) return;
        int reaction = 0;
        for (double rest = random.uniform() * total; reaction < 12; ++reaction) {
            if ((rest -= rates[reaction]) < 0) break;
        }
        switch (reaction + 1) {
        case 1:
            --x.m;
            break;
        case 2:
            --x.g, ++x.ga;
            break;
        case 3:
            --x.ga, ++x.p;
            break;
        case 4:
            --x.ga;
            break;
        case 5:
            ++x.g;
            break;
        case 6:
            ++x.d;
            break;
        case 7:
            --x.p;
            break;
        case 8:
            --x.d;
            break;
        case 9:
            x.d -= 2, ++x.t;
            break;
        case 10:
            --x.t;
            break;
        case 11:
            ++x.c;
            break;
        case 12:
            --x.c;
            break;
        default:
            ++x.m;
        }
    }
}

double pump_at(double v) { return 179.0952 * std::exp(-0.03960793 * v); }

}  // namespace

// The open channels after each step, of one microvillus at a fixed V and ns.
extern "C" void clamped(uint64_t seed, double v, double ns, double photons, int steps, int* open) {
    Random random = {seed * 0x2545f4914f6cdd1d};
    Counts x;
    x.m = 1;
    for (int step = 0; step < steps; ++step) {
        react(x, v, pump_at(v), ns, photons, random);
        open[step] = x.t;
    }
}

// V after each step of a cell in the light given for each step.
extern "C" void cell(uint64_t seed, const double* light, int steps, double* voltage) {
    Random random = {seed * 0x2545f4914f6cdd1d};
    std::vector<Counts> microvilli(30000);
    double v = -81.99, ns = 1, a = 0.2184, b = 0.9653, n = 0.0117, h = 0.9998, w = 0.0017;
    const auto s = [&](double u, double k) { return 1 / (1 + std::exp((u - v) / k)); };
    const auto bell = [&](double u, double k) { return std::exp(-std::pow((v - u) / k, 2)); };
    for (int step = 0; step < steps; ++step) {
        int open = 0;
        const double pump = pump_at(v);
        for (Counts& x : microvilli) {
            react(x, v, pump, ns, light[step] / 30000, random);
            open += x.t;
        }
        for (int part = 0; part < 10; ++part) {
            const double k = 0.082 + 1.6 * a * a * a * b + 3.5 * n * n * h + 3.0 * w;
            const double current =
                0.008 * open * std::max(-v, 0.0) / 15.7 - 0.006 * (v + 30) - k * (v + 85);
            a += 0.01 * (std::cbrt(s(-23.7, 12.8)) - a) / (0.13 + 3.39 * bell(-73, 20));
            b += 0.01 * (0.9 * s(-55, -3.9) + 0.1 * s(-74.8, -10.7) - b) / (113 * bell(-71, 29));
            n += 0.01 * (std::sqrt(s(-1, 9.1)) - n) / (0.5 + 5.75 * bell(-25, 32));
            h += 0.01 * (s(-25.7, -6.4) - h) / 890;
            w += 0.01 * (s(-12, 11) - w) / (3 + 166 * bell(-20, 22));
            v += 0.01 * current / 4;
        }
        ns +=
            1e-4 * ((v >= -53 ? 5 + 8.5652 * (v + 53) : std::max(1.0, 1 + 0.2354 * (v + 70))) - ns);
        voltage[step] = v;
    }
}
