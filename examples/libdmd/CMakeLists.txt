cmake_minimum_required(VERSION 3.22)
project(TwoWaves LANGUAGES C)

find_package(dmd REQUIRED)
add_executable(two_waves two_waves.c)
target_link_libraries(two_waves PRIVATE dmd::dmd m)
