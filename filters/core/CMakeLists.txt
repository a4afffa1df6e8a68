find_package(Threads REQUIRED)
pkg_check_modules(DMD_DEPENDENCIES REQUIRED IMPORTED_TARGET GLOBAL openblas lapacke cminpack zlib)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.c)
add_library(dmd STATIC ${sources})
set_target_properties(dmd PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_include_directories(dmd PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> PRIVATE src)
target_compile_definitions(dmd PRIVATE _DEFAULT_SOURCE DMD_VERSION="${PROJECT_VERSION}")
target_link_libraries(dmd PRIVATE PkgConfig::DMD_DEPENDENCIES Threads::Threads m)
