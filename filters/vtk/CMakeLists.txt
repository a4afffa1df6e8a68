# Classes named vtk* are wrapped for ParaView's server manager; every other file is private.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cxx)
file(GLOB headers CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} vtk*.h)

# Each filter of the core gets a class, so that ParaView can make it.
set(makers "#include <vtkObjectFactory.h>\n")
foreach(filter DynamicModeDecomposition BayesianDMD KernelDMD ProperOrthogonalDecomposition SpectralPOD
    WindowedDMD DMDReconstruction)
  configure_file(vtkDMDFilter.h.in vtk${filter}.h @ONLY)
  list(APPEND headers ${CMAKE_CURRENT_BINARY_DIR}/vtk${filter}.h)
  string(APPEND makers "#include \"vtk${filter}.h\"\nvtkStandardNewMacro(vtk${filter})\n")
endforeach()
file(CONFIGURE OUTPUT DMDFilters.cxx CONTENT "${makers}")
list(APPEND sources ${CMAKE_CURRENT_BINARY_DIR}/DMDFilters.cxx)

vtk_module_add_module(DynamicModes::Filters FORCE_STATIC SOURCES ${sources} HEADERS ${headers})
vtk_module_link(DynamicModes::Filters PUBLIC dmd_embedded PRIVATE dmd_system_libraries)

# Little is needed of Catalyst. Linking its targets would demand the development packages of all of ParaView,
# so their libraries are linked alone, unless ParaView was built as kits and has none.
if(TARGET ParaView::PythonCatalyst AND TARGET ParaView::InSitu)
  foreach(target ParaView::PythonCatalyst ParaView::InSitu)
    get_target_property(type ${target} TYPE)
    if(type STREQUAL "SHARED_LIBRARY")
      vtk_module_link(DynamicModes::Filters PRIVATE $<TARGET_FILE:${target}>)
      vtk_module_include(DynamicModes::Filters SYSTEM PRIVATE
        $<TARGET_PROPERTY:${target},INTERFACE_INCLUDE_DIRECTORIES>)
    else()
      vtk_module_link(DynamicModes::Filters PRIVATE ${target})
    endif()
  endforeach()
  vtk_module_definitions(DynamicModes::Filters PRIVATE DMD_HAVE_CATALYST)
endif()
