cmake_minimum_required(VERSION 3.22)
project(gr-nrwatch LANGUAGES CXX)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

set(Python_FIND_UNVERSIONED_NAMES FIRST)  # python3 is the one that GNU Radio runs under
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)
find_package(Threads REQUIRED)
# Found by file: distributions disagree on whether these two come with CMake packages.
find_path(FFTW_INCLUDE_DIR fftw3.h REQUIRED)
find_library(FFTW_LIBRARY fftw3f REQUIRED)
find_library(FFTW_THREADS_LIBRARY fftw3f_threads REQUIRED)
find_path(HWY_INCLUDE_DIR hwy/highway.h REQUIRED)
find_library(HWY_LIBRARY hwy REQUIRED)

# The kernels do not link GNU Radio, so they need not match the pybind11 it was built with.
file(GLOB kernel_sources CONFIGURE_DEPENDS lib/*.cc)
pybind11_add_module(_kernels NO_EXTRAS ${kernel_sources})
target_compile_features(_kernels PRIVATE cxx_std_17)
# No -march: Highway picks the instruction set at run time.
target_compile_options(_kernels PRIVATE -O3 -fno-math-errno -fcx-limited-range -Wall -Wextra)
option(NRWATCH_SANITIZE "Build with ASan and UBSan, for .ci/sanitize" OFF)
if(NRWATCH_SANITIZE)
  set(sanitizers -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
  # Unoptimized, no access is dropped. The assertions see overruns that stay inside an object.
  target_compile_options(_kernels PRIVATE ${sanitizers} -O0 -g1 -D_GLIBCXX_ASSERTIONS)
  target_link_options(_kernels PRIVATE ${sanitizers})
endif()
# Highway includes each source in lib/ again, once per instruction set.
target_include_directories(_kernels PRIVATE include lib)
target_include_directories(_kernels SYSTEM PRIVATE ${FFTW_INCLUDE_DIR} ${HWY_INCLUDE_DIR})
target_link_libraries(
  _kernels PRIVATE ${FFTW_THREADS_LIBRARY} ${FFTW_LIBRARY} ${HWY_LIBRARY} Threads::Threads
  ${CMAKE_DL_LIBS})
set_target_properties(_kernels PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)

file(GLOB scripts CONFIGURE_DEPENDS apps/*.py)
if(SKBUILD)
  # scikit-build-core adds the Python package and the command to the wheel.
  install(TARGETS _kernels DESTINATION nrwatch)
  install(PROGRAMS ${scripts} DESTINATION "${SKBUILD_SCRIPTS_DIR}")
  set(data_dir "${SKBUILD_DATA_DIR}/share")
else()
  execute_process(
    COMMAND "${Python_EXECUTABLE}" -c [[
import os, site, sys, sysconfig
prefix = sys.argv[1]
searched = [path for path in site.getsitepackages() if path.startswith(prefix + "/lib")]
default = sysconfig.get_path("platlib", "posix_prefix", {"platbase": prefix})
print(os.path.relpath(searched[0] if searched else default, prefix), end="")
]] "${CMAKE_INSTALL_PREFIX}"
    OUTPUT_VARIABLE python_dir)
  set(GR_PYTHON_DIR "" CACHE STRING "Where the package goes, if not where Python looks in the prefix")
  if(GR_PYTHON_DIR)
    set(python_dir "${GR_PYTHON_DIR}")
  endif()
  install(TARGETS _kernels DESTINATION "${python_dir}/nrwatch")
  install(DIRECTORY python/nrwatch DESTINATION "${python_dir}"
          PATTERN __pycache__ EXCLUDE PATTERN "*.so" EXCLUDE)
  # The commands run under the Python that the kernels were built for, whatever PATH holds.
  foreach(script IN LISTS scripts ITEMS "${PROJECT_SOURCE_DIR}/apps/nrwatch")
    cmake_path(GET script FILENAME name)
    file(READ "${script}" text)
    if(NOT Python_EXECUTABLE MATCHES " ")  # which a #! line cannot hold
      string(REPLACE "/usr/bin/env python3" "${Python_EXECUTABLE}" text "${text}")
    endif()
    file(WRITE "${PROJECT_BINARY_DIR}/apps/${name}" "${text}")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${script}")
    install(PROGRAMS "${PROJECT_BINARY_DIR}/apps/${name}" DESTINATION bin)
  endforeach()
  set(data_dir share)
  add_custom_target(uninstall "${CMAKE_COMMAND}" -P "${PROJECT_SOURCE_DIR}/cmake/uninstall.cmake")
  include(cmake/smoke_tests.cmake)
endif()
install(DIRECTORY grc/ DESTINATION "${data_dir}/gnuradio/grc/blocks" FILES_MATCHING PATTERN "*.yml")
install(DIRECTORY examples/ DESTINATION "${data_dir}/gnuradio/examples/nrwatch"
        PATTERN "*.py" EXCLUDE PATTERN __pycache__ EXCLUDE)
