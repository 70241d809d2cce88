# `ctest` tries a staged install, so it sees the kernels just built and no file left behind.
enable_testing()
set(stage "${PROJECT_BINARY_DIR}/stage")
cmake_path(ABSOLUTE_PATH python_dir BASE_DIRECTORY "${CMAKE_INSTALL_PREFIX}" OUTPUT_VARIABLE staged)
# As a component, which leaves the manifest that `uninstall` reads alone.
add_test(NAME stage COMMAND "${CMAKE_COMMAND}" -E env "DESTDIR=${stage}"
         "${CMAKE_COMMAND}" --install . --component Unspecified)
add_test(NAME unstage COMMAND "${CMAKE_COMMAND}" -E rm -rf "${stage}")
set_tests_properties(stage PROPERTIES FIXTURES_SETUP staged)
set_tests_properties(unstage PROPERTIES FIXTURES_CLEANUP staged)

function(add_smoke_test name)
  add_test(NAME ${name} COMMAND "${Python_EXECUTABLE}" -B -m ${ARGN})
  set_tests_properties(${name} PROPERTIES FIXTURES_REQUIRED staged
                       ENVIRONMENT_MODIFICATION "PYTHONPATH=path_list_prepend:${stage}${staged}")
endfunction()

add_smoke_test(kernels pytest -q -p no:cacheprovider "${PROJECT_SOURCE_DIR}/tests/receiver/test_kernels.py")
add_smoke_test(flowgraph nrwatch demo)
set_tests_properties(flowgraph PROPERTIES PASS_REGULAR_EXPRESSION "detected +1\\.[34].*detected +2\\.[23]")
