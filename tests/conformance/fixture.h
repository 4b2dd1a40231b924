/* What the cases of the conformance suite share. They check the promises of the public headers,
 * assume no transport, and hold under any settings unless they say otherwise. */
#ifndef NW_TESTS_CONFORMANCE_FIXTURE_H
#define NW_TESTS_CONFORMANCE_FIXTURE_H

#include "tests/support/cases.h"
#include "tests/support/shaped.h"

#include <nearwire/nearwire.h>

#include <stdlib.h>
#include <string.h>

#define OK(call) CHECK_EQ(call, NW_OK)
#define FAILS(call, result, cause) (CHECK_EQ(call, result), CHECK(strstr(nw_last_error(), cause)))
#define CHECK_STATUS(status, result_, source_, tag_, size_)                  \
    (CHECK_EQ((status).result, result_), CHECK_EQ((status).source, source_), \
     CHECK_EQ((status).tag, tag_), CHECK_EQ((status).size, size_))

enum {
    TAG = 5,
    OTHER_TAG = 6,
    /* The largest send that is promised not to wait for its receive. */
    SMALL = 4 << 10,
    /* Past the default eager limit. */
    LARGE = 100003,
};

/* The case's own communicator, which must be left with no message waiting. Its first rank is the
 * sender and its last the receiver: a rank that is alone is both, and its own peer. */
extern nw_comm_t *comm;
extern int me;
extern int peer;
extern bool is_sender;
extern bool is_receiver;

/* The world rank of a member. */
int member(int rank);

/* A context that is the same on all ranks and that no other case uses. `index` is below 1000. */
uint32_t spare_context(unsigned index);

/* The case's ranks again, under a spare context. */
nw_comm_t *duplicate_comm(unsigned index);

void meet(void);
bool is_waiting(nw_comm_t *on, int source, int tag);
bool is_pending(nw_request_t **request);

/* A message whose bytes follow from its tag and size, and its buffer. */
typedef struct transfer {
    shaped_t *buffer;
    nw_request_t *request;
    nw_status_t status;
    uint64_t seed;
} transfer_t;

transfer_t post_send(nw_comm_t *on, int dest, int tag, size_t size, unsigned flags);
transfer_t post_receive(nw_comm_t *on, int source, int tag, size_t capacity);

/* These wait unless the request has ended already, check the outcome and free the buffer. */
void finish_send(transfer_t *send);
void finish_receive(transfer_t *receive, int source, int tag, size_t size);
void finish_cancelled(transfer_t *receive);

/* The same messages, by nw_send and nw_recv. */
void send_now(nw_comm_t *on, int dest, int tag, size_t size);
void receive_now(nw_comm_t *on, int source, int tag, size_t size);

/* From nothing to LARGE: one size for each way in which a message is likely to travel. */
#define KIND_COUNT 6
extern const size_t kinds[KIND_COUNT];

#endif
