nearwire_add_layer(job
    SOURCES card.c caretaker.c connect.c fates.c host.c job.c networks.c progress.c ps_page.c route.c
            stats.c waiters.c)
