pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

add_library(dmd_test_support STATIC support.c dirty.c stream.c workflow.c)
target_include_directories(dmd_test_support PUBLIC . ${PROJECT_SOURCE_DIR}/filters/core/src)
# Debian lacks what replaces the macros that cmocka 2 deprecates. The misspelling is its own.
target_compile_definitions(dmd_test_support PUBLIC _DEFAULT_SOURCE CMOCKA_DISABLE_DEPRECTATION_WARNINGS
  DMD_TESTS_DIR="${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(dmd_test_support PUBLIC dmd PkgConfig::CMOCKA dmd_system_libraries)

file(GLOB tests CONFIGURE_DEPENDS test_*.c)
foreach(source IN LISTS tests)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE dmd_test_support)
  add_test(NAME core.${name} COMMAND ${name})
  set_tests_properties(core.${name} PROPERTIES LABELS core)
endforeach()

target_link_options(test_failed_allocation PRIVATE LINKER:--wrap=malloc,--wrap=mmap,--wrap=free,--wrap=munmap)

if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  foreach(form shared embedded)
    add_executable(test_host_${form} host.c)
    set_target_properties(test_host_${form} PROPERTIES ENABLE_EXPORTS ON)
    target_link_libraries(test_host_${form} PRIVATE dmd_${form} PkgConfig::CMOCKA dmd_system_libraries)
    add_test(NAME core.test_host_${form} COMMAND test_host_${form})
    set_tests_properties(core.test_host_${form} PROPERTIES LABELS core)
  endforeach()
endif()
