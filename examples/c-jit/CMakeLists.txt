# Builds against an installed jitagent: cmake -S . -B build -DCMAKE_PREFIX_PATH=PREFIX
cmake_minimum_required(VERSION 3.16)
project(expr_jit C)

find_package(jitagent REQUIRED)
add_executable(expr_jit expr_jit.c)
target_link_libraries(expr_jit PRIVATE jitagent::opagent)
