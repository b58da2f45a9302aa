// The loops that exist once per instruction set, and the plain data that they work on.
#pragma once

#include <cstddef>
#include <cstdint>

#include "../common/physiology.hpp"

namespace drosim {

// A window's kicks and spikes are one bit per step in a 32-bit word.
constexpr int max_window_steps = 32;
// Arrays of slots are padded to whole blocks, so the loops have no ragged end.
constexpr size_t block_slots = 32;
// Arrays by vector are read so many at a time, and padded for that.
constexpr size_t vectors_at_once = 64;
// A replay waits on one long chain of operations, so these many cost no more than one.
constexpr size_t replay_lanes = 16;

DROSIM_INLINE size_t whole_blocks(size_t slots) {
    return (slots + block_slots - 1) / block_slots * block_slots;
}

// Consecutive steps whose synaptic input is all known beforehand.
struct Window {
    int32_t first_step;
    int32_t steps;
    bool settles;  // it ends on a multiple of the delay, where step 7 applies
};

// A value for each step of a window and each slot. A stride of 0 repeats one row.
template <class T> struct Rows {
    const T* data;
    size_t stride;
};

struct Firing {
    uint32_t who;    // a slot, or a neuron once its population has translated it
    uint32_t steps;  // bit i: it spiked in step i of the window
};

// What keeps a slot from coasting. The low bits are the number of its solo, from 1.
constexpr uint32_t mark_held = 1u << 28, mark_coupled = 1u << 30;
constexpr uint32_t solo_bits = mark_held - 1;

// What moves the cells of a vector, beside their offsets. It may say more than is so, never less.
enum class Stir : uint8_t {
    none,    // every g is 0
    fading,  // no input in this window
    input    // or a kick, or a cell that is refractory
};

// Model 2's further arrays, by slot. The constants that coasting needs are copied from the kind.
struct OwnValues {
    const Kind* kinds;
    int32_t* kind;
    float *a, *b, *c, *theta, *k_h, *k_z;
    float *slope, *u_release, *cap;
    float *h, *z, *p;
    // These two are by vector. In a usual one every cell has the first kind's a, b and c and at
    // least its θ, is unmarked, is not graded, and has no h or z. It may count as unusual all the
    // same.
    Stir* stir;
    uint8_t* is_unusual;
};

// A population's arrays, by slot.
struct Cells {
    Constants constants;
    float unit;  // synapses per count of a 32-bit sum; a 16-bit sum counts whole synapses
    float* u;
    float* g;
    int32_t* wake;
    const float* w;
    const int32_t* refractory;
    const uint32_t* marks;
    OwnValues own;
};

struct Stimuli {
    const uint32_t* kicks;  // by slot, a bit for each step
    Rows<float> current;
    size_t injected_slots;         // the first ones, in whole blocks; `current` covers only these
    size_t driven_slots;           // the first ones, in whole blocks; only these are kicked
    const float* noise = nullptr;  // by slot, in model 2
};

// Where a tile's input sums lie. Model 1 reads them all, so it has a row of slots for each step.
// Model 2 reads those of a few vectors, so it keeps the steps of each vector together.
struct SumLayout {
    // One more than is needed keeps the vectors in different cache sets.
    static constexpr size_t vector_rows = max_window_steps + 1;

    size_t stride;  // from one step to the next
    int lane_bits;
    bool by_vector;

    // Of the first step, for a slot that is counted from the tile's first.
    size_t place(size_t slot) const {
        const size_t lane = slot & ((size_t{1} << lane_bits) - 1);
        return by_vector ? (slot - lane) * vector_rows + lane : slot;
    }
};

template <class Sum> struct Tile {
    size_t first_slot, slots;
    Sum* sums;
    SumLayout layout;
};

// The slots that could not coast through a window. Each has a value for each step: first f32(S) in
// counts, and once it has been stepped, u.
struct Careful {
    uint32_t* slots;
    float* values;
    float* left;  // like `values`: the 1 − z that a spike would release, in model 2
    size_t count;

    DROSIM_INLINE size_t place(size_t index, int step, int steps) {
        return (index / block_slots * steps + step) * block_slots + index % block_slots;
    }
};

// Brings neurons from rest at step `first` to before `stop`. None may spike meanwhile.
struct ReplayJob {
    float unit;
    int32_t delay, first, stop;
    int32_t* history;  // the sums by step and lane, which are left zeroed
    float a[replay_lanes] = {}, b[replay_lanes] = {}, c[replay_lanes] = {};
    float w[replay_lanes] = {}, u[replay_lanes] = {}, g[replay_lanes] = {};
};

struct KickJob {
    Window window;
    uint64_t seed;
    uint32_t trial;
    size_t slots;
    const uint32_t* id_low;
    const uint32_t* id_high;
    Rows<uint32_t> chance;  // out of 2³²
    uint32_t* kicks;        // new kicks are added to those already set
};

struct NoiseJob {
    uint64_t seed;
    uint32_t trial, quad;  // of windows
    size_t slots, stride;
    const uint32_t* id_low;
    const uint32_t* id_high;
    const float* sigma;
    float* noise;  // by window of the quad, and slot
};

struct LatticeJob;
struct SparseJob;

struct VectorLoops {
    const char* name;
    int lane_bits;  // a vector has 2^lane_bits slots
    // These two step the slots of a tile that are free and stay below threshold, list the others,
    // and leave the sums zeroed.
    void (*coast_narrow)(const Window&, const Cells&, const Stimuli&, const Tile<int16_t>&,
                         Careful&);
    void (*coast_wide)(const Window&, const Cells&, const Stimuli&, const Tile<int32_t>&, Careful&);
    // Returns how many entries of the list it filled.
    size_t (*step_carefully)(const Window&, const Cells&, const Stimuli&, const Careful&, Firing*);
    void (*replay)(ReplayJob&);
    void (*draw_kicks)(const KickJob&);
    // Model 2's. A Firing from `step_cells` has its place in the careful list, and not its slot.
    decltype(coast_wide) coast_cells;
    decltype(step_carefully) step_cells;
    void (*draw_noise)(const NoiseJob&);
    // Lists the slots, of the first so many, that have a whole amount to release.
    size_t (*find_releasing)(const float* p, size_t slots, uint32_t* found);
    // The optic lobe's.
    void (*step_lattice)(const LatticeJob&);
    void (*multiply_sparse)(const SparseJob&);
};

}  // namespace drosim
