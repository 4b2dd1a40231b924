# Each layer is an object library that alone sees its outside library; libnearwire joins them.

# nearwire_add_layer(NAME SOURCES file... [USES target...])
function(nearwire_add_layer name)
    cmake_parse_arguments(LAYER "" "" "SOURCES;USES" ${ARGN})
    add_library(nearwire_${name} OBJECT ${LAYER_SOURCES})
    target_link_libraries(nearwire_${name} PRIVATE ${LAYER_USES})
    nearwire_strict_warnings(nearwire_${name})
    # A message crosses four layers, so the shared library is optimised as a whole. The objects
    # also hold plain code, which is what programs that link the static library use.
    if(CMAKE_C_COMPILER_ID STREQUAL GNU AND NOT NEARWIRE_SANITIZE)
        target_compile_options(nearwire_${name} PRIVATE -flto=auto -ffat-lto-objects)
    endif()
    set_property(GLOBAL APPEND PROPERTY NEARWIRE_OBJECTS $<TARGET_OBJECTS:nearwire_${name}>)
    set_property(GLOBAL APPEND PROPERTY NEARWIRE_USES ${LAYER_USES})
endfunction()

# `nearwire` exports the public API. `nearwire_static` also gives the command and the tests the
# internal functions.
function(nearwire_add_libraries)
    get_property(objects GLOBAL PROPERTY NEARWIRE_OBJECTS)
    get_property(uses GLOBAL PROPERTY NEARWIRE_USES)
    add_library(nearwire SHARED ${objects})
    add_library(nearwire_static STATIC ${objects})
    add_library(nearwire::nearwire ALIAS nearwire)
    set_target_properties(nearwire PROPERTIES
        VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
    set_target_properties(nearwire nearwire_static PROPERTIES OUTPUT_NAME ${NEARWIRE_NAME})
    target_link_options(nearwire PRIVATE LINKER:-Bsymbolic-functions)
    target_link_options(nearwire_static INTERFACE -fno-lto)
    foreach(library nearwire nearwire_static)
        target_link_libraries(${library} PRIVATE ${uses} Threads::Threads)
        target_include_directories(${library} INTERFACE
            $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
            $<INSTALL_INTERFACE:${NEARWIRE_INCLUDE_DIR}>)
    endforeach()
endfunction()
