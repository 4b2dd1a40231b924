/* Trials of one loop of MPI_Sendrecv and MPI_Allreduce, as `nearwire try` recorded them on 2 ranks:
 * the figures without nearwire, and with it. */
#ifndef NW_TESTS_SUPPORT_RECORDED_TRIALS_H
#define NW_TESTS_SUPPORT_RECORDED_TRIALS_H

#include "mpi/trial.h"

/* A rank's profile, in a job of that size. */
#define RANK(size, calls) NW_PROFILE_HEADER " " #size "\n" calls "end\n"

typedef struct figures {
    double seconds[6]; /* to the first 0 */
    double profiled_seconds;
    const char *ranks[6]; /* to the first NULL */
} figures_t;

/* Under Open MPI, with no computing. */
static const figures_t bound_by_latency[] = {
    {{0.4724, 0.4943, 0.4835, 0.4782, 0.4938},
     0.8777,
     {RANK(2, "MPI_Init 1 24298262 0 0 0\n"
              "MPI_Finalize 1 47715941 0 0 0\n"
              "MPI_Sendrecv 1000000 258879509 1000000 8000000 1\n"
              "MPI_Allreduce 1000000 310085210 1000000 8000000 1\n"),
      RANK(2, "MPI_Init 1 22605869 0 0 0\n"
              "MPI_Finalize 1 47311739 0 0 0\n"
              "MPI_Sendrecv 1000000 265279113 1000000 8000000 1\n"
              "MPI_Allreduce 1000000 320860360 1000000 8000000 1\n")}},
    {{0.3087, 0.3122, 0.3174, 0.3269, 0.3098},
     0.5214,
     {RANK(2, "MPI_Init 1 32817452 0 0 0\n"
              "MPI_Finalize 1 5158249 0 0 0\n"
              "MPI_Sendrecv 1000000 157988057 1000000 8000000 2\n"
              "MPI_Allreduce 1000000 115533421 1000000 8000000 2\n"),
      RANK(2, "MPI_Init 1 32478025 0 0 0\n"
              "MPI_Finalize 1 4621148 0 0 0\n"
              "MPI_Sendrecv 1000000 141005488 1000000 8000000 2\n"
              "MPI_Allreduce 1000000 124678121 1000000 8000000 2\n")}},
};

/* Under MPICH. */
static const figures_t bound_by_computing[] = {
    {{1.2713, 1.2627, 1.2514, 1.2496, 1.2456},
     1.2835,
     {RANK(2, "MPI_Init 1 60374802 0 0 0\n"
              "MPI_Finalize 1 8445219 0 0 0\n"
              "MPI_Sendrecv 20 614335 20 160 1\n"
              "MPI_Allreduce 20 724229 20 160 1\n"),
      RANK(2, "MPI_Init 1 60451085 0 0 0\n"
              "MPI_Finalize 1 6497136 0 0 0\n"
              "MPI_Sendrecv 20 15068835 20 160 1\n"
              "MPI_Allreduce 20 855537 20 160 1\n")}},
    {{1.2903, 1.2557, 1.2698, 1.2550, 1.2534},
     1.2880,
     {RANK(2, "MPI_Init 1 58962627 0 0 0\n"
              "MPI_Finalize 1 12232575 0 0 0\n"
              "MPI_Sendrecv 20 15274789 20 160 2\n"
              "MPI_Allreduce 20 239296 20 160 2\n"),
      RANK(2, "MPI_Init 1 58939723 0 0 0\n"
              "MPI_Finalize 1 10232784 0 0 0\n"
              "MPI_Sendrecv 20 7371937 20 160 2\n"
              "MPI_Allreduce 20 300229 20 160 2\n")}},
};

/* Under Open MPI, with NEARWIRE_BTL=tcp. */
static const figures_t slowed_by_tcp[] = {
    {{0.3827, 0.3813, 0.3331, 0.3335, 0.3361},
     0.3602,
     {RANK(2, "MPI_Init 1 16635970 0 0 0\n"
              "MPI_Finalize 1 44535490 0 0 0\n"
              "MPI_Sendrecv 30000 6102134 30000 240000 1\n"
              "MPI_Allreduce 30000 6225099 30000 240000 1\n"),
      RANK(2, "MPI_Init 1 15477793 0 0 0\n"
              "MPI_Finalize 1 44568178 0 0 0\n"
              "MPI_Sendrecv 30000 6212181 30000 240000 1\n"
              "MPI_Allreduce 30000 6395231 30000 240000 1\n")}},
    {{0.7615, 0.8501, 0.6834, 0.6651, 0.6804},
     0.7600,
     {RANK(2, "MPI_Init 1 16492546 0 0 0\n"
              "MPI_Finalize 1 4492897 0 0 0\n"
              "MPI_Sendrecv 30000 222400111 30000 240000 2\n"
              "MPI_Allreduce 30000 223657048 30000 240000 2\n"),
      RANK(2, "MPI_Init 1 20232971 0 0 0\n"
              "MPI_Finalize 1 4284538 0 0 0\n"
              "MPI_Sendrecv 30000 219378609 30000 240000 2\n"
              "MPI_Allreduce 30000 227713827 30000 240000 2\n")}},
};

#endif
