/* A random MPI program, which every rank works out alike from a seed.
 *
 * Time is counted in ticks, and step i begins at tick i. Every rank goes through the same ticks,
 * and through the same phases in each. No call waits for anything that a peer starts later in that
 * order, so no program deadlocks, whichever of its steps are left out. */
#ifndef NW_TESTS_DIFFERENTIAL_PLAN_H
#define NW_TESTS_DIFFERENTIAL_PLAN_H

#include "tests/support/pattern.h"

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))

enum {
    MAX_RANKS = 5,
    MAX_THREADS = 3,
    MAX_STEPS = 40,
    MAX_BURST = 24,
    MAX_SIZE = 400 << 10,
    MAX_DELAY_US = 400,
    ROOT = -1, /* as a step's `comm`: the one that its thread starts with */
};

/* A step's own number is a tag too. */
enum {
    COMMON_TAG = MAX_STEPS,
    LEFTOVER_TAG,
    TOKEN_TAG,
};

/* The requests that are due are completed between DUE and END. */
typedef enum phase {
    BEGIN,
    MIDDLE,
    DUE,
    END,
    PHASE_COUNT,
} phase_t;

typedef struct step step_t;

/* What a kind of step does. Ranks outside the step's communicator skip it. */
typedef struct kind {
    /* Called once the ticks and the communicator are chosen. It may bring ticks forward. */
    void (*choose)(step_t *step, uint64_t *dice);
    void (*describe)(const step_t *step);
    void (*play[PHASE_COUNT])(step_t *step);
    /* Optional, once all steps are known: takes back what would leave the outcome to chance. */
    void (*settle)(step_t *step);
} kind_t;

extern const kind_t message_kind, exchange_kind, collective_kind, communicator_kind, window_kind,
    signal_kind;

/* Each `int` below that picks among calls indexes a table in the file of its kind. */
typedef struct message {
    int send_call, receive_call;
    int burst; /* how many messages */
    phase_t send_phase, receive_phase;
    bool any_source, any_tag, common_tag;
    bool truncated, restarted;
} message_t;

typedef struct collective {
    int call, reduction;
    bool nonblocking, in_place;
} collective_t;

typedef struct communicator {
    int call;
    unsigned members;
    int leftovers; /* messages that are never received */
} communicator_t;

typedef struct window {
    int flavor;
    int epochs[2];
    int poll; /* of a signal */
} window_t;

struct step {
    const kind_t *kind;
    int number, thread;
    bool kept;
    int ticks[PHASE_COUNT];
    int comm;         /* the step that makes it, or ROOT */
    bool on_world;    /* with ROOT: the first thread's, which is MPI_COMM_WORLD */
    unsigned members; /* of the communicator, as bits; it has more if its step is left out */
    int from, to;     /* two of those members */
    int size;         /* in bytes */
    int shapes[2];    /* of the data's source and destination */
    int late_rank, delay_us;
    uint64_t dice; /* for what is drawn during play */
    union {
        message_t message;
        collective_t collective;
        communicator_t communicator;
        window_t window;
        int exchange;
    };
};

typedef struct plan {
    uint64_t seed;
    int ranks, threads;
    bool thread_multiple;
    bool is_strict; /* leaves out what Open MPI allows and the standard does not promise */
    int step_count, tick_count;
    step_t steps[MAX_STEPS];
} plan_t;

/* The one that was made last. */
extern plan_t plan;

/* Bit i of `kept` keeps step i. Seeds that are equal modulo 8 agree on ranks and thread level. */
void make_plan(uint64_t seed, uint64_t kept, bool is_strict);
void describe_plan(void);

int draw(uint64_t *dice, int limit);
bool one_in(uint64_t *dice, int chances);

/* Dice that depend only on the arguments, so all ranks get the same. */
uint64_t dice_for(uint64_t dice, int purpose);

/* Mostly at or next to a size where an MPI changes its protocol. */
int draw_size(uint64_t *dice);

#endif
