# Classes named vtk* are wrapped for ParaView's server manager; every other file is private.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cxx)
file(GLOB headers CONFIGURE_DEPENDS vtk*.h)

vtk_module_add_module(DynamicModes::Filters FORCE_STATIC SOURCES ${sources} HEADERS ${headers})
vtk_module_link(DynamicModes::Filters PUBLIC dmd)
