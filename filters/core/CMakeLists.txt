file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.c src/*.cxx)
set(public_headers $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)

# The core with its internals in reach, for the tests. It is not installed.
add_library(dmd STATIC ${sources})
set_target_properties(dmd PROPERTIES POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden
  CXX_VISIBILITY_PRESET hidden OUTPUT_NAME dmd_internal)
target_include_directories(dmd PUBLIC ${public_headers} PRIVATE src)
target_compile_definitions(dmd PRIVATE _DEFAULT_SOURCE DMD_EXPORTING DMD_VERSION="${PROJECT_VERSION}")
# Neither changes a result; both let loops with roots and comparisons be vectorised.
target_compile_options(dmd PRIVATE -fno-math-errno -fno-trapping-math)
target_link_libraries(dmd PRIVATE dmd_system_libraries)
target_include_directories(dmd SYSTEM PRIVATE ${DMD_EIGEN_INCLUDE_DIR})

add_library(dmd_shared SHARED $<TARGET_OBJECTS:dmd>)
set_target_properties(dmd_shared PROPERTIES OUTPUT_NAME dmd EXPORT_NAME dmd
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
target_include_directories(dmd_shared INTERFACE ${public_headers})
target_link_libraries(dmd_shared PRIVATE ${DMD_OWN_BLAS} ${DMD_OTHER_LIBRARIES})

# dmd_embedded is what a plugin or a module links.
if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  target_link_options(dmd_shared PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map
    LINKER:-Bsymbolic LINKER:--no-undefined)

  # One object that holds the core and its OpenBLAS, in which only our names can be seen from outside.
  add_custom_command(OUTPUT sealed.o
    COMMAND ${CMAKE_LINKER} -r --force-group-allocation -o sealed.o
      --whole-archive $<TARGET_FILE:dmd> --no-whole-archive ${DMD_OWN_BLAS}
    COMMAND ${CMAKE_OBJCOPY} --wildcard --keep-global-symbol=dmd_* sealed.o
    DEPENDS dmd VERBATIM)
  add_library(dmd_embedded STATIC sealed.o)
  set_target_properties(dmd_embedded PROPERTIES OUTPUT_NAME dmd LINKER_LANGUAGE C)
  target_include_directories(dmd_embedded INTERFACE ${public_headers})
  target_link_libraries(dmd_embedded INTERFACE ${DMD_OTHER_LIBRARIES} stdc++)
  target_link_options(dmd_embedded INTERFACE LINKER:--exclude-libs,libdmd.a)
  install(TARGETS dmd_embedded)
else()
  add_library(dmd_embedded ALIAS dmd_shared)
endif()

include(CMakePackageConfigHelpers)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/dmd)
configure_file(dmd.pc.in dmd.pc @ONLY)
write_basic_package_version_file(dmd-config-version.cmake COMPATIBILITY SameMajorVersion)

install(TARGETS dmd_shared EXPORT dmd-config INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/ TYPE INCLUDE)
install(EXPORT dmd-config NAMESPACE dmd:: DESTINATION ${package_dir})
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/dmd-config-version.cmake DESTINATION ${package_dir})
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/dmd.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
