# Not a CTest entry, because it needs a device: `scripts/test verbs` starts it through ./run.
add_executable(test_verbs devices.c fallback.c machine.c peers.c programs.c registration.c suite.c)
target_link_libraries(test_verbs PRIVATE harness fault_launch fault_native fault_traffic)
set_target_properties(test_verbs PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

if(VERBS_FOUND)
    target_sources(test_infiniband PRIVATE mock.c)
    target_include_directories(test_infiniband SYSTEM PRIVATE ${VERBS_INCLUDE_DIRS})
endif()
