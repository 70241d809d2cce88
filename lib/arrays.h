// What the bindings accept: C-contiguous arrays of exactly the right type, never a silent copy.
#pragma once

#include <pybind11/numpy.h>

#include <stdexcept>
#include <string>
#include <vector>

namespace nrwatch {

template <class T>
using Array = pybind11::array_t<T, pybind11::array::c_style>;

// The array's data, once its shape is seen to be `shape`. A negative extent allows any.
template <class T>
const T* checked(const Array<T>& array, std::vector<pybind11::ssize_t> shape, const char* name) {
  bool fits = array.ndim() == static_cast<pybind11::ssize_t>(shape.size()) &&
              reinterpret_cast<std::uintptr_t>(array.data()) % alignof(T) == 0;
  for (std::size_t i = 0; fits && i < shape.size(); ++i)
    fits = shape[i] < 0 || shape[i] == array.shape(i);
  if (!fits) throw std::invalid_argument(std::string(name) + " has the wrong shape or alignment");
  return array.data();
}

template <class T>
std::vector<T> copied(const Array<T>& array, std::vector<pybind11::ssize_t> shape,
                      const char* name) {
  const T* data = checked(array, std::move(shape), name);
  return {data, data + array.size()};
}

inline void require(bool condition, const char* message) {
  if (!condition) throw std::invalid_argument(message);
}

}  // namespace nrwatch
