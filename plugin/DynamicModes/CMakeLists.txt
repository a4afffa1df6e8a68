file(GLOB xml_files CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/xml/*.xml")

paraview_add_plugin(DynamicModes
  VERSION "${PROJECT_VERSION}"
  REQUIRED_ON_CLIENT
  REQUIRED_ON_SERVER
  MODULES DynamicModes::Filters
  MODULE_FILES "${PROJECT_SOURCE_DIR}/filters/vtk/vtk.module"
  SERVER_MANAGER_XML ${xml_files}
  XML_DOCUMENTATION OFF)
