// Model 2's loops, but for coasting. For vector_loops.cpp only, which has their twins for model 1.
#pragma once

#include "vectors.hpp"

namespace drosim {
namespace {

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
        bool injected = false;
        for (int i = 0; i < together * lanes; ++i) injected |= slots[i] < stimuli.injected_slots;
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
                cells.own.is_unusual[slot / lanes] |= (cell.h[lane] != 0) | (cell.z[lane] != 0);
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
            const Floats draw = __builtin_convertvector(byte_sums(words[i]) - 510, Floats);
            store(job.noise + i * job.stride + slot, load<Floats>(job.sigma + slot) * draw);
        }
    }
}

}  // namespace
}  // namespace drosim
