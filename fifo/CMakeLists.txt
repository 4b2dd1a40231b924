nearwire_add_layer(fifo SOURCES mpsc.c spsc.c)
