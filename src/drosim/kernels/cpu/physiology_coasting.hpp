// Model 2's windows in which a cell does not fire. For vector_loops.cpp only.
//
// In a brain at rest most vectors get no input in a window, and are far from their thresholds. So
// the vectors are sorted by how little their steps need, and each sort has a loop of its own.
#pragma once

#include "vectors.hpp"

namespace drosim {
namespace {

constexpr size_t sorted_together = 4096;  // slots

// Vectors by their first slots. Those that are stepped side by side are a group.
struct VectorList {
    static constexpr int largest_group = 16;

    uint32_t first_slot[sorted_together / lanes + 2 * largest_group];
    size_t count = 0;

    void add(size_t slot) { first_slot[count++] = slot; }

    // Bit i stands for the i-th vector from `slot` on.
    void add_each(uint64_t bits, size_t slot) {
        uint32_t* next = first_slot + count;
        for (; bits; bits &= bits - 1) *next++ = slot + __builtin_ctzll(bits) * lanes;
        count = next - first_slot;
    }

    // The last group repeats the last vector. That is harmless, as each loads before any stores.
    // Each may fetch ahead for the next, so a further one follows.
    template <int together, class Step> __attribute__((always_inline)) void for_groups(Step step) {
        for (size_t i = count; count && i < count + 2 * together; ++i)
            first_slot[i] = first_slot[count - 1];
        for (size_t i = 0; i < count; i += together) step(first_slot + i, count - i);
    }
};

// What every loop here works on. It is a copy, or the compiler would load it after each store.
struct Coasting {
    Window window;
    Cells cells;
    Stimuli stimuli;
    Tile<int32_t> tile;
    Kind usual;

    // d + n, if the current is steady.
    Floats steady_offset(size_t slot) const {
        const bool injected = slot < stimuli.injected_slots;
        return (injected ? load<Floats>(stimuli.current.data + slot) : Floats{}) +
               load<Floats>(stimuli.noise + slot);
    }

