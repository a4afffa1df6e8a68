pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

add_library(dmd_test_support STATIC support.c stream.c workflow.c)
target_include_directories(dmd_test_support PUBLIC . ${PROJECT_SOURCE_DIR}/filters/core/src)
target_compile_definitions(dmd_test_support PUBLIC _DEFAULT_SOURCE DMD_TESTS_DIR="${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(dmd_test_support PUBLIC dmd PkgConfig::CMOCKA PkgConfig::DMD_DEPENDENCIES m)

file(GLOB tests CONFIGURE_DEPENDS test_*.c)
foreach(source IN LISTS tests)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE dmd_test_support)
  add_test(NAME core.${name} COMMAND ${name})
  set_tests_properties(core.${name} PROPERTIES LABELS core)
endforeach()

target_link_options(test_failed_allocation PRIVATE LINKER:--wrap=malloc,--wrap=mmap,--wrap=free,--wrap=munmap)
