nearwire_add_layer(job SOURCES caretaker.c job.c progress.c status.c waiters.c)