    // The sums of the vector that begins at this slot, one vector for each step.
    int32_t* sums_of(size_t slot) const {
        return tile.sums + (slot - tile.first_slot) * SumLayout::vector_rows;
    }
};

// Whether no cell of a vector without input can reach its threshold in this window.
//
// Let G = max(g, 0), which g cannot exceed, and rise = max((a − 1)·u + b·G + offset, 0). Since
// 0 ≤ a ≤ 1 and b ≥ 0, after t steps the voltage is at most u + t·rise, by induction. Rounding
// keeps order, and in 32 steps adds less than 2⁻¹⁶ of |u| + |offset| + b·G + t·rise. The last two
// are at most 33·(|u| + |offset| + rise), and the floor is for subnormal numbers.
DROSIM_INLINE bool stays_below(Floats u, Floats g, Floats offset, const Kind& k, int steps) {
    const Floats drive = (k.a - 1) * u + k.b * larger(g, Floats{}) + offset;
    const Floats rise = larger(drive, 0x1p-20f + Floats{});
    const Floats rounding = (size_of(u) + size_of(offset)) * 0x1p-10f;
    return true_lanes(u + (steps + 0x1p-10f) * rise + rounding <= k.theta) == (1u << lanes) - 1;
}

// This loop needs every register. Inlined, GCC spills some u, and each step waits for its store.
template <bool has_g, int together>
__attribute__((noinline)) void
step_without_input(Floats (&the_u)[together], Floats (&the_g)[together],
                   const Floats (&offset)[together], const Kind& kind, int steps) {
    const float a = kind.a, b = kind.b, c = kind.c;
    Floats u[together], g[together];
    DROSIM_UNROLL_ALL
    for (int i = 0; i < together; ++i) {
        u[i] = the_u[i];
        if (has_g) g[i] = the_g[i];
    }
    for (int step = 0; step < steps; ++step) {
        asm volatile("" ::: "memory");  // so that the offsets are read from there, and take none
        DROSIM_UNROLL_ALL
        for (int i = 0; i < together; ++i) {
            u[i] = (has_g ? a * u[i] + b * g[i] : a * u[i]) + offset[i];
            if (has_g) g[i] = c * g[i];
        }
    }
    DROSIM_UNROLL_ALL
    for (int i = 0; i < together; ++i) {
        the_u[i] = u[i];
        if (has_g) the_g[i] = g[i];
    }
}

// Steps vectors of the usual kind that get no input. Those that might fire are left as they were,
// and join `doubtful`.
//
// If g is 0, it stays so, and each step is one function of u that keeps order. Then u only rises or
// only falls, and is highest at an end of the window.
template <bool has_g, int together>
DROSIM_INLINE void drift(const Coasting& job, const uint32_t* slots, size_t count,
                         VectorList& doubtful) {
    const Cells& cells = job.cells;
    Floats u[together], g[together], offset[together];
    Ints moves = {};
    uint32_t safe = 0;
    DROSIM_UNROLL_ALL
    for (int i = 0; i < together; ++i) {
        u[i] = load<Floats>(cells.u + slots[i]), offset[i] = job.steady_offset(slots[i]);
        __builtin_prefetch(cells.u + slots[together + i]);
        __builtin_prefetch(job.stimuli.noise + slots[together + i]);
        if (has_g) __builtin_prefetch(cells.g + slots[together + i]);
        moves |= (Ints)u[i] | (Ints)offset[i];
        if (!has_g) continue;
        g[i] = load<Floats>(cells.g + slots[i]);
        safe |= stays_below(u[i], g[i], offset[i], job.usual, job.window.steps) << i;
    }
    if (!has_g && !has_bits(moves) && job.usual.theta >= 0) return;
    step_without_input<has_g>(u, g, offset, job.usual, job.window.steps);
    DROSIM_UNROLL_ALL
    for (int i = 0; i < together; ++i) {
        if (size_t(i) >= count) break;
        const size_t slot = slots[i];
        const bool is_safe =
            has_g ? safe >> i & 1
                  : !true_lanes(larger(load<Floats>(cells.u + slot), u[i]) > job.usual.theta);
        if (__builtin_expect(!is_safe, 0)) {
            doubtful.add(slot);
            continue;
        }
        store(cells.u + slot, job.window.settles ? settled(u[i]) : u[i]);
        if (!has_g) continue;
        // An input of 0 can only turn −0 into +0, so once is enough.
        g[i] = job.window.settles ? settled(g[i]) : g[i] + load<Floats>(cells.w + slot) * 0.0f;
        store(cells.g + slot, g[i]);
        cells.own.stir[slot / lanes] = Stir(has_bits((Ints)g[i]));
    }
}

using Failed = uint32_t[side_by_side];  // a bit for each slot that must be stepped again

// Steps vectors that would drift, but that they are stirred, kicked or near their thresholds.
DROSIM_INLINE void coast_plain(const Coasting& job, const uint32_t* slots, Failed& failed) {
    const Cells& cells = job.cells;
    Floats u[side_by_side], g[side_by_side], peak[side_by_side];
    Floats w[side_by_side], offset[side_by_side];
    const int32_t* sums[side_by_side];
    DROSIM_UNROLL
    for (int i = 0; i < side_by_side; ++i) {
        const auto of = [&](const float* array) { return load<Floats>(array + slots[i]); };
        sums[i] = job.sums_of(slots[i]);
        u[i] = of(cells.u), g[i] = of(cells.g), peak[i] = of(cells.own.theta);
        w[i] = of(cells.w) * cells.unit, offset[i] = job.steady_offset(slots[i]);
        const size_t next = slots[side_by_side + i];
        __builtin_prefetch(cells.u + next), __builtin_prefetch(cells.g + next);
        __builtin_prefetch(cells.w + next), __builtin_prefetch(cells.wake + next);
        __builtin_prefetch(cells.own.theta + next);
    }
    for (int step = 0; step < job.window.steps; ++step) {
        DROSIM_UNROLL
        for (int i = 0; i < side_by_side; ++i) {
            integrate(u[i], g[i], w[i] * synapses(sums[i] + step * lanes, 1), job.usual);
            peak[i] = larger(peak[i], u[i] += offset[i]);
        }
    }
    DROSIM_UNROLL
    for (int i = 0; i < side_by_side; ++i) {
        Ints again = (peak[i] > load<Floats>(cells.own.theta + slots[i])) |
                     (load<Ints>(cells.wake + slots[i]) > job.window.first_step);
        if (slots[i] < job.stimuli.driven_slots)
            again |= load<Ints>(job.stimuli.kicks + slots[i]) != 0;
        keep(job.window, cells, slots[i], u[i], g[i], again);
        failed[i] = true_lanes(again);
    }
}

// In a cell that does not spike, h and z only fade. Most are 0 and stay so.
DROSIM_INLINE void fade(const Window& window, const uint32_t* slots, float* values,
                        const float* factors, const Ints (&again)[side_by_side],
                        Ints (&unusual)[side_by_side]) {
    Floats x[side_by_side], k[side_by_side];
    Ints any = {};
    DROSIM_UNROLL
    for (int i = 0; i < side_by_side; ++i)
        x[i] = load<Floats>(values + slots[i]), any |= (x[i] != 0) & ~again[i];
    if (!true_lanes(any)) return;
    DROSIM_UNROLL
    for (int i = 0; i < side_by_side; ++i)
        k[i] = load<Floats>(factors + slots[i]), unusual[i] |= x[i] != 0;
    for (int step = 0; step < window.steps; ++step) {
        DROSIM_UNROLL
        for (int i = 0; i < side_by_side; ++i) x[i] = k[i] * x[i];
    }
    DROSIM_UNROLL
    for (int i = 0; i < side_by_side; ++i) {
        if (window.settles) x[i] = settled(x[i]);
        store(values + slots[i], again[i] ? load<Floats>(values + slots[i]) : x[i]);
    }
}

// What a group's cells get in each step, beside their synapses.
enum class Offset { none, steady, varying };

// Steps any vectors. Since h is never negative, a cell that stays below θ does not spike. A graded
// one never does.
template <Offset offset, bool graded>
DROSIM_INLINE void coast_unusual(const Coasting& job, const uint32_t* slots, Failed& failed) {
    const auto& [window, cells, stimuli, tile, usual] = job;
    const OwnValues& own = cells.own;
    Floats u[side_by_side], g[side_by_side], p[side_by_side], peak[side_by_side];
    struct {
        Floats a, b, c, w, added, slope, u_release, cap;
    } k[side_by_side];
    const int32_t* sums[side_by_side];
    DROSIM_UNROLL
    for (int i = 0; i < side_by_side; ++i) {
        const auto of = [&](const float* array) { return load<Floats>(array + slots[i]); };
        sums[i] = job.sums_of(slots[i]);
        u[i] = of(cells.u), g[i] = of(cells.g), peak[i] = of(own.theta);
        k[i].a = of(own.a), k[i].b = of(own.b), k[i].c = of(own.c);
        // The unit is a power of two. Where this is not exact all the same, the cell is done again.
        k[i].w = of(cells.w) * cells.unit;
        k[i].added = offset == Offset::varying ? of(stimuli.noise) : job.steady_offset(slots[i]);
        if (!graded) continue;
        p[i] = of(own.p), k[i].slope = of(own.slope), k[i].cap = of(own.cap);
        k[i].u_release = of(own.u_release);
    }
    for (int step = 0; step < window.steps; ++step) {
        const float* currents = stimuli.current.data + step * stimuli.current.stride;
        DROSIM_UNROLL
        for (int i = 0; i < side_by_side; ++i) {
            integrate(u[i], g[i], k[i].w * synapses(sums[i] + step * lanes, 1), k[i]);
            if (offset == Offset::varying) u[i] += load<Floats>(currents + slots[i]) + k[i].added;
            if (offset == Offset::steady) u[i] += k[i].added;
            peak[i] = larger(peak[i], u[i]);
            if (!graded) continue;
            const Floats release = larger(k[i].slope * (u[i] - k[i].u_release), Floats{});
            p[i] += release < k[i].cap ? release : k[i].cap;  // as `release_at`, but quicker
        }
    }
    Ints again[side_by_side], unusual[side_by_side];
    const float per_unit = 1 / cells.unit;
    DROSIM_UNROLL
    for (int i = 0; i < side_by_side; ++i) {
        const size_t slot = slots[i];
        const Words marks = load<Words>(cells.marks + slot);
        const Floats theta = load<Floats>(own.theta + slot);
        unusual[i] = (marks != 0) | (k[i].w * per_unit != load<Floats>(cells.w + slot));
        again[i] = unusual[i] | (peak[i] > theta) | (load<Words>(stimuli.kicks + slot) != 0) |
                   (load<Ints>(cells.wake + slot) > window.first_step);
        unusual[i] |=
            (k[i].a != usual.a) | (k[i].b != usual.b) | (k[i].c != usual.c) | (theta < usual.theta);
        if (graded) unusual[i] |= k[i].cap != 0;
        // Adding 0 only turns −0 into +0, so once is enough.
        if (offset == Offset::none) u[i] += k[i].added;
        keep(window, cells, slot, u[i], g[i], again[i]);
        if (graded) store(own.p + slot, again[i] ? load<Floats>(own.p + slot) : p[i]);
        failed[i] = true_lanes(again[i] & ((marks & mark_coupled) == 0));
    }
    fade(window, slots, own.h, own.k_h, again, unusual);
    fade(window, slots, own.z, own.k_z, again, unusual);
    DROSIM_UNROLL
    for (int i = 0; i < side_by_side; ++i)
        own.is_unusual[slots[i] / lanes] = true_lanes(unusual[i]) != 0;
}

// The currents of these vectors all vary, or all do not.
DROSIM_INLINE void coast_unusual(const Coasting& job, const uint32_t* slots, bool varies,
                                 Failed& failed) {
    Ints graded = {}, offset = {};
    DROSIM_UNROLL
    for (int i = 0; i < side_by_side; ++i) {
        graded |= load<Floats>(job.cells.own.cap + slots[i]) != 0;
        offset |= job.steady_offset(slots[i]) != 0;
    }
    if (varies) return coast_unusual<Offset::varying, true>(job, slots, failed);
    if (true_lanes(offset)) {
        return true_lanes(graded) ? coast_unusual<Offset::steady, true>(job, slots, failed)
                                  : coast_unusual<Offset::steady, false>(job, slots, failed);
    }
    return true_lanes(graded) ? coast_unusual<Offset::none, true>(job, slots, failed)
                              : coast_unusual<Offset::none, false>(job, slots, failed);
}

// Lists the slots that failed in the first `count` vectors of a group, and zeroes their sums.
DROSIM_INLINE void finish_group(const Coasting& job, const uint32_t* slots, size_t count,
                                Failed& failed, Careful& careful) {
    const Tile<int32_t>& tile = job.tile;
    Ints zero = {};
    asm("" : "+m"(zero));  // or GCC turns its stores into narrower ones
    for (size_t i = 0; i < side_by_side && i < count; ++i) {
        const size_t place = slots[i] - tile.first_slot;
        if (tile.slots - place < lanes) failed[i] &= (1u << (tile.slots - place)) - 1;
        int32_t* sums = job.sums_of(slots[i]);
        list_careful(job.window, slots[i], failed[i], sums, lanes, careful);
        // One that failed may be refractory in the next window.
        Stir& stir = job.cells.own.stir[slots[i] / lanes];
        const bool may_have_input = stir == Stir::input;
        stir = failed[i] ? Stir::input : Stir::fading;
        if (!may_have_input) continue;
#pragma GCC unroll 6
        for (int step = 0; step < job.window.steps; ++step) store(sums + step * lanes, zero);
    }
}

void coast_cells(const Window& window, const Cells& the_cells, const Stimuli& the_stimuli,
                 const Tile<int32_t>& tile, Careful& the_careful) {
    const Coasting job = {window, the_cells, the_stimuli, tile, *the_cells.own.kinds};
    const Cells& cells = job.cells;
    const Stimuli& stimuli = job.stimuli;
    Careful careful = the_careful;
    const size_t tile_stop = tile.first_slot + tile.slots;
    const size_t varying_slots = stimuli.current.stride ? stimuli.injected_slots : 0;
    for (size_t slot = tile.first_slot; slot < tile_stop;) {
        const bool varies = slot < varying_slots;
        size_t stop = slot + sorted_together < tile_stop ? slot + sorted_together : tile_stop;
        if (varies && varying_slots < stop) stop = varying_slots;
        VectorList leaking, drifting, plain, unusual;
        for (size_t kicked = slot; kicked < stop && kicked < stimuli.driven_slots;
             kicked += lanes) {
            Stir& stir = cells.own.stir[kicked / lanes];
            stir = has_bits(load<Ints>(stimuli.kicks + kicked)) ? Stir::input : stir;
        }
        for (; slot < stop; slot += vectors_at_once * lanes) {
            const size_t left = (stop - slot + lanes - 1) / lanes;
            const uint64_t all = left < vectors_at_once ? (uint64_t{1} << left) - 1 : ~uint64_t{};
            const uint64_t usual =
                varies ? 0 : all & bytes_equal(cells.own.is_unusual + slot / lanes, 0);
            const auto with = [&](Stir stir) {
                return usual & bytes_equal(cells.own.stir + slot / lanes, uint8_t(stir));
            };
            leaking.add_each(with(Stir::none), slot);
            drifting.add_each(with(Stir::fading), slot);
            plain.add_each(with(Stir::input), slot);
            unusual.add_each(all & ~usual, slot);
        }
        slot = stop;
        // Each step waits for the last, so as many are side by side as the registers hold.
        constexpr int few = lanes == 16 ? 8 : 6, many = 12;
        leaking.for_groups<many>([&](const uint32_t* slots, size_t count) {
            drift<false, many>(job, slots, count, plain);
        });
        drifting.for_groups<few>([&](const uint32_t* slots, size_t count) {
            drift<true, few>(job, slots, count, plain);
        });
        Failed failed;
        plain.for_groups<side_by_side>([&](const uint32_t* slots, size_t count) {
            coast_plain(job, slots, failed);
            finish_group(job, slots, count, failed, careful);
        });
        unusual.for_groups<side_by_side>([&](const uint32_t* slots, size_t count) {
            coast_unusual(job, slots, varies, failed);
            finish_group(job, slots, count, failed, careful);
        });
    }
    the_careful.count = careful.count;
}

}  // namespace
}  // namespace drosim
