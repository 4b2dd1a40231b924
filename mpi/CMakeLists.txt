# What the plug-ins and the preload share. Like them, it uses only libnearwire's public API.
add_library(nearwire_mpi STATIC datatype.c datatype_builder.c)
nearwire_strict_warnings(nearwire_mpi)
if(CMAKE_C_COMPILER_ID STREQUAL GNU AND NOT NEARWIRE_SANITIZE)
    target_compile_options(nearwire_mpi PRIVATE -flto=auto -ffat-lto-objects)
endif()
