# Without a list of components ParaView's package demands Qt.
find_package(ParaView REQUIRED COMPONENTS VTKExtensionsCore RemotingServerManager RemotingViews)
find_package(VTK REQUIRED COMPONENTS IONetCDF netcdf HINTS "${ParaView_DIR}/vtk")
# The imported targets name these without finding them.
find_package(Freetype REQUIRED)
if(ParaView_VERSION VERSION_GREATER_EQUAL 6)
  find_package(protobuf CONFIG QUIET)
endif()
if(PARAVIEW_USE_PYTHON)
  find_package(Python3 REQUIRED COMPONENTS Development)
endif()
if(PARAVIEW_USE_MPI)
  find_package(MPI REQUIRED COMPONENTS C)
endif()

set(BUILD_SHARED_LIBS ON)
paraview_plugin_scan(
  PLUGIN_FILES "${CMAKE_CURRENT_SOURCE_DIR}/DynamicModes/paraview.plugin"
  PROVIDES_PLUGINS plugins
  ENABLE_BY_DEFAULT ON
  HIDE_PLUGINS_FROM_CACHE ON)
paraview_plugin_build(
  PLUGINS ${plugins}
  LIBRARY_SUBDIRECTORY "${PARAVIEW_PLUGIN_SUBDIR}"
  INSTALL_HEADERS OFF)
