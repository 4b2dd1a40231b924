nearwire_add_layer(rml_bcast
    SOURCES bcast.c cards.c exchange.c fence.c rml.c share.c store.c vote.c
    USES PkgConfig::PMIX)
