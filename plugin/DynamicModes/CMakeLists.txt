file(GLOB xml_files CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/xml/*.xml")
file(GLOB python_files CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" dynamicmodes/*.py)

# Not UI_RESOURCES, which would load all of ParaView's GUI libraries into pvpython and Catalyst.
if(PARAVIEW_USE_QT)
  find_package(QT NAMES Qt5 Qt6 REQUIRED COMPONENTS Core)
  find_package(Qt${QT_VERSION_MAJOR} REQUIRED COMPONENTS Core)
  qt_add_resources(icons ../icons/icons.qrc)
endif()

paraview_add_plugin(DynamicModes
  VERSION "${PROJECT_VERSION}"
  REQUIRED_ON_CLIENT
  REQUIRED_ON_SERVER
  MODULES DynamicModes::Filters DynamicModes::Views
  MODULE_FILES "${PROJECT_SOURCE_DIR}/filters/vtk/vtk.module" "${PROJECT_SOURCE_DIR}/plugin/views/vtk.module"
  SERVER_MANAGER_XML ${xml_files}
  PYTHON_MODULES ${python_files}
  SOURCES ${icons}
  XML_DOCUMENTATION ${PARAVIEW_USE_QT})
if(PARAVIEW_USE_QT)
  target_link_libraries(DynamicModes PRIVATE Qt::Core)
endif()
