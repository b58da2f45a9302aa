// What the kernels work on. backends/cuda/layout.py has the same two structs.
//
// A batch has a lane for each trial or condition, along the grid's z. Each lane has its own Job,
// and its own clock on the device, so one recorded series of launches serves for any window:
//   1. deliver  adds the arriving spikes to `input`, and notes listed kicks.
//   2. update   steps each neuron through the window, and counts each block's spikes.
//   3. reserve  turns those counts into places in order of step, then neuron, and moves the clock.
//   4. emit     writes the spikes there.
// For a lane that has finished, or whose log might not hold another window, all four do nothing.
// Model 2 has its own deliver and update, and up to three launches more: see physiology.cu.
#pragma once

#include "../common/physiology.hpp"

// The compiler must leave room for the largest block that backends/settings.py offers.
#if defined(__CUDACC__)
#define DROSIM_BOUNDS __launch_bounds__(512, 1)
#else
#define DROSIM_BOUNDS
#endif
// A job is read where it lies. A copy would take some 60 registers.
#define DROSIM_KERNEL(name)                                                                        \
    extern "C" __global__ void DROSIM_BOUNDS name(const drosim::Job* __restrict__ jobs)

namespace drosim {

typedef long long Long;

// A window's kicks and spikes are one bit per step in a 32-bit word.
constexpr int max_window_steps = 32;
constexpr int warp_threads = 32;
constexpr int max_block_threads = 1024;
constexpr int max_state_arrays = 12;
// Added to the drive channel of a neuron that keeps its refractory period. -1 has this bit too.
constexpr int keeps_refractory = 1 << 30;
// Places in `state`. Model 1 has the first three.
enum {
    u_array,
    g_array,
    wake_array,
    h_array,
    z_array,
    p_array,
    echo_array,
    fired_array,
    sent_array,
    e_array,
    factors_array
};

struct Clock {
    Long logged;       // entries of the log in use
    Long emit_logged;  // the same, before the window that is to be emitted
    int step;
    int emit_steps;  // the length of that window, which ends at `step`
};

struct Job {
    // The network. A channel or column of -1 is none.
    const Long* ids;
    const Long* row_start;
    const int* targets;
    const int* weights;
    const signed char* sign;
    const float* w;
    const int* drive_channel;
    const int* current_channel;
    const int* trace_column;

    // The lane's own, and last by neuron.
    void* state[max_state_arrays];  // in the order in which the model lists them
    Clock* clock;
    unsigned* kicks;
    unsigned* spiked;
    int* counts;  // of spikes since the start
    const unsigned char* silenced;
    void* input;      // by step of the window; zero between windows
    int* in_flight;   // by step modulo the delay; -1 stands for a silenced neuron's spike
    int* sent_count;  // by step modulo the delay
    int* places;      // by step of the window and block of `update`, and one more
    int* log;         // the neuron of each spike

    // The stimulus.
    const Long* chance;
    const float* current;
    const Long* kick_start;  // by step, into kick_neuron
    const int* kick_neuron;
    int* spikes_in_step;  // by step
    float* trace;         // by step and column

    // Model 2's tables, which models/physiology/tables.py describes.
    const Kind* kinds;
    const int *kind, *graded, *coupled, *is_coupled, *link_start;
    const GapLink* links;
    const PlasticSender* senders;
    const PlasticTarget* plastic_targets;
    const Teacher* teachers;
    const PlasticEdge* edges;
    const int *edge_start, *is_counted;
    const unsigned char* held;
    int* amounts;            // by step modulo the delay, and neuron
    int* released;           // of the stimulus: by whole delay, and graded neuron
    float *gaps, *dopamine;  // scratch: by coupled neuron, and by plastic target

    unsigned long long seed;
    Long neurons;
    Long log_capacity;
    Long chance_stride, current_stride;  // between steps; 0 repeats one row
    Long traced;
    Constants constants;
    float unit;
    unsigned trial;
    int delay, refractory;
    int window_steps;  // the longest
    int update_blocks;
    int long_row;  // edges beyond these are delivered by a whole block
    int first_step, steps;
    int is_noisy, graded_count, coupled_count, sender_count, target_count, edge_count;
};

// The length of the lane's next window, which never crosses a multiple of the delay.
DROSIM_INLINE int next_window_steps(const Job& job, const Clock& clock) {
    const int left = job.first_step + job.steps - clock.step;
    const int until_settling = job.delay - clock.step % job.delay;
    int steps = left < until_settling ? left : until_settling;
    if (steps > job.window_steps) steps = job.window_steps;
    // There must be room for every neuron to fire in every step, so no spike is ever dropped.
    return clock.logged + steps * job.neurons <= job.log_capacity ? steps : 0;
}

// A step's entry in `sent_count`, which is also its row of `in_flight`.
DROSIM_INLINE Long flight_row(const Job& job, int step) { return step % job.delay; }

}  // namespace drosim
