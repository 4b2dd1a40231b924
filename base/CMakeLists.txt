nearwire_add_layer(base
    SOURCES backoff.c copy.c error.c fence.c futex.c life.c lock.c ranges.c reduce.c thread.c
            version.c settings.c settings_text.c topology.c
    USES PkgConfig::HWLOC)
target_compile_definitions(nearwire_base PRIVATE NW_VERSION="${PROJECT_VERSION}")
set_source_files_properties(reduce.c PROPERTIES COMPILE_OPTIONS -fopenmp-simd)
