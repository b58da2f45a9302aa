// drosim._core: the CPU kernel, for backends/cpu.py. _core.pyi has the signatures.
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/string.h>

#include "cpu/checks.hpp"
#include "cpu/dispatch.hpp"
#include "cpu/float_mode.hpp"
#include "cpu/kernel.hpp"

namespace nb = nanobind;
using namespace nb::literals;

namespace drosim {
namespace {

template <class T, size_t dimensions = 1>
using Array = nb::ndarray<T, nb::ndim<dimensions>, nb::c_contig, nb::device::cpu>;

template <class T> Span<T> span(const Array<T>& array) { return {array.data(), array.size()}; }

template <class T> ChannelTable<T> table(const Array<const T, 2>& array) {
    return {array.data(), array.shape(0), array.shape(1)};
}

nb::object to_numpy(std::vector<int32_t>&& values) {
    auto held = std::make_unique<std::vector<int32_t>>(std::move(values));
    const nb::capsule owner(held.get(), [](void* vector) noexcept {
        delete static_cast<std::vector<int32_t>*>(vector);
    });
    auto& vector = *held.release();
    return nb::ndarray<nb::numpy, int32_t, nb::ndim<1>>(vector.data(), {vector.size()}, owner)
        .cast();
}

nb::tuple to_numpy(SpikeList&& spikes) {
    return nb::make_tuple(to_numpy(std::move(spikes.step)), to_numpy(std::move(spikes.neuron)),
                          to_numpy(std::move(spikes.graded_step)),
                          to_numpy(std::move(spikes.graded_neuron)),
                          to_numpy(std::move(spikes.graded_amount)));
}

Settings to_settings(nb::handle from) {
    const auto count = [&](const char* name) { return nb::cast<size_t>(from.attr(name)); };
    const Settings settings = {loops_named(nb::cast<std::string>(from.attr("instruction_set"))),
                               count("threads"),
                               count("tile_bytes"),
                               count("prefetch_chunks"),
                               count("team_work"),
                               nb::cast<bool>(from.attr("wide_sums")),
                               nb::cast<double>(from.attr("awake_share")),
                               nb::cast<int32_t>(from.attr("lazy_steps")),
                               nb::cast<int64_t>(from.attr("replay_steps"))};
    require(settings.threads >= 1 && settings.threads <= 1024 && settings.prefetch_chunks <= 1024 &&
                settings.awake_share >= 0 && settings.awake_share <= 1 &&
                settings.replay_steps >= 0,
            "a setting is out of range");
    return settings;
}

class BoundKernel {
  public:
    BoundKernel(size_t neurons, bool has_physiology, nb::handle settings)
        : neurons_(neurons), has_physiology_(has_physiology), settings_(to_settings(settings)) {
        require(neurons <= max_neurons, "too many neurons");
        kernel_ = make_kernel(neurons, has_physiology, settings_);
    }

    void prepare(nb::handle network, nb::handle state, bool may_be_lazy) {
        borrowed_ = nb::list();
        const nb::object wiring = network.attr("wiring"), constants = network.attr("constants");
        const auto constant = [&](const char* name) {
            return nb::cast<float>(nb::float_(constants.attr(name)));
        };
        network_.ids = borrow<int64_t>(network, "ids");
        network_.row_start = borrow<int64_t>(wiring, "row_start");
        network_.targets = borrow<int32_t>(wiring, "targets");
        network_.weights = borrow<int32_t>(wiring, "weights");
        network_.sign = borrow<int8_t>(wiring, "sign");
        network_.unit = nb::cast<float>(wiring.attr("unit"));
        network_.w = borrow<float>(network, "w");
        network_.constants = {constant("a"),     constant("b"),       constant("c"),
                              constant("theta"), constant("u_reset"), constant("kick")};
        network_.delay = nb::cast<int32_t>(network.attr("delay"));
        network_.refractory = nb::cast<int32_t>(network.attr("refractory"));
        network_.seed = nb::cast<uint64_t>(network.attr("seed"));
        network_.driven = borrow<int32_t>(network, "driven");
        network_.drive_channel = borrow<int32_t>(network, "drive_channel");
        network_.keeping_refractory = borrow<int32_t>(network, "keeping_refractory");
        network_.injected = borrow<int32_t>(network, "injected");
        network_.current_channel = borrow<int32_t>(network, "current_channel");
        network_.traced = borrow<int32_t>(network, "traced");
        if (has_physiology_) borrow_physiology(network.attr("physiology"), state);
        check(network_);
        require(network_.size() == neurons_ && network_.has_physiology() == has_physiology_ &&
                    (settings_.wide_sums || network_.unit == 1),
                "the kernel was made for another wiring");
        kernel_->prepare(network_, may_be_lazy);
    }

    bool is_lazy() const { return kernel_->is_lazy(); }

    bool catch_up() {
        const nb::gil_scoped_release unlocked;
        return kernel_->catch_up();
    }

    int32_t step() const { return kernel_->timeline().step(); }

    void start(uint32_t trial) { kernel_->start(trial); }

    nb::object advance(int32_t first_step, int32_t steps, Array<const int64_t, 2> chance,
                       Array<const float, 2> current, Array<const int32_t> kick_step,
                       Array<const int32_t> kick_neuron, Array<const uint8_t> silenced,
                       Array<const int32_t> held, bool is_noisy, Array<float, 2> trace) {
        const Stimulus stimulus = {first_step,
                                   steps,
                                   table(chance),
                                   table(current),
                                   {span(kick_step), span(kick_neuron)},
                                   span(silenced),
                                   span(held),
                                   is_noisy};
        require(first_step >= 0 && first_step <= step() && step() - first_step <= steps,
                "the stimulus does not hold this step");
        check(stimulus, network_);
        require(trace.shape(0) == static_cast<size_t>(steps) &&
                    trace.shape(1) == network_.traced.size,
                "the trace has the wrong shape");
        std::optional<SpikeList> spikes;
        {
            const nb::gil_scoped_release unlocked;
            spikes = kernel_->advance(stimulus, trace.data());
        }
        if (!spikes) return nb::none();
        return to_numpy(std::move(*spikes));
    }

