find_package(Threads REQUIRED)
set(dependencies openblas lapacke cminpack zlib)
pkg_check_modules(DMD_DEPENDENCIES REQUIRED IMPORTED_TARGET GLOBAL ${dependencies})

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.c)
add_library(dmd STATIC ${sources})
set_target_properties(dmd PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_include_directories(dmd PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> PRIVATE src)
target_compile_definitions(dmd PRIVATE _DEFAULT_SOURCE DMD_VERSION="${PROJECT_VERSION}")
# Neither changes a result; both let loops with roots and comparisons be vectorised.
target_compile_options(dmd PRIVATE -fno-math-errno -fno-trapping-math)
target_link_libraries(dmd PRIVATE PkgConfig::DMD_DEPENDENCIES Threads::Threads m)

include(CMakePackageConfigHelpers)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/dmd)
list(JOIN dependencies " " dependencies)
configure_file(dmd.pc.in dmd.pc @ONLY)
configure_file(dmd-config.cmake.in dmd-config.cmake @ONLY)
write_basic_package_version_file(dmd-config-version.cmake COMPATIBILITY SameMinorVersion)

install(TARGETS dmd EXPORT dmd-targets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/ TYPE INCLUDE)
install(EXPORT dmd-targets NAMESPACE dmd:: DESTINATION ${package_dir})
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/dmd-config.cmake ${CMAKE_CURRENT_BINARY_DIR}/dmd-config-version.cmake
  DESTINATION ${package_dir})
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/dmd.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
