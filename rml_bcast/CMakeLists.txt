# Only PMIx's headers are used here. dlopen finds the library by the run path, as a link would.
list(TRANSFORM PMIX_LIBRARY_DIRS PREPEND -Wl,-rpath, OUTPUT_VARIABLE pmix_run_path)
set(pmix_run_path ${pmix_run_path} PARENT_SCOPE)
nearwire_add_layer(rml_bcast USES ${CMAKE_DL_LIBS} ${pmix_run_path}
    SOURCES bcast.c hosted.c share.c team.c topology.c
            launcher/client.c launcher/exchange.c launcher/fence.c launcher/library.c
            launcher/modex.c launcher/socket.c launcher/store.c launcher/topology.c
            launcher/vote.c)
target_include_directories(nearwire_rml_bcast SYSTEM PRIVATE ${PMIX_INCLUDE_DIRS})
