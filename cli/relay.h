/* Copies the output of many processes to stdout and stderr, so that their lines never mix. */
#ifndef NW_CLI_RELAY_H
#define NW_CLI_RELAY_H

#include <nearwire/result.h>

#include <stddef.h>

typedef struct relay relay_t;

/* The write ends of the pipes that serve one process as stdout and stderr. */
typedef struct outlet {
    int out;
    int err;
} outlet_t;

/* Makes an outlet for each of `writers` processes. Writer 0 reports on the others: its lines
 * follow whatever they wrote before. */
nw_result_t relay_create(size_t writers, relay_t **relay);
void relay_destroy(relay_t *relay);

outlet_t relay_outlet(const relay_t *relay, size_t writer);

/* After a fork, the process that relays closes the outlets, and the other one the read ends. */
void relay_close_outlets(relay_t *relay);
void relay_close_inlets(relay_t *relay);

/* Copies until writer 0 has ended, then whatever the pipes still hold. */
nw_result_t relay_run(relay_t *relay);

#endif
