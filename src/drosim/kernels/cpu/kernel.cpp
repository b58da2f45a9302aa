#include "kernel.hpp"

#include "float_mode.hpp"
#include "neighbours.hpp"
#include "share.hpp"
#include "team.hpp"

namespace drosim {
namespace {

template <class Sum, bool physiology> class Shares final : public Kernel {
  public:
    Shares(size_t neurons, const Settings& settings)
        : settings_(settings), timeline_(neurons), placements_(neurons, settings.threads),
          progress_(settings.threads), graded_order_(physiology ? neurons : 0) {
        for (size_t owner = 0; owner < settings.threads; ++owner) {
            shares_.push_back(
                std::make_unique<Share<Sum, physiology>>(neurons, settings, placements_, owner));
        }
    }

    void prepare(const Network& network, bool may_be_lazy) override {
        const IeeeFloats ieee;
        network_ = network;
        const bool is_wide = Neighbours::matter_in(network_);
        const std::vector<int32_t> none, &order = is_wide ? neighbours_.in_order(network_) : none;
        if (is_wide) placements_.claim_pages();
        const auto prepare_share = [&](size_t owner) {
            shares_[owner]->prepare(network_, may_be_lazy, order);
            progress_[owner].is_done = true;
        };
        run_all(prepare_share, is_wide);
    }

    void start(uint32_t trial) override { begin(trial, 0, {}); }

    void resume(uint32_t trial, int32_t step, SpikeView in_flight) override {
        begin(trial, 0, {});
        catch_up();  // at rest there is nothing to replay
        begin(trial, step, in_flight);
    }

    // In each window:
    //   1. Each share delivers and steps. It owns its targets, so nothing is shared for writing.
    //   2. The caller steps the coupled neurons, orders the new spikes, sends them, and learns.
    std::optional<SpikeList> advance(const Stimulus& stimulus, float* trace) override {
        const IeeeFloats ieee;
        Window window;
        float* trace_row = nullptr;
        const std::function<void(size_t)> run_share = [&](size_t owner) {
            Progress& own = progress_[owner];
            own.is_done =
                own.is_done || shares_[owner]->advance(window, timeline_, stimulus, learning_,
                                                       trace_row, own.replay_budget);
        };
        for (Progress& each : progress_) each.replay_budget = settings_.replay_steps;
        spikes_.step.reserve(expected_spikes_), spikes_.neuron.reserve(expected_spikes_);
        while ((window = timeline_.next_window(stimulus)).steps) {
            trace_row = trace + (window.first_step - stimulus.first_step) * network_.traced.size;
            if (!run_all(run_share, slots() * window.steps >= settings_.team_work)) return {};
            for (const auto& share : shares_) timeline_.note(share->fired());
            if (physiology) {
                finish_cells(window, stimulus.silenced, trace_row);
            } else {
                timeline_.finish(window, stimulus.silenced, true, spikes_);
            }
        }
        expected_spikes_ = spikes_.step.size() * 5 / 4;
        return std::exchange(spikes_, {});
    }

    const Timeline& timeline() const override { return timeline_; }

    bool is_lazy() const override {
        return std::all_of(shares_.begin(), shares_.end(), [](auto& s) { return s->is_lazy(); });
    }

    bool catch_up() override {
        const IeeeFloats ieee;
        const auto wake_share = [&](size_t owner) {
            int64_t budget = settings_.replay_steps;
            progress_[owner].is_done = shares_[owner]->catch_up(timeline_.step(), budget);
        };
        return run_all(wake_share, is_lazy() && timeline_.step() > 0);
    }

    CellState state_of(int32_t neuron) override {
        const int32_t* echo = coupled_.echo_of(neuron);
        return {share_of(neuron).state_of(neuron), echo ? *echo : 0};
    }

    void set_state(int32_t neuron, const CellState& state) override {
        share_of(neuron).set_state(neuron, state.cell);
        if (int32_t* echo = coupled_.echo_of(neuron)) *echo = state.echo;
    }

  private:
    struct alignas(64) Progress {
        bool is_done = false;
        int64_t replay_budget = 0;
    };

    void begin(uint32_t trial, int32_t step, SpikeView in_flight) {
        const IeeeFloats ieee;
        timeline_.start(network_.delay, trial, step, in_flight);
        for (auto& share : shares_) share->start();
        for (Progress& each : progress_) each.is_done = false;
        spikes_ = {};
        coupled_.start(network_);
        learning_.start(network_.physiology);
    }

    Share<Sum, physiology>& share_of(int32_t neuron) { return *shares_[placements_.owner(neuron)]; }

    void finish_cells(const Window& window, Span<const uint8_t> silenced, float* trace) {
        coupled_.advance(window, [&](int32_t neuron) -> auto& { return share_of(neuron); }, trace);
        timeline_.note(coupled_.fired());
        timeline_.finish(window, silenced, false, spikes_);
        const auto pass_on = [&](const auto& cells) {
            timeline_.send(window, cells.releases(), silenced);
            learning_.note(cells.fired(), silenced);
            if (window.settles) note_graded(cells.releases(), silenced);
        };
        for (const auto& share : shares_) pass_on(*share);
        pass_on(coupled_);
        if (!window.settles) return;
        log_graded(window.first_step + window.steps - 1);
        learning_.end_window();
    }

    void note_graded(const std::vector<Release>& releases, Span<const uint8_t> silenced) {
        for (const auto [neuron, step, amount] : releases) {
            const Firing release = {uint32_t(neuron), uint32_t(amount)};
            if (amount && !silenced[neuron] && is_graded(network_.kind_of(neuron)))
                graded_order_.add({&release, 1});
        }
    }

    void log_graded(int32_t step) {
        graded_order_.drain_words([&](int32_t neuron, int32_t amount) {
            spikes_.graded_neuron.push_back(neuron), spikes_.graded_amount.push_back(amount);
        });
        spikes_.graded_step.resize(spikes_.graded_neuron.size(), step);
    }
    // Whether every share is done.
    bool run_all(const std::function<void(size_t)>& task, bool is_worth_threads) {
        if (shares_.size() > 1 && is_worth_threads) {
            team_.get(shares_.size()).run_round(task);
        } else {
            for (size_t owner = 0; owner < shares_.size(); ++owner) task(owner);
        }
        for (const Progress& each : progress_) {
            if (!each.is_done) return false;
        }
        for (Progress& each : progress_) each.is_done = false;
        return true;
    }

    size_t slots() const {
        size_t slots = 0;
        for (const auto& share : shares_) slots += share->size();
        return slots;
    }

    const Settings settings_;
    Network network_ = {};
    Timeline timeline_;
    Placements placements_;
    Neighbours neighbours_;
    std::vector<std::unique_ptr<Share<Sum, physiology>>> shares_;
    std::vector<Progress> progress_;
    SpikeOrder graded_order_;
    SpikeList spikes_;  // of the stimulus so far
    size_t expected_spikes_ = 0;
    Coupled coupled_;
    Learning learning_;
    KeptTeam team_;
};

}  // namespace

std::unique_ptr<Kernel> make_kernel(size_t neurons, bool has_physiology, const Settings& settings) {
    if (has_physiology) return std::make_unique<Shares<int32_t, true>>(neurons, settings);
    if (settings.wide_sums) return std::make_unique<Shares<int32_t, false>>(neurons, settings);
    return std::make_unique<Shares<int16_t, false>>(neurons, settings);
}

}  // namespace drosim
