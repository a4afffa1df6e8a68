# find_package fails on a missing file, even one that we never link. Debian 13 renames ParaView's Python modules
# but not their entries in its CMake package, and conda-forge ships VTK's FFmpeg module apart. This takes them off
# the list that CMake checks, and needs no change to the system.
function(dmd_skip_unused_targets variable access targets)
  if(access STREQUAL "MODIFIED_ACCESS")
    list(FILTER targets EXCLUDE REGEX "Python$|IOFFMPEG$")
    set(${variable} "${targets}" PARENT_SCOPE)
  endif()
endfunction()
variable_watch(_cmake_import_check_targets dmd_skip_unused_targets)
