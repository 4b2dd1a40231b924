# The shared library exports only the public API, so no case can depend on one transport.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(conformance ${sources})
target_link_libraries(conformance PRIVATE traffic nearwire::nearwire)
set_target_properties(conformance PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
