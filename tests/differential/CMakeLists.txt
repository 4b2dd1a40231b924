# The differential tester's player, in plain MPI, and a copy of it with planted faults.
add_library(player_code OBJECT buffer.c collectives.c communicators.c epochs.c exchanges.c
    messages.c plan.c player.c requests.c signals.c fixture.c window.c)
target_link_libraries(player_code PUBLIC cases PkgConfig::TEST_MPI)

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_executable(player)
add_executable(planted_player planted.c)
target_link_libraries(player PRIVATE player_code)
target_link_libraries(planted_player PRIVATE player_code)
