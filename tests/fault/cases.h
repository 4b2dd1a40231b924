/* A case is what each rank of a job does between joining and leaving. `number` comes from the
 * command line: PROGRAM CASE [NUMBER]. */
#ifndef NW_TESTS_FAULT_CASES_H
#define NW_TESTS_FAULT_CASES_H

#include "tests/fault/carrier.h"
#include "tests/fault/traffic.h"

/* load.c */
void send_huge_message(uint64_t size);
void flood(uint64_t size);
void overflow(uint64_t size);
void resume_flood(uint64_t size);
void trickle_beside_flood(uint64_t size);
void flood_beside_waiting(uint64_t size);
void flood_beside_computing(uint64_t size);
void fill_every_queue(uint64_t size);
void exchange_all_to_all(uint64_t size);
void pass_through_crowd(uint64_t rounds);

/* process.c */
void hide_memory(uint64_t rounds_before);
void stop_one_rank(uint64_t stops);
void kill_one_rank(uint64_t rounds_before);
void send_and_leave(uint64_t messages);
void deadlock(uint64_t unused);
void fork_in_mid_traffic(uint64_t forks);
void receive_into_protected_pages(uint64_t size);
void start_timer(void);
void exchange_under_timer(uint64_t rounds);

#endif
