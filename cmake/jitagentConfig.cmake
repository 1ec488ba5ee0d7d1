# find_package(jitagent) gives the targets jitagent::opagent and jitagent::opagent_static.

include(${CMAKE_CURRENT_LIST_DIR}/jitagentTargets.cmake)
