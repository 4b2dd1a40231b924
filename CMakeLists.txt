cmake_minimum_required(VERSION 3.22)
project(nearwire VERSION 0.1.0 LANGUAGES C
        DESCRIPTION "Shared-memory messaging that makes MPI programs faster on a node")

option(NEARWIRE_TESTS "Build the test suites" ${PROJECT_IS_TOP_LEVEL})
option(NEARWIRE_OPENMPI "Build the Open MPI plug-ins if Open MPI is found" ON)
option(NEARWIRE_URING "Use liburing if it is found" ON)
set(NEARWIRE_OPENMPI_SOURCE "" CACHE PATH "A configured source tree, for Open MPI's internal headers")
option(NEARWIRE_WERROR "Treat warnings in the source as errors" OFF)
option(NEARWIRE_RELACY "Add the target test_relacy, which needs C++ and the Relacy headers" OFF)
set(NEARWIRE_SANITIZE "" CACHE STRING "Value for -fsanitize=, such as address,undefined")

include(GNUInstallDirs)
include(cmake/Compiler.cmake)
include(cmake/Layers.cmake)
include(cmake/Summary.cmake)

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(HWLOC REQUIRED IMPORTED_TARGET hwloc>=2)
pkg_check_modules(PMIX REQUIRED IMPORTED_TARGET pmix>=4)

# Bottom layer first: a folder includes only the folders named before it.
foreach(layer base fifo shmem rml_bcast sm_btl tcp_btl verbs_btl job p2p coll rma)
    add_subdirectory(${layer})
endforeach()
nearwire_add_libraries()

foreach(program openmpi bench cli examples)
    add_subdirectory(${program})
endforeach()
include(cmake/Install.cmake)

if(NEARWIRE_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()
nearwire_print_summary()
