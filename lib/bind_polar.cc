#include "nrwatch/polar.h"

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

namespace py = pybind11;

namespace nrwatch {

void bind_polar(py::module_& module) {
  py::class_<PolarDecoder>(module, "PolarDecoder", "CRC-aided list decoder of one polar code.")
      .def(py::init<int, const std::vector<int>&, const std::vector<std::uint32_t>&,
                    std::vector<int>>(),
           py::arg("length"), py::arg("positions"), py::arg("syndromes"), py::arg("sources"))
      .def(
          "decode",
          [](const PolarDecoder& decoder, const py::array_t<float, py::array::c_style>& llrs,
             int list_size) {
            if (llrs.ndim() != 1 ||
                static_cast<std::size_t>(llrs.size()) != decoder.received_length())
              throw py::value_error("llrs must be a vector with one value per source");
            const float* values = llrs.data();
            py::gil_scoped_release release;
            return decoder.decode(values, list_size);
          },
          py::arg("llrs").noconvert(), py::arg("list_size"),
          "The likeliest valid message, first bit highest, or None. llrs: contiguous float32.");
}

}  // namespace nrwatch
