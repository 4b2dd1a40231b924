/* What the tests of the verbs transport share. Cases tagged "guest" need the devices and the
 * machine that tests/verbs/guest makes; the others run on any RDMA device. */
#ifndef NW_TESTS_VERBS_SUITE_H
#define NW_TESTS_VERBS_SUITE_H

#include "base/compiler.h"
#include "tests/fault/carrier.h"
#include "tests/fault/traffic.h"
#include "tests/support/stats.h"

#include <nearwire/nearwire.h>

#define OVER_VERBS "NEARWIRE_BTL=verbs NEARWIRE_STATS=1"
#define WITH_STANDBY "NEARWIRE_BTL=verbs,tcp NEARWIRE_STATS=1"
#define IMPATIENT "NEARWIRE_LINK_TIMEOUT=3"
#define EACH_ON_A_LOSSY_END "sh -c 'NEARWIRE_VERBS_DEVICES=lossy$PMIX_RANK exec \"$0\" \"$@\"'"
#define COUNT_PACKETS(device) \
    "cd /sys/class/infiniband/" device "/ports/1/hw_counters && echo 0 >lifespan && cat sent_pkts"

enum {
    RC,
    UD,
    MODES
};

/* The settings for a job over verbs in each mode. */
extern const char *const in_mode[MODES];

/* The job succeeded silently, and verbs alone carried its bytes, in that mode. */
void expect_over_verbs(outcome_t job, int ranks, int mode);

/* In a rank body: after this, frames between ranks 0 and 1 take their connection, if any. */
void join_and_connect(void);

TCase *new_case(Suite *suite, const char *name, const char *tags);

void add_device_tests(Suite *suite);
void add_fallback_tests(Suite *suite);
void add_machine_tests(Suite *suite);
void add_peer_tests(Suite *suite);
void add_program_tests(Suite *suite);
void add_registration_tests(Suite *suite);

#endif
