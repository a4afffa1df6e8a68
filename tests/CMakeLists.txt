if(DMD_BUILD_CORE_TESTS)
  add_subdirectory(core)
endif()

# tests/install runs this example against the installed library. Here it meets the warnings and clang-tidy.
add_library(two_waves OBJECT ${PROJECT_SOURCE_DIR}/examples/libdmd/two_waves.c)
target_link_libraries(two_waves PRIVATE dmd)

if(NOT DMD_BUILD_PLUGIN)
  return()
endif()

add_executable(tables ${PROJECT_SOURCE_DIR}/examples/libdmd/tables.c)
target_link_libraries(tables PRIVATE dmd_shared)

if(DMD_BUILD_CORE_TESTS)
  pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
  add_executable(test_exceptions host/exceptions.cxx)
  target_include_directories(test_exceptions PRIVATE ${PROJECT_SOURCE_DIR}/filters/vtk)
  target_compile_definitions(test_exceptions PRIVATE CMOCKA_DISABLE_DEPRECTATION_WARNINGS)
  target_link_libraries(test_exceptions PRIVATE DynamicModes::Filters PkgConfig::CMOCKA)
  add_test(NAME host.exceptions COMMAND test_exceptions)
  set_tests_properties(host.exceptions PROPERTIES LABELS host)
endif()

# Each Python file is a test of its own, named and labelled after its folder.
find_package(Python3 REQUIRED COMPONENTS Interpreter)
function(dmd_add_python_test label file plugin_path)
  get_filename_component(name ${file} NAME_WE)
  add_test(NAME ${label}.${name}
    COMMAND Python3::Interpreter -m pytest -q -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR}/${file})
  set(environment PV_PLUGIN_PATH=${plugin_path} DMD_BUILD_DIR=${PROJECT_BINARY_DIR} DMD_DATA_DIR=${DMD_DATA_DIR}
    PYTHONDONTWRITEBYTECODE=1)
  if(label STREQUAL "package")
    list(APPEND environment PYTHONPATH=${DMD_PYTHON_DIR})
  endif()
  set_tests_properties(${label}.${name} PROPERTIES LABELS ${label} ENVIRONMENT "${environment}" TIMEOUT 900)
endfunction()

file(GLOB files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */test_*.py)
if(NOT DMD_BUILD_CATALYST_EXAMPLE)
  list(FILTER files EXCLUDE REGEX "^catalyst/")
endif()
if(NOT PARAVIEW_USE_MPI)
  list(FILTER files EXCLUDE REGEX "^mpi/")
endif()
foreach(file IN LISTS files)
  get_filename_component(folder ${file} DIRECTORY)
  dmd_add_python_test(${folder} ${file} ${DMD_PLUGIN_PATH})
  # The same tests on DynamicModes.py. Debian's 5.11 loads no plugin in Python.
  if(folder MATCHES "^(pipeline|gui)$" AND ${ParaView_VERSION_MAJOR}.${ParaView_VERSION_MINOR} VERSION_GREATER 5.11)
    dmd_add_python_test(python-${folder} ${file} ${DMD_PYTHON_DIR})
  endif()
endforeach()
