// Checks the arrays of the optic lobe's jobs, and runs them.
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/string.h>

#include "../cpu/checks.hpp"
#include "../cpu/dispatch.hpp"
#include "../cpu/float_mode.hpp"
#include "job.hpp"

namespace nb = nanobind;

namespace drosim {
namespace {

template <class T> using Array = nb::ndarray<T, nb::c_contig, nb::device::cpu>;

void lattice_step(Array<const float> activity, Array<const int32_t> term_start,
                  Array<const int32_t> offset, Array<const float> weight,
                  Array<const int32_t> blocks, Array<const bool> sees, Array<const float> bias,
                  Array<const float> share, Array<const float> light, Array<float> voltage,
                  const std::string& instruction_set) {
    const auto span = [](auto& array) { return Span<const int32_t>{array.data(), array.size()}; };
    require(voltage.ndim() == 2 && activity.size() == voltage.size() &&
                share.size() == voltage.size() && light.size() == voltage.shape(1) &&
                sees.size() == voltage.shape(0) && bias.size() == voltage.shape(0) &&
                offset.size() == weight.size() &&
                are_starts(span(term_start), voltage.shape(0), offset.size()),
            "the arrays do not fit together");
    const int64_t types = voltage.shape(0), places = voltage.shape(1);
    if (!blocks.size()) return;
    const auto [first, last] = std::minmax_element(blocks.data(), blocks.data() + blocks.size());
    require(*first >= 0 && *last + lattice_block <= places &&
                all_within(span(offset), -*first, types * places - *last - lattice_block + 1),
            "a term reaches outside the lattice");
    const VectorLoops* loops = loops_named(instruction_set);
    const nb::gil_scoped_release unlocked;
    const IeeeFloats ieee;
    loops->step_lattice({types, places, int64_t(blocks.size()), blocks.data(), term_start.data(),
                         offset.data(), weight.data(), activity.data(), sees.data(), bias.data(),
                         share.data(), light.data(), voltage.data()});
}

// It checks its rows once, since they are used in every step of a scene. They must not change.
class SparseRows {
  public:
    SparseRows(Array<const int32_t> row_start, Array<const int32_t> column,
               Array<const float> weight, size_t width, const std::string& instruction_set)
        : row_start_(row_start), column_(column), weight_(weight), width_(width),
          loops_(loops_named(instruction_set)) {
        require(row_start.size() && column.size() == weight.size() &&
                    are_starts({row_start.data(), row_start.size()}, rows(), column.size()) &&
                    all_within({column.data(), column.size()}, 0, width),
                "the rows are unsound");
    }

    void multiply(Array<const float> given, Array<float> product) const {
        const size_t count = given.ndim() == 2 ? sparse_block : 1;
        require(given.size() == width_ * count && product.size() == rows() * count,
                "the arrays do not fit together");
        const nb::gil_scoped_release unlocked;
        const IeeeFloats ieee;
        loops_->multiply_sparse({int64_t(rows()), row_start_.data(), column_.data(), weight_.data(),
                                 given.data(), product.data(), count > 1});
    }

  private:
    size_t rows() const { return row_start_.size() - 1; }

    Array<const int32_t> row_start_, column_;
    Array<const float> weight_;
    size_t width_;
    const VectorLoops* loops_;
};

}  // namespace

void bind_lattice(nb::module_& module) {
    module.attr("SPARSE_BLOCK") = sparse_block;
    nb::class_<SparseRows>(module, "SparseRows")
        .def(nb::init<Array<const int32_t>, Array<const int32_t>, Array<const float>, size_t,
                      const std::string&>())
        .def("multiply", &SparseRows::multiply, nb::arg("given"), nb::arg("product").noconvert());
    module.attr("LATTICE_BLOCK") = lattice_block;
    module.def("lattice_step", lattice_step);
}

}  // namespace drosim
