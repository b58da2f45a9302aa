// Compiled once per instruction set, as the table named by DROSIM_LOOPS. It uses no standard
// library code and has internal linkage, so the linker cannot mix up the copies.
#include "vector_loops.hpp"

#include "../lattice/loop.hpp"
#include "../lattice/sparse.hpp"
#include "physiology_coasting.hpp"
#include "physiology_loops.hpp"
#include "vectors.hpp"

namespace drosim {
namespace {

// Most neurons are neither kicked nor refractory in a window and do not spike, and then the step
// is linear. So that is tried first. Returns a bit for each slot for which it does not hold.
template <bool injected, class Sum>
DROSIM_INLINE uint32_t coast_group(const Window& window, const Cells& cells, const Stimuli& stimuli,
                                   size_t first_slot, const Sum* sums, size_t stride) {
    const Constants& k = cells.constants;
    Floats u[side_by_side], g[side_by_side], peak[side_by_side];
    DROSIM_UNROLL
    for (int i = 0; i < side_by_side; ++i) {
        u[i] = load<Floats>(cells.u + first_slot + i * lanes);
        g[i] = load<Floats>(cells.g + first_slot + i * lanes);
        peak[i] = k.theta - Floats{};
    }
    const int steps = injected ? window.steps : steps_that_matter(window, cells, first_slot);
    for (int step = 0; step < steps; ++step, sums += stride) {
        __builtin_prefetch(sums + 2 * block_slots);
        DROSIM_UNROLL
        for (int i = 0; i < side_by_side; ++i) {
            const size_t slot = first_slot + i * lanes;
            integrate(u[i], g[i],
                      load<Floats>(cells.w + slot) * synapses(sums + i * lanes, cells.unit), k);
            if (injected)
                u[i] += load<Floats>(stimuli.current.data + step * stimuli.current.stride + slot);
            peak[i] = larger(peak[i], u[i]);
        }
    }
    uint32_t failed = 0;
    DROSIM_UNROLL
    for (int i = 0; i < side_by_side; ++i) {
        const size_t slot = first_slot + i * lanes;
        const Words marks = load<Words>(stimuli.kicks + slot) | load<Words>(cells.marks + slot);
        const Ints again = (peak[i] > k.theta) |
                           (load<Ints>(cells.wake + slot) > window.first_step) | (marks != 0);
        keep(window, cells, slot, u[i], g[i], again);
        failed |= true_lanes(again) << i * lanes;
    }
    return failed;
}

// The arguments are copied, since the compiler must otherwise load them again after each store.
template <class Sum>
void coast(const Window& the_window, const Cells& the_cells, const Stimuli& the_stimuli,
           const Tile<Sum>& the_tile, Careful& the_careful) {
    const Window window = the_window;
    const Cells cells = the_cells;
    const Stimuli stimuli = the_stimuli;
    const Tile<Sum> tile = the_tile;
    Ints zero = {};
    asm("" : "+m"(zero));  // or GCC turns its stores into narrower ones
    Careful careful = the_careful;
    for (size_t place = 0; place < tile.slots; place += group_slots) {
        const size_t slot = tile.first_slot + place;
        Sum* sums = tile.sums + place;
        const bool injected = slot < stimuli.injected_slots;
        uint32_t failed =
            injected ? coast_group<true>(window, cells, stimuli, slot, sums, tile.layout.stride)
                     : coast_group<false>(window, cells, stimuli, slot, sums, tile.layout.stride);
        if (tile.slots - place < group_slots) failed &= (1u << (tile.slots - place)) - 1;
        list_careful(window, slot, failed, sums, tile.layout.stride, careful);
#pragma GCC unroll 6
        for (int step = 0; step < window.steps; ++step) {
            DROSIM_UNROLL
            for (size_t i = 0; i < group_slots; i += sizeof(Ints) / sizeof(Sum)) {
                store(sums + step * tile.layout.stride + i, zero);
            }
        }
    }
    the_careful.count = careful.count;
}

template <bool injected>
DROSIM_INLINE Firing* step_group(const Window& window, const Cells& cells, const Stimuli& stimuli,
                                 const uint32_t* slots, size_t count, float* values,
                                 Firing* fired) {
    const Constants& k = cells.constants;
    Neuron<Floats, Ints> neurons[side_by_side];
    Floats w[side_by_side];
    Ints refractory[side_by_side], spikes[side_by_side] = {};
    Words kicks[side_by_side];
    for (int i = 0; i < side_by_side; ++i) {
        const uint32_t* own = slots + i * lanes;
        neurons[i] = {gather<Floats>(cells.u, own), gather<Floats>(cells.g, own),
                      gather<Ints>(cells.wake, own)};
        w[i] = gather<Floats>(cells.w, own);
        refractory[i] = gather<Ints>(cells.refractory, own);
        kicks[i] = gather<Words>(stimuli.kicks, own);
    }
    float current[group_slots];
    Ints now = window.first_step + Ints{};
    Words bit = 1 + Words{};
    for (int step = 0; step < window.steps; ++step, now += 1, bit += bit, values += block_slots) {
        const float* currents = stimuli.current.data + step * stimuli.current.stride;
        for (size_t i = 0; injected && (!step || stimuli.current.stride) && i < group_slots; ++i) {
            current[i] = slots[i] < stimuli.injected_slots ? currents[slots[i]] : 0;
        }
        DROSIM_UNROLL
        for (int i = 0; i < side_by_side; ++i) {
            // Adding −0 changes nothing, so it compiles away.
            const Floats d = injected ? load<Floats>(current + i * lanes) : -Floats{};
            const Floats arriving = w[i] * (load<Floats>(values + i * lanes) * cells.unit);
            const Ints kicked = (kicks[i] & bit) == bit;
            spikes[i] |=
                (Ints)bit & step_neuron(neurons[i], now, arriving, d, kicked, refractory[i], k);
            store(values + i * lanes, neurons[i].u);
        }
    }
    float u[group_slots], g[group_slots];
    int32_t wake[group_slots];
    uint32_t steps[group_slots];
    for (int i = 0; i < side_by_side; ++i) {
        store(u + i * lanes, window.settles ? settle(neurons[i].u) : neurons[i].u);
        store(g + i * lanes, window.settles ? settle(neurons[i].g) : neurons[i].g);
        store(wake + i * lanes, neurons[i].wake);
        store(steps + i * lanes, spikes[i]);
    }
    __builtin_memcpy(values - block_slots, u, sizeof u);
    for (size_t i = 0; i < count; ++i) {
        cells.u[slots[i]] = u[i], cells.g[slots[i]] = g[i], cells.wake[slots[i]] = wake[i];
        *fired = {slots[i], steps[i]};
        fired += steps[i] != 0;
    }
    return fired;
}

size_t step_carefully(const Window& the_window, const Cells& the_cells, const Stimuli& the_stimuli,
                      const Careful& careful, Firing* const fired) {
    const Window window = the_window;
    const Cells cells = the_cells;
    const Stimuli stimuli = the_stimuli;
    Firing* end = fired;
    for (size_t first = 0; first < careful.count; first += group_slots) {
        const uint32_t* slots = careful.slots + first;  // those past the count are old, but valid
        const size_t count =
            careful.count - first < group_slots ? careful.count - first : group_slots;
        float* values = careful.values + Careful::place(first, 0, window.steps);
        end = slots[0] < stimuli.injected_slots
                  ? step_group<true>(window, cells, stimuli, slots, count, values, end)
                  : step_group<false>(window, cells, stimuli, slots, count, values, end);
    }
    return end - fired;
}

void replay(ReplayJob& job) {
    constexpr int vectors = replay_lanes / lanes;
    struct {
        Floats a, b, c;
    } k[vectors];
    for (int i = 0; i < vectors; ++i) {
        k[i] = {load<Floats>(job.a + i * lanes), load<Floats>(job.b + i * lanes),
                load<Floats>(job.c + i * lanes)};
    }
    const float unit = job.unit;
    const int32_t stop = job.stop, delay = job.delay;
    int32_t* sums = job.history + job.first * replay_lanes;
    Floats u[vectors] = {}, g[vectors] = {}, w[vectors];
    __builtin_memcpy(w, job.w, sizeof w);
    int32_t settling = job.first - job.first % delay + delay;
    for (int32_t step = job.first; step < stop; settling += delay) {
        for (; step < settling && step < stop; ++step, sums += replay_lanes) {
            DROSIM_UNROLL
            for (int i = 0; i < vectors; ++i) {
                integrate(u[i], g[i], w[i] * synapses(sums + i * lanes, unit), k[i]);
                store(sums + i * lanes, Ints{});
            }
        }
        DROSIM_UNROLL
        for (int i = 0; i < vectors; ++i) {
            if (step == settling) u[i] = settle(u[i]), g[i] = settle(g[i]);
        }
    }
    for (int i = 0; i < vectors; ++i)
        store(job.u + i * lanes, u[i]), store(job.g + i * lanes, g[i]);
}

void draw_kicks(const KickJob& the_job) {
    const KickJob job = the_job;
    const int32_t first = job.window.first_step, stop = first + job.window.steps;
    for (size_t slot = 0; slot < job.slots; slot += lanes) {
        const uint32_t* chance = job.chance.data + slot;
        const Words id_low = load<Words>(job.id_low + slot),
                    id_high = load<Words>(job.id_high + slot);
        Words kicks = load<Words>(job.kicks + slot);
        for (int32_t quad = first / 4; quad * 4 < stop; ++quad) {
            Words words[4];
            philox_lanes(quad, job.trial, id_low, id_high, job.seed, words);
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
const VectorLoops DROSIM_LOOPS = {DROSIM_LOOPS_NAME, __builtin_ctz(lanes), coast<int16_t>,
                                  coast<int32_t>,    step_carefully,       replay,
                                  draw_kicks,        coast_cells,          step_cells,
                                  draw_noise,        find_releasing,       step_lattice,
                                  multiply_sparse};

}  // namespace drosim
