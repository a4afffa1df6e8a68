# What an installed plugin needs beside itself, and the Debian package.
foreach(name ParaView_PREFIX_PATH ParaView_VERSION_MAJOR ParaView_VERSION_MINOR PARAVIEW_PLUGIN_SUBDIR
    PARAVIEW_USE_MPI)
  get_directory_property(${name} DIRECTORY plugin DEFINITION ${name})
endforeach()
if(CMAKE_INSTALL_PREFIX_INITIALIZED_TO_DEFAULT)
  set(CMAKE_INSTALL_PREFIX ${ParaView_PREFIX_PATH} CACHE PATH "Install prefix; by default ParaView's" FORCE)
endif()

# With no setting, ParaView looks for others' plugins in one place: plugins/ beside its programs.
set(DMD_PLUGIN_PATH ${PROJECT_BINARY_DIR}/bin/plugins)
file(MAKE_DIRECTORY ${DMD_PLUGIN_PATH})
file(CREATE_LINK ../../${CMAKE_INSTALL_LIBDIR}/${PARAVIEW_PLUGIN_SUBDIR}/DynamicModes
  ${DMD_PLUGIN_PATH}/DynamicModes SYMBOLIC)
install(DIRECTORY ${DMD_PLUGIN_PATH} DESTINATION bin)

# ParaView offers the macros in Macros/ beside its programs.
install(DIRECTORY plugin/macros/ DESTINATION bin/Macros)

install(DIRECTORY examples sample-data docs DESTINATION ${CMAKE_INSTALL_DATADIR}/DynamicModes
  USE_SOURCE_PERMISSIONS PATTERN __pycache__ EXCLUDE PATTERN run EXCLUDE)
install(FILES LICENSE CHANGELOG.md DESTINATION ${CMAKE_INSTALL_DATADIR}/DynamicModes)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_NAME paraview-dynamicmodes)
set(CPACK_PACKAGE_CONTACT "The DynamicModes authors")
set(CPACK_PACKAGE_DESCRIPTION "Filters for ParaView, pvpython and Catalyst, and the C library libdmd.")
set(CPACK_PACKAGING_INSTALL_PREFIX ${ParaView_PREFIX_PATH})
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# A plugin loads only into the release of ParaView that it was built against.
math(EXPR next_minor "${ParaView_VERSION_MINOR} + 1")
set(CPACK_DEBIAN_PACKAGE_DEPENDS
  "paraview (<< ${ParaView_VERSION_MAJOR}.${next_minor}~), python3-paraview, python3-numpy, python3-matplotlib")
include(CPack)
