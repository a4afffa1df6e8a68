file(GLOB xml_files CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/xml/*.xml")

# Not UI_RESOURCES, which would load all of ParaView's GUI libraries into pvpython and Catalyst.
if(PARAVIEW_USE_QT)
  find_package(QT NAMES Qt${PARAVIEW_QT_MAJOR_VERSION} Qt5 REQUIRED COMPONENTS Core)
  find_package(Qt${QT_VERSION_MAJOR} REQUIRED COMPONENTS Core)
  qt_add_resources(icons ../icons/icons.qrc)

  find_package(Python3 REQUIRED COMPONENTS Interpreter)
  set(help ${CMAKE_CURRENT_BINARY_DIR}/help)
  set(write_pages ${PROJECT_SOURCE_DIR}/plugin/help/write_pages.py)
  add_custom_command(OUTPUT ${help}/index.html
    COMMAND Python3::Interpreter ${write_pages} ${help} ${xml_files}
    DEPENDS ${write_pages} ${xml_files})
  set(sections "")
  foreach(name "Dynamic Mode Decomposition" "Bayesian DMD" "Kernel DMD" "Proper Orthogonal Decomposition"
      "Spectral POD" "Windowed DMD" "DMD Reconstruction")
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
  SOURCES ${icons}
  ${help_options})
if(PARAVIEW_USE_QT)
  target_link_libraries(DynamicModes PRIVATE Qt::Core)
endif()
if(PARAVIEW_USE_PYTHON)
  file(RELATIVE_PATH python_dir
    ${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_LIBDIR}/${PARAVIEW_PLUGIN_SUBDIR}/DynamicModes ${DMD_PYTHON_DIR})
  target_sources(DynamicModes PRIVATE PythonPath.cxx)
  target_compile_definitions(DynamicModes PRIVATE DMD_PYTHON_DIR="${python_dir}")
  target_link_libraries(DynamicModes PRIVATE VTK::PythonInterpreter VTK::vtksys ${CMAKE_DL_LIBS})
  add_dependencies(DynamicModes dmd_python)
endif()