    // A row of `states` has the words of a CellState.
    void read(Array<const int32_t> neurons, Array<int32_t, 2> states) {
        check_states(span(neurons), states.size());
        require(!is_lazy(), "a lazy kernel does not know the state");
        for (size_t i = 0; i < neurons.size(); ++i) {
            const CellState state = kernel_->state_of(neurons(i));
            std::memcpy(&states(i, 0), &state, sizeof state);
        }
    }

    nb::tuple in_flight() const {
        auto [step, neuron, amount] = kernel_->timeline().in_flight();
        return nb::make_tuple(to_numpy(std::move(step)), to_numpy(std::move(neuron)),
                              to_numpy(std::move(amount)));
    }

    void restore(uint32_t trial, int32_t step, Array<const int32_t> neurons,
                 Array<const int32_t, 2> states, Array<const int32_t> flight_step,
                 Array<const int32_t> flight_neuron, Array<const int32_t> flight_amount) {
        const SpikeView in_flight = {span(flight_step), span(flight_neuron), span(flight_amount)};
        require(step >= 0 && step <= max_steps && in_flight.amount.size == in_flight.step.size,
                "step out of range, or amounts missing");
        check(in_flight, std::max(0, step - network_.delay), step, network_);
        check_states(span(neurons), states.size());
        kernel_->resume(trial, step, in_flight);
        for (size_t i = 0; i < neurons.size(); ++i) {
            CellState state;
            std::memcpy(&state, &states(i, 0), sizeof state);
            kernel_->set_state(neurons(i), state);
        }
    }

  private:
    // Never converts: a silent copy of a mapped edge list would cost hundreds of megabytes.
    template <class T> Span<const T> borrow(nb::handle owner, const char* name) {
        const nb::object array = owner.attr(name);
        borrowed_.append(array);
        return span(nb::cast<Array<const T>>(array, false));
    }

    // Each table comes as its 32-bit words.
    void borrow_physiology(nb::handle from, nb::handle state) {
        const auto words = [&](nb::handle tables, const char* name, auto& table) {
            using Row = std::remove_reference_t<decltype(*table.data)>;
            const nb::object array = tables[name].attr("view")("int32");
            borrowed_.append(array);
            const auto all = nb::cast<Array<int32_t>>(array, false);
            table = {reinterpret_cast<Row*>(all.data()), all.nbytes() / sizeof(Row)};
        };
        const nb::object tables = from.attr("tables");
        Physiology& p = network_.physiology;
#define DROSIM_BORROW(from, name) words(from, #name, p.name)
        DROSIM_BORROW(tables, kinds), DROSIM_BORROW(tables, kind), DROSIM_BORROW(tables, restless);
        DROSIM_BORROW(tables, coupled), DROSIM_BORROW(tables, link_start),
            DROSIM_BORROW(tables, links);
        DROSIM_BORROW(tables, senders), DROSIM_BORROW(tables, targets),
            DROSIM_BORROW(tables, teachers);
        DROSIM_BORROW(tables, edges), DROSIM_BORROW(tables, edge_start),
            DROSIM_BORROW(tables, edges_by_target);
        DROSIM_BORROW(tables, is_counted);
        DROSIM_BORROW(state, e), DROSIM_BORROW(state, f), DROSIM_BORROW(state, fired),
            DROSIM_BORROW(state, sent);
    }

    void check_states(Span<const int32_t> neurons, size_t words) const {
        require(all_within(neurons, 0, network_.size()) &&
                    words * 4 == neurons.size * sizeof(CellState),
                "states do not match their neurons");
    }

    size_t neurons_;
    bool has_physiology_;
    Settings settings_;
    nb::list borrowed_;
    Network network_ = {};
    std::unique_ptr<Kernel> kernel_;
};

}  // namespace

void bind_photoreceptor(nb::module_& module);
void bind_lattice(nb::module_& module);

}  // namespace drosim

NB_MODULE(_core, module) {
    using namespace drosim;
    // A trial on a daemon thread may outlive the interpreter, and that is no leak.
    nb::set_leak_warnings(false);

    module.attr("IEEE_FLOAT_MODE") = ieee_float_mode;
    module.def("float_mode", float_mode);
    module.def("set_float_mode", set_float_mode);
    module.def("instruction_sets", [] {
        nb::list names;
        for (const VectorLoops* loops : usable_loops()) names.append(loops->name);
        return names;
    });

    bind_photoreceptor(module);
    bind_lattice(module);

    nb::class_<BoundKernel>(module, "Kernel")
        .def(nb::init<size_t, bool, nb::handle>())
        .def("prepare", &BoundKernel::prepare)
        .def_prop_ro("is_lazy", &BoundKernel::is_lazy)
        .def("catch_up", &BoundKernel::catch_up)
        .def_prop_ro("step", &BoundKernel::step)
        .def("start", &BoundKernel::start)
        .def("advance", &BoundKernel::advance, "first_step"_a, "steps"_a, "chance"_a, "current"_a,
             "kick_step"_a, "kick_neuron"_a, "silenced"_a, "held"_a, "is_noisy"_a,
             "trace"_a.noconvert())
        .def("read", &BoundKernel::read, "neurons"_a, "states"_a.noconvert())
        .def("in_flight", &BoundKernel::in_flight)
        .def("restore", &BoundKernel::restore);
}
