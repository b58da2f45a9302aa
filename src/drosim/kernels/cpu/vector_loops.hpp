// The loops that exist once per instruction set, and the plain data that they work on.
#pragma once

#include <cstddef>
#include <cstdint>

#include "../common/step.hpp"

namespace drosim {

// A window's kicks and spikes are one bit per step in a 32-bit word.
constexpr int max_window_steps = 32;
// Arrays of slots are padded to whole blocks, so the loops have no ragged end.
constexpr size_t block_slots = 32;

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

template <class Sum> struct UpdateJob {
    Window window;
    Constants constants;
    float unit;  // synapses per count of a 32-bit sum; a 16-bit sum counts whole synapses
    size_t slots;
    size_t stimulated_slots;  // the first slots; `current` and `kicks` cover only these
    float* u;
    float* g;
    int32_t* wake;
    const float* w;
    const int32_t* refractory;
    Rows<Sum> input;
    Rows<float> current;
    const uint32_t* kicks;
    Firing* fired;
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

struct VectorLoops {
    const char* name;
    // These two return how many entries of `fired` they filled.
    size_t (*update_narrow)(const UpdateJob<int16_t>&);
    size_t (*update_wide)(const UpdateJob<int32_t>&);
    void (*draw_kicks)(const KickJob&);
};

}  // namespace drosim
