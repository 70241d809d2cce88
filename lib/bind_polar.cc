#include "arrays.h"

#include <nrwatch/polar.h>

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
          [](const PolarDecoder& decoder, const Array<float>& llrs, int list_size) {
            const auto count = static_cast<py::ssize_t>(decoder.received_length());
            const float* values = checked(llrs, {count}, "llrs");
            py::gil_scoped_release release;
            return decoder.decode(values, list_size);
          },
          py::arg("llrs").noconvert(), py::arg("list_size"),
          "The likeliest valid message, first bit highest, or None. llrs: contiguous float32.");
}

}  // namespace nrwatch
