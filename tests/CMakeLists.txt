add_subdirectory(core)

# tests/install runs this example against the installed library. Here it meets the warnings and clang-tidy.
add_library(two_waves OBJECT ${PROJECT_SOURCE_DIR}/examples/libdmd/two_waves.c)
target_link_libraries(two_waves PRIVATE dmd)

if(NOT DMD_BUILD_PLUGIN)
  return()
endif()

add_executable(tables ${PROJECT_SOURCE_DIR}/examples/libdmd/tables.c)
target_link_libraries(tables PRIVATE dmd_shared)

pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
add_executable(test_exceptions host/exceptions.cxx)
target_include_directories(test_exceptions PRIVATE ${PROJECT_SOURCE_DIR}/filters/vtk)
target_compile_definitions(test_exceptions PRIVATE CMOCKA_DISABLE_DEPRECTATION_WARNINGS)
target_link_libraries(test_exceptions PRIVATE DynamicModes::Filters PkgConfig::CMOCKA)
add_test(NAME host.exceptions COMMAND test_exceptions)
set_tests_properties(host.exceptions PROPERTIES LABELS host)

# Each Python file is a test of its own, named and labelled after its folder.
find_package(Python3 REQUIRED COMPONENTS Interpreter)
set(environment
  PV_PLUGIN_PATH=${DMD_PLUGIN_PATH}
  DMD_BUILD_DIR=${PROJECT_BINARY_DIR}
  DMD_DATA_DIR=${DMD_DATA_DIR}
  PYTHONDONTWRITEBYTECODE=1)
file(GLOB files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */test_*.py)
if(NOT DMD_BUILD_CATALYST_EXAMPLE)
  list(FILTER files EXCLUDE REGEX "^catalyst/")
endif()
if(NOT PARAVIEW_USE_MPI)
  list(FILTER files EXCLUDE REGEX "^mpi/")
endif()
foreach(file IN LISTS files)
  get_filename_component(folder ${file} DIRECTORY)
  get_filename_component(name ${file} NAME_WE)
  add_test(NAME ${folder}.${name}
    COMMAND Python3::Interpreter -m pytest -q -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR}/${file})
  set_tests_properties(${folder}.${name} PROPERTIES LABELS ${folder} ENVIRONMENT "${environment}" TIMEOUT 900)
  if(folder STREQUAL "package")
    set_property(TEST package.${name} APPEND PROPERTY ENVIRONMENT PYTHONPATH=${DMD_PYTHON_DIR})
  endif()
endforeach()
