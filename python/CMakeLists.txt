# lib/DynamicModes holds the Python package, with libdmd and the filters' XML inside it, and the Python plugin.
set(folder ${CMAKE_INSTALL_LIBDIR}/DynamicModes)
set(stage ${PROJECT_BINARY_DIR}/${folder})
set(DMD_PYTHON_DIR ${stage} PARENT_SCOPE)

function(dmd_stage source destination)
  add_custom_command(OUTPUT ${stage}/${destination}
    COMMAND ${CMAKE_COMMAND} -E copy ${source} ${stage}/${destination} DEPENDS ${source})
  set(staged ${staged} ${stage}/${destination} PARENT_SCOPE)
  get_filename_component(parent ${destination} DIRECTORY)
  install(FILES ${source} DESTINATION ${folder}/${parent} COMPONENT python)
endfunction()

file(GLOB_RECURSE modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.py)
foreach(module IN LISTS modules)
  dmd_stage(${CMAKE_CURRENT_SOURCE_DIR}/${module} ${module})
endforeach()
add_custom_target(dmd_python ALL DEPENDS ${staged})
