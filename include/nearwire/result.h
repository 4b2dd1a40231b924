/* How every nearwire call reports failure. */
#ifndef NEARWIRE_RESULT_H
#define NEARWIRE_RESULT_H

#ifdef __cplusplus
#define NW_API extern "C" __attribute__((visibility("default")))
#else
#define NW_API __attribute__((visibility("default")))
#endif

typedef enum nw_result {
    NW_OK = 0,
    NW_ERR_ARGUMENT,    /* the caller passed something invalid; nothing was done */
    NW_ERR_STATE,       /* the call is out of order, such as a send before nw_init */
    NW_ERR_SETTING,     /* a NEARWIRE_ variable has a bad value, or ranks disagree on one */
    NW_ERR_NO_MEMORY,   /* private or shared memory ran out */
    NW_ERR_SYSTEM,      /* the operating system refused */
    NW_ERR_LAUNCHER,    /* the PMIx server, or the host of a start, has failed */
    NW_ERR_FORMAT,      /* a descriptor or a shared layout is corrupt or of another version */
    NW_ERR_UNREACHABLE, /* no transport reaches that rank */
    NW_ERR_TRUNCATED,   /* the message was longer than the receive buffer */
    NW_ERR_CANCELLED,   /* nw_cancel withdrew the request */
    NW_ERR_PEER_GONE,   /* the operation needs a rank that has died or finalized */
    NW_ERR_RANGE,       /* an access falls outside a window */
} nw_result_t;

/* A fixed phrase for a result. */
NW_API const char *nw_result_name(nw_result_t result);

/* The cause of this thread's latest failure, with the remedy where there is one. It may span
 * several lines, ends without a newline and stays valid until this thread's next failure. */
NW_API const char *nw_last_error(void);

/* The library's version, as "major.minor.patch". */
NW_API const char *nw_version(void);

#endif
