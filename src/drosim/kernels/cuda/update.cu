// Steps each neuron through a window: a thread a neuron, with its state in registers.
// The grid is blocks × 1 × lanes.
#pragma once

#include "../common/philox.hpp"
#include "job.cuh"

namespace drosim {

// Loads that wait for memory together. A whole window's would take too many registers.
constexpr int steps_loaded_together = 9;

struct MultiplyWide {
    __device__ WideProduct<unsigned> operator()(unsigned word, unsigned factor) const {
        const unsigned long long product = static_cast<unsigned long long>(word) * factor;
        return {static_cast<unsigned>(product >> 32), static_cast<unsigned>(product)};
    }
};

DROSIM_INLINE unsigned draw_kicks(const Job& job, const Clock& clock, int steps, Long neuron,
                                  int channel) {
    const unsigned long long id = job.ids[neuron];
    const Long* chance = job.chance + (clock.step - job.first_step) * job.chance_stride + channel;
    unsigned kicks = 0;
    for (int quad = clock.step / 4; quad * 4 < clock.step + steps; ++quad) {
        unsigned words[4] = {unsigned(quad), job.trial, unsigned(id), unsigned(id >> 32)};
        philox(words, unsigned(job.seed), unsigned(job.seed >> 32), MultiplyWide{});
        for (int i = 0; i < 4; ++i) {
            const int step = quad * 4 + i - clock.step;
            if (step >= 0 && step < steps && words[i] < chance[step * job.chance_stride])
                kicks |= 1u << step;
        }
    }
    return kicks;
}

// Returns the steps of the window in which the neuron spiked, and leaves its input zeroed.
template <class Sum>
DROSIM_INLINE unsigned step_window(const Job& job, const Clock& clock, int steps, Long neuron) {
    const Long first_row = clock.step - job.first_step;
    const int drive = job.drive_channel[neuron], injection = job.current_channel[neuron];
    const int column = job.trace_column[neuron];
    unsigned kicks = 0;
    if (drive >= 0) {
        kicks =
            job.kicks[neuron] | draw_kicks(job, clock, steps, neuron, drive & ~keeps_refractory);
        job.kicks[neuron] = 0;
    }

    Sum* input = static_cast<Sum*>(job.input) + neuron;
    float &u = static_cast<float*>(job.state[0])[neuron],
          &g = static_cast<float*>(job.state[1])[neuron];
    int& wake = static_cast<int*>(job.state[2])[neuron];
    Neuron<float, int> state = {u, g, wake};
    const float w = job.w[neuron], unit = job.unit;
    const Constants constants = job.constants;
    const Long neurons = job.neurons;
    const int refractory = drive & keeps_refractory ? job.refractory : 0;
    const int settling = job.delay - 1 - clock.step % job.delay;
    unsigned fired = 0;
    for (int first = 0; first < steps; first += steps_loaded_together) {
        Sum sums[steps_loaded_together];
#pragma unroll
        for (int i = 0; i < steps_loaded_together; ++i)
            sums[i] = first + i < steps ? input[(first + i) * neurons] : 0;
#pragma unroll
        for (int i = 0; i < steps_loaded_together; ++i) {
            const int step = first + i;
            if (step >= steps) break;
            if (sums[i] != 0) input[step * neurons] = 0;
            const float arriving = w * (static_cast<float>(sums[i]) * unit);
            const Long row = first_row + step;
            const float d =
                injection >= 0 ? job.current[row * job.current_stride + injection] : 0.0f;
            const bool kicked = kicks >> step & 1;
            if (step_neuron(state, clock.step + step, arriving, d, kicked, refractory, constants))
                fired |= 1u << step;
            if (step == settling) {
                state.u = settle(state.u);
                state.g = settle(state.g);
            }
            if (column >= 0) job.trace[row * job.traced + column] = state.u;
        }
    }
    u = state.u;
    g = state.g;
    wake = state.wake;
    job.spiked[neuron] = fired;
    return fired;
}

template <class StepWindow> DROSIM_INLINE void update(const Job& job, StepWindow step_window) {
    __shared__ int spikes[max_window_steps];
    const Clock clock = *job.clock;
    const int steps = next_window_steps(job, clock);
    if (steps == 0) return;
    if (threadIdx.x < max_window_steps) spikes[threadIdx.x] = 0;
    __syncthreads();
    const Long neuron = Long(blockIdx.x) * blockDim.x + threadIdx.x;
    unsigned fired = neuron < job.neurons ? step_window(clock, steps, neuron) : 0;
    if (fired) job.counts[neuron] += __popc(fired);
    for (; fired; fired &= fired - 1) atomicAdd(spikes + __ffs(fired) - 1, 1);
    __syncthreads();
    if (int(threadIdx.x) < steps)
        job.places[threadIdx.x * job.update_blocks + blockIdx.x] = spikes[threadIdx.x];
}

template <class Sum> DROSIM_INLINE void update(const Job& job) {
    update(job, [&](const Clock& clock, int steps, Long neuron) {
        return step_window<Sum>(job, clock, steps, neuron);
    });
}

}  // namespace drosim

DROSIM_KERNEL(update32) { drosim::update<int>(jobs[blockIdx.z]); }

DROSIM_KERNEL(update64) { drosim::update<drosim::Long>(jobs[blockIdx.z]); }
