/* What `nearwire try`, its profiler and the two front ends know of each other. */
#ifndef NW_MPI_TRIAL_H
#define NW_MPI_TRIAL_H

#include <nearwire/result.h>

#include <stdbool.h>
#include <stdint.h>

/* Set in a run without nearwire. It wins over whatever turns nearwire on, such as a site's line on
 * another node or a `nearwire exec` in a script. */
#define NW_TRY_WITHOUT "NW_TRY_WITHOUT"

/* Set in a profiled run, to the folder in which each rank leaves a file:
 *
 *     NW_PROFILE_HEADER JOB-SIZE
 *     CALL COUNT NANOSECONDS SIZED-COUNT BYTES SERVERS      for each call that it made
 *     end
 */
#define NW_TRY_PROFILE "NW_TRY_PROFILE"
#define NW_PROFILE_HEADER "nearwire-profile-1"

/* The bits of SERVERS. A call that only sets things up has neither. */
enum {
    NW_BY_HOST = 1,
    NW_BY_NEARWIRE = 2,
};

typedef enum nw_subject {
    NW_SUBJECT_MESSAGES,    /* of a communicator */
    NW_SUBJECT_COLLECTIVES, /* of a communicator */
    NW_SUBJECT_WINDOW,
} nw_subject_t;

/* Each plug-in and back end defines this for the profiler, which asks all that are loaded. The
 * handle is valid. */
typedef bool nw_front_end_serves_fn(nw_subject_t subject, void *handle);
NW_API nw_front_end_serves_fn nw_front_end_serves;

#endif
