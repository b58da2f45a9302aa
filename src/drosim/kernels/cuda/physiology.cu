// Model 2. A window's launches, of which those that a batch has no use for are left out:
//   deliver_cells, couple, update_cells, reserve, emit, learn_cells, learn_edges.
// `couple` has one block for a lane, since its neurons need each other in every step.
#include "update.cu"

namespace drosim {

template <class T> DROSIM_INLINE T* state(const Job& job, int array) {
    return static_cast<T*>(job.state[array]);
}

DROSIM_INLINE Cell load_cell(const Job& job, Long neuron) {
    const auto of = [&](int array) { return state<float>(job, array)[neuron]; };
    const bool held = job.held[neuron];
    return {held ? 0.0f : of(u_array),
            held ? 0.0f : of(g_array),
            state<int>(job, wake_array)[neuron],
            of(h_array),
            of(z_array),
            of(p_array)};
}

DROSIM_INLINE void store_cell(const Job& job, Long neuron, const Cell& cell) {
    const auto set = [&](int array, float value) { state<float>(job, array)[neuron] = value; };
    set(u_array, cell.u), set(g_array, cell.g), set(h_array, cell.h), set(z_array, cell.z),
        set(p_array, cell.p);
    state<int>(job, wake_array)[neuron] = cell.wake;
}

// What stays the same for a neuron throughout a window.
struct Surroundings {
    Kind kind;
    float w, noise;
    int injection, column;
    bool held;
};

DROSIM_INLINE Surroundings surroundings_of(const Job& job, const Clock& clock, Long neuron) {
    Surroundings s = {
        job.kinds[job.kind[neuron]], job.w[neuron],        0.0f, job.current_channel[neuron],
        job.trace_column[neuron],    job.held[neuron] != 0};
    if (!(job.drive_channel[neuron] & keeps_refractory)) s.kind.refractory = 0;
    if (job.is_noisy && s.kind.sigma != 0.0f) {
        const unsigned long long id = job.ids[neuron];
        const unsigned window = clock.step / job.delay, which = window % 4;
        unsigned words[4] = {window / 4, job.trial + noise_stream, unsigned(id),
                             unsigned(id >> 32)};
        philox(words, unsigned(job.seed), unsigned(job.seed >> 32), MultiplyWide{});
        const unsigned word = which == 0   ? words[0]
                              : which == 1 ? words[1]
                              : which == 2 ? words[2]
                                           : words[3];
        s.noise = s.kind.sigma * float(int(byte_sum(word)) - 510);
    }
    return s;
}

DROSIM_INLINE unsigned all_kicks(const Job& job, const Clock& clock, int steps, Long neuron) {
    const int drive = job.drive_channel[neuron];
    if (drive < 0) return 0;
    return job.kicks[neuron] | draw_kicks(job, clock, steps, neuron, drive & ~keeps_refractory);
}

// Returns whether it spiked, and leaves its input zeroed.
DROSIM_INLINE bool take_step(const Job& job, const Clock& clock, int step, Long neuron, Cell& cell,
                             const Surroundings& s, unsigned kicks, float gap) {
    const int now = clock.step + step;
    const Long row = now - job.first_step;
    Long& input = static_cast<Long*>(job.input)[step * job.neurons + neuron];
    const float arriving = s.w * (static_cast<float>(input) * 0x1p-16f);
    if (input != 0) input = 0;
    const float d = s.injection >= 0 ? job.current[row * job.current_stride + s.injection] : 0.0f;
    const bool is_free = !s.held && cell.wake <= now, kicked = kicks >> step & 1;
    float left;
    const bool spiked = step_cell(cell, s.kind, now, is_free, arriving, d + s.noise, gap, kicked,
                                  job.constants.kick, left);
    int& amount = job.amounts[flight_row(job, now) * job.neurons + neuron];
    if (spiked) amount = spike_amount(left);
    if (flight_row(job, now) == job.delay - 1) {
        if (is_graded(s.kind)) amount = take_whole(cell.p) * !job.silenced[neuron];
        settle_cell(cell);
    }
    if (s.column >= 0) job.trace[row * job.traced + s.column] = cell.u;
    return spiked;
}

// The grid is 1 × 1 × lanes.
DROSIM_INLINE void couple(const Job& job) {
    const Clock clock = *job.clock;
    const int steps = next_window_steps(job, clock);
    if (steps == 0) return;
    const float* u = state<float>(job, u_array);
    int* echo = state<int>(job, echo_array);
    for (int i = threadIdx.x; i < job.coupled_count; i += blockDim.x) {
        const int neuron = job.coupled[i];
        store_cell(job, neuron, load_cell(job, neuron));  // for those that are held
        job.kicks[neuron] = all_kicks(job, clock, steps, neuron);
        job.spiked[neuron] = 0;
    }
    for (int step = 0; step < steps; ++step) {
        __syncthreads();
        for (int i = threadIdx.x; i < job.coupled_count; i += blockDim.x) {
            float sum = 0.0f;
            for (int link = job.link_start[i]; link < job.link_start[i + 1]; ++link) {
                const int from = job.coupled[job.links[link].sender];
                sum = add_link(sum, job.links[link], u[from], u[job.coupled[i]],
                               echo[from] > clock.step + step);
            }
            job.gaps[i] = settle_gap(sum);
        }
        __syncthreads();
        for (int i = threadIdx.x; i < job.coupled_count; i += blockDim.x) {
            const int neuron = job.coupled[i];
            Cell cell = load_cell(job, neuron);
            if (take_step(job, clock, step, neuron, cell, surroundings_of(job, clock, neuron),
                          job.kicks[neuron], job.gaps[i])) {
                job.spiked[neuron] |= 1u << step;
                echo[neuron] = clock.step + step + 2;
            }
            store_cell(job, neuron, cell);
        }
    }
}

DROSIM_INLINE unsigned step_cell_window(const Job& job, const Clock& clock, int steps,
                                        Long neuron) {
    if (!job.is_coupled[neuron]) {
        const Surroundings s = surroundings_of(job, clock, neuron);
        const unsigned kicks = all_kicks(job, clock, steps, neuron);
        Cell cell = load_cell(job, neuron);
        unsigned fired = 0;
        for (int step = 0; step < steps; ++step)
            fired |= unsigned(take_step(job, clock, step, neuron, cell, s, kicks, 0.0f)) << step;
        store_cell(job, neuron, cell);
        job.spiked[neuron] = fired;
    }
    const unsigned fired = job.spiked[neuron];
    job.kicks[neuron] = 0;
    if (fired && job.is_counted[neuron]) {
        state<int>(job, fired_array)[neuron] += __popc(fired);
        if (!job.silenced[neuron]) state<int>(job, sent_array)[neuron] += __popc(fired);
    }
    return fired;
}

DROSIM_INLINE void update_cells(const Job& job) {
    update(job, [&](const Clock& clock, int steps, Long neuron) {
        return step_cell_window(job, clock, steps, neuron);
    });
}

// Spreads some work over the grid, which is that of `update`, if a whole window has just ended.
template <class Work> DROSIM_INLINE void after_window(const Job& job, Long count, Work work) {
    if (job.clock->emit_steps == 0 || job.clock->step % job.delay != 0) return;
    for (Long i = Long(blockIdx.x) * blockDim.x + threadIdx.x; i < count;
         i += Long(gridDim.x) * blockDim.x)
        work(i);
}

DROSIM_INLINE void learn_cells(const Job& job) {
    float* e = state<float>(job, e_array);
    const int *fired = state<int>(job, fired_array), *sent = state<int>(job, sent_array);
    after_window(job, job.sender_count, [&](Long i) {
        e[i] = next_eligibility(e[i], job.senders[i], fired[job.senders[i].neuron]);
    });
    after_window(job, job.target_count, [&](Long i) {
        job.dopamine[i] = dopamine(job.plastic_targets[i], job.teachers, sent);
    });
}

DROSIM_INLINE void learn_edges(const Job& job) {
    float *e = state<float>(job, e_array), *f = state<float>(job, factors_array);
    after_window(job, job.edge_count, [&](Long i) {
        const PlasticEdge edge = job.edges[i];
        f[i] = next_factor(f[i], job.plastic_targets[edge.target], job.dopamine[edge.target],
                           e[edge.sender]);
    });
    after_window(job, job.neurons, [&](Long i) {
        state<int>(job, fired_array)[i] = state<int>(job, sent_array)[i] = 0;
    });
}

}  // namespace drosim

DROSIM_KERNEL(couple) { drosim::couple(jobs[blockIdx.z]); }

DROSIM_KERNEL(update_cells) { drosim::update_cells(jobs[blockIdx.z]); }

DROSIM_KERNEL(learn_cells) { drosim::learn_cells(jobs[blockIdx.z]); }

DROSIM_KERNEL(learn_edges) { drosim::learn_edges(jobs[blockIdx.z]); }
