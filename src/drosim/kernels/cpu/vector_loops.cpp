// Compiled once per instruction set, as the table named by DROSIM_LOOPS. It uses no standard
// library code and has internal linkage, so the linker cannot mix up the copies.
#include "vector_loops.hpp"

#include "vectors.hpp"

#define DROSIM_UNROLL _Pragma("GCC unroll 4")

namespace drosim {
namespace {

// Vectors stepped side by side, to hide the latency of one step waiting for the last.
constexpr int coasting_vectors = lanes == 16 ? 2 : 4;
constexpr int careful_vectors = 2;
static_assert(block_slots % (coasting_vectors * lanes) == 0);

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
        for (; slot < job_.stimulated_slots; slot += careful_vectors * lanes) {
            const size_t pair[careful_vectors] = {slot, slot + lanes};
            step_carefully<careful_vectors, true>(pair);
        }
        for (; slot < job_.slots; slot += coasting_vectors * lanes) coast(slot);
        if (waiting_count_) step_carefully<1, false>(waiting_);
        return fired_end_ - job_.fired;
    }

  private:
    // Most neurons neither spike nor are refractory in a window, and then the step is linear.
    // So try that first, and keep the outcome of each vector for which it turns out true.
    void coast(size_t first_slot) {
        const Constants k = job_.constants;
        Floats u[coasting_vectors], g[coasting_vectors], peak[coasting_vectors];
        unsigned refractory = 0;
        DROSIM_UNROLL
        for (int i = 0; i < coasting_vectors; ++i) {
            const size_t slot = first_slot + i * lanes;
            u[i] = load<Floats>(job_.u + slot);
            g[i] = load<Floats>(job_.g + slot);
            peak[i] = k.theta - Floats{};
            const Ints asleep = load<Ints>(job_.wake + slot) > job_.window.first_step;
            refractory |= unsigned{true_lanes(asleep) != 0} << i;
        }
        const int steps = refractory == (1u << coasting_vectors) - 1 ? 0 : job_.window.steps;
        const Sum* input = job_.input.data + first_slot;
        for (int step = 0; step < steps; ++step, input += job_.input.stride) {
            __builtin_prefetch(input + 2 * block_slots);
            DROSIM_UNROLL
            for (int i = 0; i < coasting_vectors; ++i) {
                const Floats w = load<Floats>(job_.w + first_slot + i * lanes);
                integrate(u[i], g[i], w * synapses(input + i * lanes, job_.unit), k);
                peak[i] = larger(peak[i], u[i]);
            }
        }
        unsigned again = refractory;
        DROSIM_UNROLL
        for (int i = 0; i < coasting_vectors; ++i) {
            again |= unsigned{true_lanes(peak[i] > k.theta) != 0} << i;
            if (!(again >> i & 1)) keep(first_slot + i * lanes, u[i], g[i]);
        }
        for (; again; again &= again - 1) {
            waiting_[waiting_count_++] = first_slot + __builtin_ctz(again) * lanes;
            if (waiting_count_ == careful_vectors) {
                step_carefully<careful_vectors, false>(waiting_);
                waiting_count_ = 0;
            }
        }
    }

    template <int count, bool stimulated> void step_carefully(const size_t* slots) {
        const Constants k = job_.constants;
        Neuron<Floats, Ints> neurons[count];
        Ints fired[count] = {};
        DROSIM_UNROLL
        for (int i = 0; i < count; ++i) {
            neurons[i] = {load<Floats>(job_.u + slots[i]), load<Floats>(job_.g + slots[i]),
                          load<Ints>(job_.wake + slots[i])};
        }
        Ints now = job_.window.first_step + Ints{};
        Words bit = 1 + Words{};
        for (int step = 0; step < job_.window.steps; ++step, now += 1, bit += bit) {
            DROSIM_UNROLL
            for (int i = 0; i < count; ++i) {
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
        for (int i = 0; i < count; ++i) {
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
    size_t waiting_[careful_vectors] = {};
    int waiting_count_ = 0;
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
