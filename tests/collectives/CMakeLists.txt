# The cases of the collectives, on the conformance suite's fixture, as a program of their own.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(collectives ${sources} ../conformance/main.c ../conformance/fixture.c)
target_link_libraries(collectives PRIVATE traffic nearwire::nearwire)
set_target_properties(collectives PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
