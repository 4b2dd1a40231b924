nearwire_add_layer(base
    SOURCES backoff.c bytes.c copy.c crowd.c error.c fence.c file.c futex.c life.c location.c lock.c
            quota.c ranges.c reduce.c settings.c settings_text.c siphash.c spelling.c subnet.c
            thread.c topology.c version.c
    USES PkgConfig::HWLOC)
target_compile_definitions(nearwire_base PRIVATE NW_VERSION="${PROJECT_VERSION}")
set_source_files_properties(reduce.c PROPERTIES COMPILE_OPTIONS "-fopenmp-simd;-funroll-loops;-fno-lto")
