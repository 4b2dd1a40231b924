nearwire_add_layer(base
    SOURCES error.c version.c
            settings.c settings_text.c topology.c
    USES PkgConfig::HWLOC)
target_compile_definitions(nearwire_base PRIVATE NW_VERSION="${PROJECT_VERSION}")
