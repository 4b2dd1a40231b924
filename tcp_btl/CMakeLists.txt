nearwire_find_optional(URING "io_uring for TCP" liburing>=2.3)
if(URING_FOUND)
    set(uring SOURCES uring.c USES PkgConfig::URING)
else()
    set(uring SOURCES no_uring.c)
endif()
nearwire_add_layer(tcp_btl ${uring}
    SOURCES address.c connect.c descriptors.c handshake.c link.c listen.c probe.c receive.c
            send.c stream.c tcp.c watch.c)
