# What the plug-ins and the preload share. Like them, it uses only libnearwire's public API.
add_library(nearwire_mpi STATIC datatype.c datatype_builder.c)
nearwire_strict_warnings(nearwire_mpi)
