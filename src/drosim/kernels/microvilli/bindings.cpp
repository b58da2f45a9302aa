// The photoreceptor's part of drosim._core, for senses/photoreceptor.py.
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include "../cpu/checks.hpp"
#include "../cpu/float_mode.hpp"
#include "exact_cell.hpp"
#include "fast_cell.hpp"

namespace nb = nanobind;
using namespace nb::literals;

namespace drosim {
namespace {

template <class T, size_t dimensions>
using Array = nb::ndarray<T, nb::ndim<dimensions>, nb::c_contig, nb::device::cpu>;

// Each row of light lasts `hold` steps, and gets the voltage and open channels at its end.
struct Rows {
    Span<const float> light;
    size_t hold;
    Span<float> voltage, open;

    void check() const {
        require(hold > 0 && voltage.size == light.size && open.size == light.size,
                "the arrays differ in length");
        for (const float rate : light)
            require(rate >= 0 && rate <= 1e7, "a photon rate is out of range");
    }
};

template <class Values> Span<typename Values::Scalar> row_of(const Values& array, size_t row) {
    const size_t size = array.shape(array.ndim() - 1);
    return {array.data() + row * size, size};
}

void advance_exact(ExactCell& cell, Array<const float, 1> light, size_t hold,
                   Array<float, 1> voltage, Array<float, 1> open) {
    const Rows rows = {row_of(light, 0), hold, row_of(voltage, 0), row_of(open, 0)};
    rows.check();
    const nb::gil_scoped_release unlocked;
    const IeeeFloats ieee;
    for (size_t row = 0; row < rows.light.size; ++row) {
        for (size_t step = 0; step < hold; ++step) cell.step(rows.light[row]);
        rows.voltage[row] = cell.membrane().v;
        rows.open[row] = cell.open();
    }
}

void advance_one(FastCell cell, const Rows& rows) {
    rows.check();
    require(rows.light.size * rows.hold % tick_steps == 0, "the rows do not fill whole ticks");
    for (size_t row = 0, held = 0; row < rows.light.size;) {
        double photons = 0, v[tick_steps], open[tick_steps];
        size_t row_of_step[tick_steps];
        for (size_t& its_row : row_of_step) {
            photons += rows.light[its_row = row] * (step_ms / 1000);
            if (++held == rows.hold) ++row, held = 0;
        }
        cell.tick(photons, v, open);
        for (int step = 0; step < tick_steps; ++step) {
            rows.voltage[row_of_step[step]] = v[step];
            rows.open[row_of_step[step]] = open[step];
        }
    }
}

// The arrays have a row for each cell.
void advance_fast(const BumpTables& tables, uint64_t seed, Array<const int64_t, 1> ids,
                  Array<uint8_t, 2> states, Array<const float, 2> light, size_t hold,
                  Array<float, 2> voltage, Array<float, 2> open) {
    const size_t cells = ids.size();
    require(states.shape(0) == cells && light.shape(0) == cells && voltage.shape(0) == cells &&
                open.shape(0) == cells && states.shape(1) == sizeof(FastState) &&
                reinterpret_cast<uintptr_t>(states.data()) % alignof(FastState) == 0,
            "the arrays do not match the cells");
    const nb::gil_scoped_release unlocked;
    const IeeeFloats ieee;
    for (size_t cell = 0; cell < cells; ++cell) {
        FastState& state = reinterpret_cast<FastState*>(states.data())[cell];
        advance_one(FastCell(tables, {seed, static_cast<uint64_t>(ids(cell))}, state),
                    {row_of(light, cell), hold, row_of(voltage, cell), row_of(open, cell)});
    }
}

}  // namespace

void bind_photoreceptor(nb::module_& module) {
    module.attr("FAST_STATE_BYTES") = sizeof(FastState);

    nb::class_<ExactCell>(module, "ExactCell")
        .def("__init__",
             [](ExactCell* cell, uint64_t seed, uint64_t id) { new (cell) ExactCell({seed, id}); })
        .def_prop_ro("ns", [](const ExactCell& cell) { return cell.membrane().ns; })
        .def("advance", advance_exact, "light"_a, "hold"_a, "voltage"_a.noconvert(),
             "open"_a.noconvert());

    nb::class_<BumpTables>(module, "BumpTables")
        .def("__init__",
             [](BumpTables* tables, Array<const uint8_t, 1> nodes, Array<const double, 1> drives,
                Array<const double, 1> stage_ms) {
                 require(nodes.size() == ns_nodes * drive_nodes * sizeof(BumpNode) &&
                             drives.size() == drive_nodes && stage_ms.size() == widths,
                         "the tables have the wrong shape");
                 new (tables) BumpTables(reinterpret_cast<const BumpNode*>(nodes.data()),
                                         drives.data(), stage_ms.data());
             })
        .def("advance", advance_fast, "seed"_a, "ids"_a, "states"_a.noconvert(), "light"_a,
             "hold"_a, "voltage"_a.noconvert(), "open"_a.noconvert());

    module.def(
        "run_clamped",
        [](uint64_t seed, double v, double ns, int first_photons, double photons_per_second,
           Array<int16_t, 3> traces) {
            require(traces.shape(2) == 4, "a trace has four values a step");
            const nb::gil_scoped_release unlocked;
            auto* rows = reinterpret_cast<int16_t (*)[4]>(traces.data());
            for (size_t run = 0; run < traces.shape(0); ++run) {
                run_clamped({seed, run}, v, ns, first_photons,
                            photons_per_second * (step_ms / 1000), traces.shape(1),
                            rows + run * traces.shape(1));
            }
        },
        "seed"_a, "v"_a, "ns"_a, "first_photons"_a, "photons_per_second"_a, "traces"_a.noconvert());
}

}  // namespace drosim
