nearwire_add_layer(job
    SOURCES address.c alloc.c connect.c engine.c host.c job.c liveness.c mpi_call.c networks.c
            progress.c progress_thread.c ps_page.c route.c stats.c waiters.c
    USES ${CMAKE_DL_LIBS})
