# More cases for the conformance suite's fixture, as a program of their own.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(one_sided ${sources} ../conformance/main.c ../conformance/fixture.c)
target_link_libraries(one_sided PRIVATE traffic nearwire::nearwire m)
set_target_properties(one_sided PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
