pkg_check_modules(URING IMPORTED_TARGET GLOBAL liburing>=2.3)
if(URING_FOUND)
    set(uring SOURCES uring.c USES PkgConfig::URING)
else()
    set(uring SOURCES no_uring.c)
endif()
nearwire_add_layer(tcp_btl ${uring}
    SOURCES card.c connect.c greeting.c link.c listen.c receive.c send.c stream.c tcp.c watch.c)
