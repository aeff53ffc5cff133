add_executable(demo_graph draw_graph.cpp)
target_link_libraries(demo_graph PRIVATE weft)
