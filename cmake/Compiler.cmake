# Language level, optimisation and warnings for everything in the tree.

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_definitions(_GNU_SOURCE)
add_compile_options(-g -fno-plt -fno-semantic-interposition)
# Otherwise a change anywhere moves the times of short calls by up to a seventh.
add_compile_options(-falign-functions=64)
# A vector load of fields that were stored one by one has to wait for every earlier store.
add_compile_options(-fno-tree-slp-vectorize)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
    add_compile_options(-mprfchw) # prefetching for a write; processors without it do nothing
    # GCC would clear a struct with `rep stos`, which takes 10 ns to start.
    add_compile_options($<$<C_COMPILER_ID:GNU>:-mstringop-strategy=libcall>)
endif()
# Unoptimised, GCC warns of the copy kernels' branches for sizes that the caller never passes.
if(CMAKE_C_COMPILER_ID STREQUAL GNU AND NOT CMAKE_BUILD_TYPE MATCHES Rel)
    add_compile_options(-Wno-stringop-overread -Wno-stringop-overflow)
    add_link_options(-Wno-stringop-overread -Wno-stringop-overflow)
endif()
include_directories(${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)

if(NEARWIRE_SANITIZE)
    add_compile_options(-fsanitize=${NEARWIRE_SANITIZE} -fno-sanitize-recover=all
                        -fno-omit-frame-pointer)
    add_link_options(-fsanitize=${NEARWIRE_SANITIZE})
endif()
# ThreadSanitizer ignores fences. Ours decide only who wakes whom, and never publish data.
if(NEARWIRE_SANITIZE MATCHES thread)
    add_compile_options($<$<C_COMPILER_ID:GNU>:-Wno-tsan>)
endif()

# For the product's source. Tests get the compiler's usual warnings only.
function(nearwire_strict_warnings target)
    target_compile_options(${target} PRIVATE
        -Wall -Wextra -Wpedantic -Wconversion -Wshadow -Wcast-qual -Wformat=2 -Wundef -Wvla
        -Wstrict-prototypes -Wmissing-prototypes -Wwrite-strings
        $<$<BOOL:${NEARWIRE_WERROR}>:-Werror>)
endfunction()
