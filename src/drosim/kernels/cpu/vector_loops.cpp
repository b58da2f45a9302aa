// Compiled once per instruction set, as the table named by DROSIM_LOOPS. It uses no standard
// library code and has internal linkage, so the linker cannot mix up the copies.
#include "vector_loops.hpp"

#include "vectors.hpp"

#define DROSIM_UNROLL _Pragma("GCC unroll 4")

namespace drosim {
namespace {

// Vectors stepped side by side, to hide the latency of one step waiting for the last.
constexpr size_t pair_slots = 2 * lanes;
constexpr int coasting_pairs = lanes == 16 ? 1 : 2;
static_assert(block_slots % (coasting_pairs * pair_slots) == 0);

DROSIM_INLINE Floats synapses(const int16_t* sums, float) {
    return __builtin_convertvector(load_widened(sums), Floats);
}

DROSIM_INLINE Floats synapses(const int32_t* sums, float unit) {
    return __builtin_convertvector(load<Ints>(sums), Floats) * unit;
}

template <class Sum> class Update {
  public:
    explicit Update(const UpdateJob<Sum>& job) : job_(job), fired_end_(job.fired) {}

    size_t run() {
        size_t slot = 0;
        for (; slot < job_.stimulated_slots; slot += pair_slots) step_carefully<true>(slot);
        for (; slot < job_.slots; slot += coasting_pairs * pair_slots) coast(slot);
        return fired_end_ - job_.fired;
    }

  private:
    // Most neurons neither spike nor are refractory in a window, and then the step is linear.
    // So try that first, and keep the outcome of each pair for which it turns out true.
    void coast(size_t first_slot) {
        const Constants k = job_.constants;
        Floats u[2 * coasting_pairs], g[2 * coasting_pairs], peak[coasting_pairs];
        unsigned refractory = 0;
        DROSIM_UNROLL
        for (int i = 0; i < 2 * coasting_pairs; ++i) {
            const size_t slot = first_slot + i * lanes;
            u[i] = load<Floats>(job_.u + slot);
            g[i] = load<Floats>(job_.g + slot);
            peak[i / 2] = k.theta - Floats{};
            const Ints asleep = load<Ints>(job_.wake + slot) > job_.window.first_step;
            refractory |= unsigned{true_lanes(asleep) != 0} << i / 2;
        }
        const int steps = refractory == (1u << coasting_pairs) - 1 ? 0 : job_.window.steps;
        const Sum* input = job_.input.data + first_slot;
        for (int step = 0; step < steps; ++step, input += job_.input.stride) {
            __builtin_prefetch(input + 2 * block_slots);
            DROSIM_UNROLL
            for (int i = 0; i < 2 * coasting_pairs; ++i) {
                const Floats w = load<Floats>(job_.w + first_slot + i * lanes);
                integrate(u[i], g[i], w * synapses(input + i * lanes, job_.unit), k);
                peak[i / 2] = larger(peak[i / 2], u[i]);
            }
        }
        unsigned again = refractory;
        DROSIM_UNROLL
        for (int i = 0; i < 2 * coasting_pairs; ++i) {
            again |= unsigned{true_lanes(peak[i / 2] > k.theta) != 0} << i / 2;
            if (!(again >> i / 2 & 1)) keep(first_slot + i * lanes, u[i], g[i]);
        }
        for (; again; again &= again - 1)
            step_carefully<false>(first_slot + __builtin_ctz(again) * pair_slots);
    }

    template <bool stimulated> void step_carefully(size_t first_slot) {
        const Constants k = job_.constants;
        const size_t slots[2] = {first_slot, first_slot + lanes};
        Neuron<Floats, Ints> neurons[2];
        Ints fired[2] = {};
        DROSIM_UNROLL
        for (int i = 0; i < 2; ++i) {
            neurons[i] = {load<Floats>(job_.u + slots[i]), load<Floats>(job_.g + slots[i]),
                          load<Ints>(job_.wake + slots[i])};
        }
        Ints now = job_.window.first_step + Ints{};
        Words bit = 1 + Words{};
        for (int step = 0; step < job_.window.steps; ++step, now += 1, bit += bit) {
            DROSIM_UNROLL
            for (int i = 0; i < 2; ++i) {
                const size_t slot = slots[i];
                const Sum* input = job_.input.data + step * job_.input.stride + slot;
                Floats current = -Floats{};  // adding −0 changes nothing, so it compiles away
                Ints kicked = {};
                if constexpr (stimulated) {
                    current = load<Floats>(job_.current.data + step * job_.current.stride + slot);
                    kicked = (load<Words>(job_.kicks + slot) & bit) == bit;
                }
                const Floats arriving = load<Floats>(job_.w + slot) * synapses(input, job_.unit);
                fired[i] |= (Ints)bit & step_neuron(neurons[i], now, arriving, current, kicked,
                                                    load<Ints>(job_.refractory + slot), k);
            }
        }
        DROSIM_UNROLL
        for (int i = 0; i < 2; ++i) {
            keep(slots[i], neurons[i].u, neurons[i].g);
            store(job_.wake + slots[i], neurons[i].wake);
            report(slots[i], fired[i]);
        }
    }

    void keep(size_t slot, Floats u, Floats g) {
        store(job_.u + slot, job_.window.settles ? settle(u) : u);
        store(job_.g + slot, job_.window.settles ? settle(g) : g);
    }

    void report(size_t slot, Ints fired) {
        for (uint32_t rest = true_lanes(fired != 0); rest; rest &= rest - 1) {
            const int lane = __builtin_ctz(rest);
            *fired_end_++ = {static_cast<uint32_t>(slot + lane),
                             static_cast<uint32_t>(fired[lane])};
        }
    }

    const UpdateJob<Sum> job_;
    Firing* fired_end_;
};

template <class Sum> size_t update(const UpdateJob<Sum>& job) { return Update<Sum>(job).run(); }

void draw_kicks(const KickJob& job) {
    const int32_t first = job.window.first_step, stop = first + job.window.steps;
    for (size_t slot = 0; slot < job.slots; slot += lanes) {
        const uint32_t* chance = job.chance.data + slot;
        if (job.chance.stride == 0 && !true_lanes(load<Words>(chance) != 0)) continue;
        Words kicks = load<Words>(job.kicks + slot);
        for (int32_t quad = first / 4; quad * 4 < stop; ++quad) {
            Words words[4] = {static_cast<uint32_t>(quad) + Words{}, job.trial + Words{},
                              load<Words>(job.id_low + slot), load<Words>(job.id_high + slot)};
            philox(words, static_cast<uint32_t>(job.seed), job.seed >> 32, MultiplyWide{});
            DROSIM_UNROLL
            for (int i = 0; i < 4; ++i) {
                const int32_t step = quad * 4 + i - first;
                if (step < 0 || step >= job.window.steps) continue;
                const Ints kicked = words[i] < load<Words>(chance + step * job.chance.stride);
                kicks |= (Words)kicked & (1u << step);
            }
        }
        store(job.kicks + slot, kicks);
    }
}

}  // namespace

extern const VectorLoops DROSIM_LOOPS;
const VectorLoops DROSIM_LOOPS = {DROSIM_LOOPS_NAME, update<int16_t>, update<int32_t>, draw_kicks};

}  // namespace drosim
