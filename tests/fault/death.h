/* What ranks do around the death of one of them, on the C API. */
#ifndef NW_TESTS_FAULT_DEATH_H
#define NW_TESTS_FAULT_DEATH_H

#include "tests/fault/carrier.h"
#include "tests/fault/traffic.h"
#include "tests/support/harness.h"

#include <nearwire/nearwire.h>

enum {
    VICTIM = 1
};

/* Notes the time in the shared state. The second is also a signal handler. */
void announce_death(void);
_Noreturn void die_now(int unused);

/* The failure names the victim, and came within a second of its death. */
void require_death_reported(nw_result_t result);

/* Messages of every size, round the ring of all ranks but the victim. */
void talk_among_survivors(void);

/* How their bodies end: they talk once more, and leave. */
void survive(void);

/* Runs a rank body with --keep-going. Every rank but the victim must survive. */
void expect_survivors(const char *settings, int ranks, const char *body, int number);

/* In that body: the number. */
int body_number(void);

#endif
