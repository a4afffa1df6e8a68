find_package(ParaView REQUIRED COMPONENTS VTKExtensionsCore)
find_package(Python3 REQUIRED COMPONENTS Development)
find_package(MPI REQUIRED COMPONENTS C)

add_executable(wake_solver main.c lattice.c adaptor.cxx)
target_compile_options(wake_solver PRIVATE -fopenmp-simd)
target_link_libraries(wake_solver PRIVATE VTK::CommonDataModel MPI::MPI_C m)

# Linked as files: as targets they demand the headers of a dozen libraries that an adaptor never calls.
foreach(module ParaView::Catalyst ParaView::PythonCatalyst)
  get_target_property(headers ${module} INTERFACE_INCLUDE_DIRECTORIES)
  target_include_directories(wake_solver SYSTEM PRIVATE ${headers})
  target_link_libraries(wake_solver PRIVATE $<TARGET_FILE:${module}>)
endforeach()
# ParaView leaves Python to the program. It comes last, or the linker drops it as unused.
target_link_libraries(wake_solver PRIVATE Python3::Python)
