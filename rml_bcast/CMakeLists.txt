nearwire_add_layer(rml_bcast
    SOURCES bcast.c exchange.c fence.c modex.c rml.c share.c store.c vote.c
    USES PkgConfig::PMIX)
