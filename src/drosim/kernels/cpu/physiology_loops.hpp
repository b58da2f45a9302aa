// Model 2's loops. For vector_loops.cpp only, which has their twins for model 1.
#pragma once

#include "vectors.hpp"

namespace drosim {
namespace {

// In a cell that does not spike, h and z only fade. Most are 0 and stay so.
DROSIM_INLINE void fade(const Window& window, float* values, const float* factors,
                        const Ints (&again)[side_by_side]) {
    Floats x[side_by_side], k[side_by_side];
    Ints any = {};
    DROSIM_UNROLL
    for (int i = 0; i < side_by_side; ++i)
        x[i] = load<Floats>(values + i * lanes), any |= (x[i] != 0) & ~again[i];
    if (!true_lanes(any)) return;
    DROSIM_UNROLL
    for (int i = 0; i < side_by_side; ++i) k[i] = load<Floats>(factors + i * lanes);
    for (int step = 0; step < window.steps; ++step) {
        DROSIM_UNROLL
        for (int i = 0; i < side_by_side; ++i) x[i] = k[i] * x[i];
    }
    DROSIM_UNROLL
    for (int i = 0; i < side_by_side; ++i) {
        store(values + i * lanes, again[i]         ? load<Floats>(values + i * lanes)
                                  : window.settles ? settle(x[i])
                                                   : x[i]);
    }
}

// What a group's cells get in each step, beside their synapses.
enum class Offset { none, noise, current_and_noise };

// Since h is never negative, a cell that stays below θ does not spike. A graded one never does.
template <Offset offset, bool graded>
DROSIM_INLINE uint32_t coast_cell_group(const Window& window, const Cells& cells,
                                        const Stimuli& stimuli, size_t first_slot,
                                        const int32_t* sums, size_t stride) {
    const OwnValues& own = cells.own;
    Floats u[side_by_side], g[side_by_side], p[side_by_side], peak[side_by_side];
    struct {
        Floats a, b, c, w, noise, slope, u_release, cap;
    } k[side_by_side];
    DROSIM_UNROLL
    for (int i = 0; i < side_by_side; ++i) {
        const auto of = [&](const float* array) {
            return load<Floats>(array + first_slot + i * lanes);
        };
        u[i] = of(cells.u), g[i] = of(cells.g), peak[i] = of(own.theta);
        k[i].a = of(own.a), k[i].b = of(own.b), k[i].c = of(own.c);
        // The unit is a power of two. Where this is not exact all the same, the cell is done again.
        k[i].w = of(cells.w) * cells.unit, k[i].noise = of(stimuli.noise);
        if (!graded) continue;
        p[i] = of(own.p), k[i].slope = of(own.slope), k[i].cap = of(own.cap);
        k[i].u_release = of(own.u_release);
    }
    const int steps = offset == Offset::none && !graded
                          ? steps_that_matter(window, cells, first_slot)
                          : window.steps;
    for (int step = 0; step < steps; ++step, sums += stride) {
        __builtin_prefetch(sums + 2 * block_slots), __builtin_prefetch(sums + 2 * block_slots + 16);
        DROSIM_UNROLL
        for (int i = 0; i < side_by_side; ++i) {
            integrate(u[i], g[i], k[i].w * synapses(sums + i * lanes, 1), k[i]);
            const size_t place = step * stimuli.current.stride + first_slot + i * lanes;
            if (offset == Offset::current_and_noise)
                u[i] += load<Floats>(stimuli.current.data + place) + k[i].noise;
            if (offset == Offset::noise) u[i] += k[i].noise;
            peak[i] = larger(peak[i], u[i]);
            if (!graded) continue;
            const Floats release = larger(k[i].slope * (u[i] - k[i].u_release), Floats{});
            p[i] += release < k[i].cap ? release : k[i].cap;  // as `release_at`, but quicker
        }
    }
    Ints again[side_by_side];
    uint32_t failed = 0;
    const float per_unit = 1 / cells.unit;
    DROSIM_UNROLL
    for (int i = 0; i < side_by_side; ++i) {
        const size_t slot = first_slot + i * lanes;
        const Words marks = load<Words>(cells.marks + slot);
        again[i] = (peak[i] > load<Floats>(own.theta + slot)) |
                   (load<Ints>(cells.wake + slot) > window.first_step) |
                   (k[i].w * per_unit != load<Floats>(cells.w + slot)) |
                   ((marks | load<Words>(stimuli.kicks + slot)) != 0);
        if (offset == Offset::none)
            u[i] += k[i].noise;  // adding 0 only turns −0 into +0, so once is enough
        if (window.settles) u[i] = settle(u[i]), g[i] = settle(g[i]);
        store(cells.u + slot, again[i] ? load<Floats>(cells.u + slot) : u[i]);
        store(cells.g + slot, again[i] ? load<Floats>(cells.g + slot) : g[i]);
        if (graded) store(own.p + slot, again[i] ? load<Floats>(own.p + slot) : p[i]);
        failed |= true_lanes(again[i] & ((marks & mark_coupled) == 0)) << i * lanes;
    }
    fade(window, own.h + first_slot, own.k_h + first_slot, again);
    fade(window, own.z + first_slot, own.k_z + first_slot, again);
    return failed;
}

DROSIM_INLINE uint32_t coast_any_cells(const Window& window, const Cells& cells,
                                       const Stimuli& stimuli, size_t slot, const int32_t* sums,
                                       size_t stride, bool injected) {
    Ints graded = {}, noisy = {};
    DROSIM_UNROLL
    for (int i = 0; i < side_by_side; ++i) {
        graded |= load<Floats>(cells.own.cap + slot + i * lanes) != 0;
        noisy |= load<Floats>(stimuli.noise + slot + i * lanes) != 0;
    }
    const auto coast = [&](auto group) __attribute__((always_inline)) {
        return group(window, cells, stimuli, slot, sums, stride);
    };
    if (injected) return coast(coast_cell_group<Offset::current_and_noise, true>);
    if (true_lanes(noisy)) {
        return true_lanes(graded) ? coast(coast_cell_group<Offset::noise, true>)
                                  : coast(coast_cell_group<Offset::noise, false>);
    }
    return true_lanes(graded) ? coast(coast_cell_group<Offset::none, true>)
                              : coast(coast_cell_group<Offset::none, false>);
}

size_t find_releasing(const float* p, size_t slots, uint32_t* const found) {
    uint32_t* next = found;
    for (size_t slot = 0; slot < slots; slot += lanes) {
        uint32_t whole = true_lanes(load<Floats>(p + slot) >= 1);
        if (slots - slot < lanes) whole &= (1u << (slots - slot)) - 1;
        for (; whole; whole &= whole - 1) *next++ = slot + __builtin_ctz(whole);
    }
    return next - found;
}

// A vector of cells, with all that their steps need.
struct Gathered {
    CellOf<Floats, Ints> cell;
    KindOf<Floats, Ints> k;
    Floats w, noise, offset;
    Words kicks;
    Ints is_loose, spikes;
};

DROSIM_INLINE void gather_cells(Gathered& to, const Cells& cells, const Stimuli& stimuli,
                                const uint32_t* slots) {
    const OwnValues& own = cells.own;
    const auto of = [&](const float* array) { return gather<Floats>(array, slots); };
    to.is_loose = (gather<Words>(cells.marks, slots) & mark_held) == 0;
    to.cell = {to.is_loose ? of(cells.u) : Floats{},
               to.is_loose ? of(cells.g) : Floats{},
               gather<Ints>(cells.wake, slots),
               of(own.h),
               of(own.z),
               of(own.p)};
    to.w = of(cells.w), to.offset = to.noise = of(stimuli.noise);
    to.kicks = gather<Words>(stimuli.kicks, slots), to.spikes = Ints{};
    to.k.refractory = gather<Ints>(cells.refractory, slots);
    // Most vectors are of one kind, and then nothing more need be gathered.
    constexpr int fields = sizeof(Kind) / sizeof(float) - 1;
    const Words kind = gather<Words>(own.kind, slots);
    const bool is_mixed = true_lanes(kind != kind[0]);
    uint32_t places[lanes];
    store(places, kind * (fields + 1));
    for (int field = 0; field < fields; ++field) {
        const float* values = reinterpret_cast<const float*>(own.kinds) + field;
        store(reinterpret_cast<char*>(&to.k) + field * sizeof(Floats),
              is_mixed ? gather<Floats>(values, places) : values[places[0]] - Floats{});
    }
}

size_t step_cells(const Window& the_window, const Cells& the_cells, const Stimuli& the_stimuli,
                  const Careful& the_careful, Firing* const fired) {
    const Window window = the_window;
    const Cells cells = the_cells;
    const Stimuli stimuli = the_stimuli;
    const Careful careful = the_careful;
    constexpr int together = 2;
    for (size_t i = careful.count; i % block_slots; ++i) careful.slots[i] = careful.slots[0];
    Firing* end = fired;
    for (size_t first = 0; first < careful.count; first += together * lanes) {
        const uint32_t* slots = careful.slots + first;
        const bool injected = slots[0] < stimuli.injected_slots;
        Gathered group[together];
        for (int i = 0; i < together; ++i)
            gather_cells(group[i], cells, stimuli, slots + i * lanes);
        size_t place = Careful::place(first, 0, window.steps);
        for (int step = 0; step < window.steps; ++step, place += block_slots) {
            const float* currents = stimuli.current.data + step * stimuli.current.stride;
            for (int i = 0; injected && (!step || stimuli.current.stride) && i < together * lanes;
                 ++i) {
                const float d = slots[i] < stimuli.injected_slots ? currents[slots[i]] : 0;
                group[i / lanes].offset[i % lanes] = d + group[i / lanes].noise[i % lanes];
            }
            const Ints now = window.first_step + step + Ints{};
            const Words bit = (1u << step) + Words{};
            DROSIM_UNROLL
            for (int i = 0; i < together; ++i) {
                Gathered& v = group[i];
                float* value = careful.values + place + i * lanes;
                Floats left;
                v.spikes |= (Ints)bit &
                            step_cell(v.cell, v.k, now, v.is_loose & (v.cell.wake <= now),
                                      v.w * (load<Floats>(value) * cells.unit), v.offset, -Floats{},
                                      (v.kicks & bit) == bit, cells.constants.kick, left);
                store(value, v.cell.u), store(careful.left + place + i * lanes, left);
            }
        }
        for (int i = 0; i < together; ++i) {
            CellOf<Floats, Ints>& cell = group[i].cell;
            if (window.settles) settle_cell(cell);
            store(careful.values + place - block_slots + i * lanes, cell.u);
            for (size_t lane = 0, index = first + i * lanes; lane < lanes && index < careful.count;
                 ++lane, ++index) {
                const uint32_t slot = careful.slots[index];
                cells.u[slot] = cell.u[lane], cells.g[slot] = cell.g[lane],
                cells.wake[slot] = cell.wake[lane];
                cells.own.h[slot] = cell.h[lane], cells.own.z[slot] = cell.z[lane],
                cells.own.p[slot] = cell.p[lane];
                *end = {uint32_t(index), uint32_t(group[i].spikes[lane])};
                end += end->steps != 0;
            }
        }
    }
    return end - fired;
}

void draw_noise(const NoiseJob& the_job) {
    const NoiseJob job = the_job;
    for (size_t slot = 0; slot < job.slots; slot += lanes) {
        Words words[4];
        philox_lanes(job.quad, job.trial + noise_stream, load<Words>(job.id_low + slot),
                     load<Words>(job.id_high + slot), job.seed, words);
        for (int i = 0; i < 4; ++i) {
            const Floats draw = __builtin_convertvector((Ints)byte_sum(words[i]) - 510, Floats);
            store(job.noise + i * job.stride + slot, load<Floats>(job.sigma + slot) * draw);
        }
    }
}

}  // namespace
}  // namespace drosim
