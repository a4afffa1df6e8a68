file(GLOB xml_files CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/xml/*.xml")
file(GLOB python_files CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" dynamicmodes/*.py)

# Not UI_RESOURCES, which would load all of ParaView's GUI libraries into pvpython and Catalyst.
if(PARAVIEW_USE_QT)
  find_package(QT NAMES Qt5 Qt6 REQUIRED COMPONENTS Core)
  find_package(Qt${QT_VERSION_MAJOR} REQUIRED COMPONENTS Core)
  qt_add_resources(icons ../icons/icons.qrc)

  find_package(Python3 REQUIRED COMPONENTS Interpreter)
  set(help ${CMAKE_CURRENT_BINARY_DIR}/help)
  set(write_pages ${PROJECT_SOURCE_DIR}/plugin/help/write_pages.py)
  add_custom_command(OUTPUT ${help}/index.html
    COMMAND Python3::Interpreter ${write_pages} ${help} ${xml_files}
    DEPENDS ${write_pages} ${xml_files})
  set(sections "")
  foreach(name "Dynamic Mode Decomposition" "Bayesian DMD" "Kernel DMD" "DMD Reconstruction")
    string(REPLACE " " "" page ${name})
    string(APPEND sections "<section title=\"${name}\" ref=\"filters.${page}.html\"/>")
  endforeach()
  set(help_options DOCUMENTATION_DIR ${help} DOCUMENTATION_DEPENDENCIES ${help}/index.html
    DOCUMENTATION_TOC "<toc><section title=\"Dynamic Modes\" ref=\"index.html\">${sections}</section></toc>")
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
  ${help_options})
if(PARAVIEW_USE_QT)
  target_link_libraries(DynamicModes PRIVATE Qt::Core)
endif()
