add_library(calibration_fit MODULE fit.c)
set_target_properties(calibration_fit PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_link_libraries(calibration_fit PRIVATE dmd_embedded)
