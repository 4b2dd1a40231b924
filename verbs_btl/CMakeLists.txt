# Only the headers are used here: the library is loaded when a job needs it.
nearwire_find_optional(VERBS "InfiniBand and RoCE" libibverbs>=1.14)
if(VERBS_FOUND)
    nearwire_add_layer(verbs_btl USES ${CMAKE_DL_LIBS}
        SOURCES address.c connection.c copy.c datagram.c fallback.c leave.c library.c mappings.c
                peer.c pins.c pool.c port.c rail.c receive.c send.c verbs.c watch.c)
    target_include_directories(nearwire_verbs_btl SYSTEM PRIVATE ${VERBS_INCLUDE_DIRS})
else()
    nearwire_add_layer(verbs_btl SOURCES no_verbs.c)
endif()
