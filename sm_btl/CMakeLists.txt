nearwire_add_layer(sm_btl SOURCES access.c distance.c exports.c receive.c send.c sm.c staging.c)
