# Debian 13 renames ParaView's Python modules but not their entries in its CMake package, so find_package fails
# on files that we never link. This takes them off the list that CMake checks, and needs no change to the system.
function(dmd_skip_python_modules variable access targets)
  if(access STREQUAL "MODIFIED_ACCESS")
    list(FILTER targets EXCLUDE REGEX "Python$")
    set(${variable} "${targets}" PARENT_SCOPE)
  endif()
endfunction()
variable_watch(_cmake_import_check_targets dmd_skip_python_modules)
