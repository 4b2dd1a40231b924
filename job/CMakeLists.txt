nearwire_add_layer(job SOURCES caretaker.c connect.c job.c networks.c route.c progress.c status.c waiters.c)
