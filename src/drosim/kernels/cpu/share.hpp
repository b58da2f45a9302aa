// One thread's neurons, and all that it takes to bring them through a window. A neuron without
// input costs nothing, and a row is read only when its neuron first fires.
#pragma once

#include <vector>

#include "dormant.hpp"
#include "kernel.hpp"
#include "learning.hpp"
#include "neighbours.hpp"
#include "noise.hpp"
#include "packed_rows.hpp"
#include "population.hpp"
#include "stimulation.hpp"

namespace drosim {

template <class Sum, bool physiology> class alignas(64) Share {
  public:
    Share(size_t neurons, const Settings& settings, Placements& placements, size_t owner)
        : settings_(settings), placements_(placements), owner_(owner),
          capacity_(whole_blocks(placements.most_of_one_owner())),
          tile_bits_(tile_bits_for(capacity_, settings)),
          layout_(layout_for(tile_room(), *settings.loops)),
          sums_(tile_room() * SumLayout::vector_rows + 2 * block_slots, Pages::huge),
          row_of_(neurons), rows_(capacity_ - 1, tile_bits_, layout_, settings.prefetch_chunks),
          population_(capacity_, tile_room(), *settings.loops), stimulation_(capacity_),
          noise_(physiology ? capacity_ : 0), dormant_(placements) {}

    // Forgets the last network, at a cost that follows its activity and not its size.
    void prepare(const Network& network, bool may_be_lazy, const std::vector<int32_t>& order) {
        for (const int32_t neuron : population_.neurons()) placements_.forget(neuron);
        for (const int32_t neuron : senders_) row_of_[neuron] = 0;
        senders_.clear(), overflow_.clear(), rows_.clear(), stimulation_.clear();
        network_ = &network;
        if (Neighbours::matter_in(network)) {
            population_.claim_pages(), noise_.claim_pages();
            sums_.claim_pages(), row_of_.claim_pages();
        }
        population_.prepare(network);
        dormant_.prepare(network);
        is_lazy_ = may_be_lazy && dormant_.is_possible() && dormant_.covers_what_is_driven();
        for_own(network.driven, [&](size_t i, int32_t neuron) {
            const Span<const int32_t> keeping = network.keeping_refractory;
            const bool keeps = std::binary_search(keeping.begin(), keeping.end(), neuron);
            placements_[neuron].code = Placement::slot_bit | population_.add(neuron, !keeps);
            stimulation_.add_driven(network.ids[neuron], network.drive_channel[i]);
        });
        place_in_order(network.injected, order);
        for_own(network.injected, [&](size_t i, int32_t neuron) {
            stimulation_.add_injected(slot_for(neuron), network.current_channel[i]);
        });
        stimulation_.finish(population_.size());
        for_own(network.traced,
                [&](size_t i, int32_t neuron) { population_.trace(slot_for(neuron), i); });
        place_in_order(network.physiology.restless, order);
        for_own(network.physiology.restless, [&](size_t, int32_t neuron) { slot_for(neuron); });
        for_own(network.physiology.coupled,
                [&](size_t, int32_t neuron) { population_.couple(slot_for(neuron)); });
        if (physiology) noise_.prepare(network, population_.neurons());
        // If rest is above threshold, nobody is idle.
        for (size_t neuron = 0;
             !physiology && network.constants.theta < 0 && neuron < network.size(); ++neuron) {
            if (owns(neuron)) slot_for(neuron);
        }
        // With hardly anyone left to be dormant, their logs would only cost.
        if (size() > capacity_ - capacity_ / 16) is_lazy_ = false;
        most_awake_ = population_.size() + 256 + settings_.awake_share * capacity_;
        // In a storm most will wake, and the sooner that is done the cheaper it is.
        most_events_ = 1000 + settings_.awake_share * capacity_ / 4;
    }

    void start() {
        population_.reset();
        dormant_.start();
        noise_.start();
        has_arrivals_ = false;
    }

    bool is_lazy() const { return is_lazy_; }
    size_t size() const { return population_.size(); }
    Span<const Firing> fired() const { return population_.fired(); }
    const std::vector<Release>& releases() const { return population_.releases(); }

    // False if waking has used up `replay_budget`. Then it must be called again for this window.
    bool advance(const Window& window, const Timeline& timeline, const Stimulus& stimulus,
                 const Learning& learning, float* trace, int64_t& replay_budget) {
        const bool is_first = window.first_step == stimulus.first_step;
        const Span<const int32_t> held = is_first ? stimulus.held : Span<const int32_t>{};
        if (!std::exchange(has_arrivals_, true)) {
            note_arrivals(window, timeline.arriving());
            // A replay knows nothing of holding.
            for_own(held, [&](size_t, int32_t neuron) {
                if (placements_[neuron].code && !placements_[neuron].has_slot())
                    dormant_.make_due(neuron);
            });
        }
        if (!wake_those_due(window.first_step, replay_budget)) return false;
        has_arrivals_ = false;
        if (is_first) population_.let_go();
        for_own(held, [&](size_t, int32_t neuron) { population_.hold(slot_for(neuron)); });
        rows_.template queue<physiology>(arrivals_);
        add_overflow();
        add_learned(learning);
        stimulate(window, stimulus, timeline.trial());
        population_.begin_window();
        for (size_t first = 0; first < size(); first += tile_slots()) {
            rows_.template scatter<physiology>(first >> tile_bits_, sums_.data());
            const Tile<Sum> tile = {first, std::min(tile_slots(), size() - first), sums_.data(),
                                    layout_};
            if constexpr (physiology) {
                rows_.mark_input(first >> tile_bits_, population_.stir_from(first),
                                 whole_blocks(tile.slots) >> layout_.lane_bits);
            }
            population_.advance(window, tile, stimuli_, trace);
        }
        population_.end_window(window);
        return true;
    }

    void lend(int32_t neuron, const Window& window, LentCell& lent) {
        population_.lend(placements_[neuron].slot(), window, stimuli_, lent);
    }

    // From now on every neuron that has had input is stepped. False as for `advance`.
    bool catch_up(int32_t now, int64_t& replay_budget) {
        stop_being_lazy();
        return wake_those_due(now, replay_budget);
    }

    Cell state_of(int32_t neuron) const {
        const Placement& placement = placements_[neuron];
        return placement.has_slot() ? population_.state(placement.slot()) : Cell{};
    }

    void set_state(int32_t neuron, const Cell& cell) {
        population_.set_state(slot_for(neuron), cell);
    }

  private:
    using Edge = typename PackedRows<Sum>::Edge;

    struct OwnEdge {
        int32_t target, weight;
    };

    // An edge that could overflow its target's sum.
    struct OverflowEdge {
        uint32_t solo;
        int32_t weight;
    };

    // The budget of the dormant neurons' logs. It bounds their memory, and the work of a replay.
    static constexpr size_t most_logged = size_t{1} << 22, most_links_a_neuron = 32;

    // More tiles would leave most of each chunk empty.
    static int tile_bits_for(size_t slots, const Settings& settings) {
        // Model 2 mostly touches the sums of few vectors, so more of them fit the cache.
        const size_t tile_bytes = physiology ? 2 * settings.tile_bytes : settings.tile_bytes;
        int bits = 5;
        while (bits < 16 &&
               (sizeof(Sum) << bits < tile_bytes ||
                (slots > (size_t{1} << 18) && slots >> bits > 16) || slots >> bits > 255)) {
            ++bits;
        }
        return bits;
    }

    size_t tile_slots() const { return size_t{1} << tile_bits_; }

    // An odd number of blocks keeps the steps of a tile in different cache sets.
    size_t tile_room() const {
        return (std::min(tile_slots(), capacity_) / block_slots | 1) * block_slots;
    }

    static SumLayout layout_for(size_t tile_room, const VectorLoops& loops) {
        return {physiology ? size_t{1} << loops.lane_bits : tile_room, loops.lane_bits, physiology};
    }

    bool owns(size_t neuron) const { return placements_.owner(neuron) == owner_; }

    template <class Visit> void for_own(Span<const int32_t> neurons, Visit visit) {
        for (size_t i = 0; i < neurons.size; ++i) {
            if (owns(neurons[i])) visit(i, neurons[i]);
        }
    }

    uint32_t slot_for(int32_t neuron) {
        Placement& placement = placements_[neuron];
        if (!placement.has_slot())
            placement.code = Placement::slot_bit | population_.add(neuron, false);
        return placement.slot();
    }

    // `order` has every neuron, or none if it does not matter.
    void place_in_order(Span<const int32_t> neurons, const std::vector<int32_t>& order) {
        if (order.empty() || !neurons.size) return;
        std::vector<uint8_t> is_wanted(network_->size());
        for_own(neurons, [&](size_t, int32_t neuron) { is_wanted[neuron] = 1; });
        std::vector<int32_t> wanted(neurons.size + 1);
        size_t count = 0;
        for (const int32_t neuron : order) {
            wanted[count] = neuron;
            count += is_wanted[neuron];  // a branch would mispredict
        }
        for (size_t i = 0; i < count; ++i) slot_for(wanted[i]);
    }

    void stimulate(const Window& window, const Stimulus& stimulus, uint32_t trial) {
        const VectorLoops& loops = *settings_.loops;
        stimulation_.clear_kicks();
        Timeline::for_kicks(stimulus.kicks, window, [&](int32_t neuron, int step) {
            if (owns(neuron)) stimulation_.kick(placements_[neuron].slot(), step);
        });
        stimuli_ = stimulation_.in_window(window, stimulus, network_->seed, trial, loops);
        if (!physiology) return;
        stimuli_.noise = stimulus.is_noisy ? noise_.in_window(window.first_step / network_->delay,
                                                              network_->seed, trial, loops)
                                           : noise_.none();
    }

    void note_arrivals(const Window& window, const std::vector<Timeline::Sent>* arriving) {
        size_t count = 0;
        for (int step = 0; step < window.steps; ++step) count += arriving[step].size();
        arrivals_.resize(count);
        Arrival* next = arrivals_.data();
        const size_t known = senders_.size();
        for (int step = 0; step < window.steps; ++step) {
            for (const auto [neuron, amount] : arriving[step]) {
                if (!row_of_[neuron]) {
                    senders_.push_back(neuron);
                    row_of_[neuron] = senders_.size();
                }
                *next++ = {row_of_[neuron] - 1, uint32_t(step), amount};
            }
        }
        add_rows_from(known);
        if (!is_lazy_) return;
        for (const Arrival& arrival : arrivals_) {
            dormant_.note_release(arrival.row, window.first_step + arrival.step, arrival.amount,
                                  [&](int32_t neuron) { return own_edges(neuron); });
        }
        if (size() > most_awake_ || dormant_.recent_events(window.steps) > most_events_ ||
            window.first_step > settings_.lazy_steps || dormant_.logged() > most_logged ||
            dormant_.links() > most_links_a_neuron * capacity_ + 65536) {
            stop_being_lazy();
        }
    }

    void add_rows_from(size_t row) {
        for (; row < senders_.size(); ++row) {
            if (row + 1 < senders_.size()) network_->prefetch_row(senders_[row + 1]);
            add_row(row);
        }
    }

    void add_row(uint32_t row) {
        const Span<const OwnEdge> edges = own_edges(senders_[row]);
        // Until the last dormant neuron is awake, some may still need a link.
        const bool links = is_lazy_ || dormant_.any_due();
        if (links) dormant_.add_sender(senders_[row], edges.size);
        for (const OwnEdge& edge : edges) __builtin_prefetch(&placements_[edge.target]);
        packed_.resize(std::max(packed_.size(), edges.size));
        Edge* next = packed_.data();
        for (const auto [target, weight] : edges) {
            const Placement& placement = placements_[target];
            if (links && !placement.has_slot() && (is_lazy_ || placement.code)) {
                dormant_.link(target, weight);
            } else if (const uint32_t slot = slot_for(target);
                       !is_deaf(slot, target) && admit(row, target, weight)) {
                *next++ = {slot, static_cast<Sum>(weight)};
            }
        }
        rows_.add_row({packed_.data(), static_cast<size_t>(next - packed_.data())});
    }

    // An eye drives tens of thousands of cells whose input is cut. Their g stays 0 without it too.
    bool is_deaf(uint32_t slot, int32_t neuron) const {
        return slot < stimulation_.driven() && network_->w[neuron] == 0;
    }

    // Whether the edge fits the sum of its target, which has a slot. If not, it is kept apart.
    bool admit(uint32_t row, int32_t target, int32_t weight) {
        Placement& placement = placements_[target];
        if (placement.admit<Sum>(physiology ? weight * network_->most_released_by(senders_[row])
                                            : weight))
            return true;
        overflow_.resize(std::max<size_t>(overflow_.size(), row + 1));
        overflow_[row].push_back({population_.solo_for(placement.slot()), weight});
        return false;
    }

    void add_learned(const Learning& learning) {
        for (size_t i = 0; learning.has_edges() && i < arrivals_.size(); ++i) {
            const Arrival& arrival = arrivals_[i];
            learning.for_changes(senders_[arrival.row], [&](int32_t target, int64_t change) {
                if (owns(target))
                    population_.add_learned(slot_for(target), arrival.step,
                                            change * arrival.amount);
            });
        }
    }

    void add_overflow() {
        for (size_t i = 0; !overflow_.empty() && i < arrivals_.size(); ++i) {
            const Arrival& arrival = arrivals_[i];
            if (arrival.row >= overflow_.size()) continue;
            for (const OverflowEdge& edge : overflow_[arrival.row]) {
                population_.add_overflow(edge.solo, arrival.step,
                                         int64_t{edge.weight} * arrival.amount);
            }
        }
    }

    Span<const OwnEdge> own_edges(int32_t neuron) {
        const Network network = *network_;  // a copy, which the stores below cannot alias
        const auto [first, stop] = network.checked_row(neuron);
        own_.resize(std::max<size_t>(own_.size(), stop - first));
        const int32_t sign = network.sign[neuron];
        OwnEdge* next = own_.data();
        for (int64_t edge = first; edge < stop; ++edge) {
            const OwnEdge candidate = {network.checked_target(edge), sign * network.weights[edge]};
            *next = candidate;
            next += owns(candidate.target) & (candidate.weight != 0);  // a branch would mispredict
        }
        return {own_.data(), static_cast<size_t>(next - own_.data())};
    }

    // Quicker than adding the edges of all who were dormant one by one, and it leaves no gaps.
    void pack_again() {
        for (const int32_t neuron : population_.neurons()) placements_[neuron].load = 0;
        overflow_.clear(), rows_.clear();
        add_rows_from(0);
    }

    void stop_being_lazy() {
        if (std::exchange(is_lazy_, false)) dormant_.make_all_due();
    }

    bool wake_those_due(int32_t now, int64_t& replay_budget) {
        const auto connect = [&](uint32_t row, int32_t target, int32_t weight) {
            const uint32_t slot = slot_for(target);
            if (is_lazy_ && admit(row, target, weight))
                rows_.append(row, {slot, static_cast<Sum>(weight)});
        };
        const auto set = [&](int32_t neuron, float u, float g) {
            set_state(neuron, {u, g, 0, 0, 0, 0});
        };
        while (dormant_.any_due()) {
            if (replay_budget < 0) return false;
            replay_budget -= dormant_.wake_some(now, *settings_.loops, connect, set);
            if (!is_lazy_ && !dormant_.any_due()) pack_again();
        }
        return true;
    }

    const Settings settings_;
    Placements& placements_;
    const size_t owner_, capacity_;
    const int tile_bits_;
    const SumLayout layout_;
    const Network* network_ = nullptr;

    Buffer<Sum> sums_;              // of one tile; zero between tiles
    Buffer<uint32_t> row_of_;       // by neuron, plus one
    std::vector<int32_t> senders_;  // by row
    PackedRows<Sum> rows_;
    std::vector<std::vector<OverflowEdge>> overflow_;  // by row
    Population<Sum, physiology> population_;
    Stimulation stimulation_;
    Noise noise_;
    Stimuli stimuli_ = {};  // of the latest window
    Dormant dormant_;
    bool is_lazy_ = false;
    size_t most_awake_ = 0;
    double most_events_ = 0;  // in a step

    std::vector<Arrival> arrivals_;
    bool has_arrivals_ = false;

    // Scratch space.
    std::vector<OwnEdge> own_;
    std::vector<Edge> packed_;
};

}  // namespace drosim
