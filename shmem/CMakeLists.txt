nearwire_add_layer(shmem
    SOURCES buffer.c capacity.c descriptor.c failure.c file.c memfd.c named.c order.c segment.c
        sysv.c)
