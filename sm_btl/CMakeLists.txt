nearwire_add_layer(sm_btl SOURCES access.c chooser.c distance.c exports.c fill.c migrating.c receive.c send.c sm.c staging.c)
