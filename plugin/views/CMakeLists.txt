# Classes named vtk* are wrapped for ParaView's server manager; every other file is private.
file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cxx)
file(GLOB headers CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} vtk*.h)
vtk_module_add_module(DynamicModes::Views FORCE_STATIC SOURCES ${sources} HEADERS ${headers})
