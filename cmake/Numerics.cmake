# The libraries under the core, in two forms:
#   dmd_system_libraries   OpenBLAS as the system shares it, which is quick to link. For the tests.
#   DMD_OWN_BLAS           its static archives, which everything that we ship hides inside itself. Then no BLAS in
#                          the host can take our calls, and the thread count that we set is ours alone.
include(CheckCSourceCompiles)
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
find_package(PkgConfig QUIET)
if(PKG_CONFIG_FOUND AND NOT CMAKE_CROSSCOMPILING)
  pkg_check_modules(HINT_OPENBLAS QUIET openblas)
  pkg_check_modules(HINT_LAPACKE QUIET lapacke)
endif()

set(hints HINTS ${HINT_OPENBLAS_LIBDIR} ${HINT_LAPACKE_LIBDIR} PATH_SUFFIXES openblas-pthread)
find_path(DMD_OPENBLAS_INCLUDE_DIR openblas_config.h HINTS ${HINT_OPENBLAS_INCLUDEDIR}
  PATH_SUFFIXES openblas-pthread openblas REQUIRED)
find_path(DMD_LAPACKE_INCLUDE_DIR lapacke.h HINTS ${DMD_OPENBLAS_INCLUDE_DIR} ${HINT_LAPACKE_INCLUDEDIR} REQUIRED)
find_path(DMD_EIGEN_INCLUDE_DIR unsupported/Eigen/FFT PATH_SUFFIXES eigen3 REQUIRED)
find_library(DMD_OPENBLAS_LIBRARY NAMES openblasp openblas ${hints} REQUIRED)
set(shared_blas ${DMD_OPENBLAS_LIBRARY})

if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux")
  # Elsewhere a call is bound to one library by that library's name.
  set(DMD_OWN_BLAS ${shared_blas})
else()
  find_library(DMD_OPENBLAS_ARCHIVE NAMES libopenblasp.a libopenblas.a ${hints} REQUIRED)
  find_library(DMD_FORTRAN_LIBRARY NAMES libgfortran.so.5 gfortran REQUIRED)
  set(DMD_OWN_BLAS ${DMD_OPENBLAS_ARCHIVE})
  set(CMAKE_REQUIRED_LIBRARIES ${DMD_OPENBLAS_ARCHIVE} ${DMD_FORTRAN_LIBRARY} Threads::Threads m)

  # An OpenMP build shares the host's threads, and a serial one may not be called from several of ours.
  check_c_source_compiles("int blas_thread_init(void); int main(void) { return blas_thread_init(); }"
    DMD_OPENBLAS_HAS_PTHREADS)
  if(NOT DMD_OPENBLAS_HAS_PTHREADS)
    unset(DMD_OPENBLAS_HAS_PTHREADS CACHE)
    message(FATAL_ERROR "${DMD_OPENBLAS_ARCHIVE} is not the pthreads build of OpenBLAS. "
      "Install that one, and name its static library with -DDMD_OPENBLAS_ARCHIVE=FILE.")
  endif()

  check_c_source_compiles("int LAPACKE_get_nancheck(void); int main(void) { return LAPACKE_get_nancheck(); }"
    DMD_OPENBLAS_HAS_LAPACKE)
  if(NOT DMD_OPENBLAS_HAS_LAPACKE)
    find_library(DMD_LAPACKE_LIBRARY lapacke ${hints} REQUIRED)
    find_library(DMD_LAPACKE_ARCHIVE liblapacke.a ${hints} REQUIRED)
    list(PREPEND shared_blas ${DMD_LAPACKE_LIBRARY})
    list(PREPEND DMD_OWN_BLAS ${DMD_LAPACKE_ARCHIVE})
  endif()
  unset(CMAKE_REQUIRED_LIBRARIES)
endif()

set(DMD_OTHER_LIBRARIES ${DMD_FORTRAN_LIBRARY} ZLIB::ZLIB Threads::Threads m)

add_library(dmd_system_libraries INTERFACE)
target_include_directories(dmd_system_libraries SYSTEM INTERFACE
  ${DMD_OPENBLAS_INCLUDE_DIR} ${DMD_LAPACKE_INCLUDE_DIR})
target_link_libraries(dmd_system_libraries INTERFACE ${shared_blas} ${DMD_OTHER_LIBRARIES})
