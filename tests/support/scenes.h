/* Programs made of scenes: checks that the ranks of one job play one after another, under any
 * launcher. This part knows neither nearwire nor MPI.
 *
 *   PROGRAM [--scale N] [--time-limit SECONDS] [--list] [SCENE... | ^SCENE...]
 *
 * With no name, all scenes are played; ^ leaves one out. --scale divides counts and large sizes by
 * N, for slow machines. The time limit is for each scene. */
#ifndef NW_TESTS_SCENES_H
#define NW_TESTS_SCENES_H

#include "base/compiler.h"
#include "tests/support/pattern.h"

/* Who plays a scene together. Scenes are played in this order. */
typedef enum cast {
    ALONE,
    /* Rank i and rank i + size / 2, so that pairs span two nodes. An odd last rank has none. */
    PAIRS,
    EVERYONE,
    /* Pairs, of which a member may leave the job: there can be only one such scene. */
    PARTING_PAIRS,
    CAST_COUNT,
} cast_t;

typedef struct scene {
    const char *name;
    cast_t cast;
    void (*play)(void);
} scene_t;

#define SCENE(name, cast)                                          \
    static void name(void);                                        \
    __attribute__((constructor)) static void register_##name(void) \
    {                                                              \
        register_scene((scene_t){#name, cast, name});              \
    }                                                              \
    static void name(void)
void register_scene(scene_t scene);

/* The ranks of the job that play a scene with this one: `first`, `first + step` and so on. */
typedef struct troupe {
    int first;
    int step;
    int size; /* 0 if this rank sits the scene out */
} troupe_t;

/* Sets the stage for the troupe, plays the scene, and clears up. All ranks call it. */
typedef void stage_fn(const scene_t *scene, troupe_t troupe);

/* Exits after --list or a mistake. */
void read_scene_arguments(int argc, char **argv);

/* Rank 0 ends with the line "N scenes passed, M skipped". Only a job of one skips any. */
void play_scenes(int rank, int size, stage_fn *stage);

/* `amount` divided by the scale, but not below `least`. */
size_t scaled(size_t amount, size_t least);

/* True for one call in as many as the scale, in the same way on each rank of a scene. */
bool is_sampled(void);

/* Sleeps for long enough that a peer's wait does too, and without driving communication. */
void stay_away(void);

/* Runs `body` on that many new threads, numbered from 0, and waits for them. */
void run_threads(int count, void (*body)(int thread));

/* What a failure reports beside its place: a text of this thread's, and the library's last word. */
void note_case(const char *format, ...) NW_PRINTF(1);
extern const char *(*last_error_of_library)(void);

/* A failure ends this rank with status 1. */
#define CHECK(condition) ((condition) ? (void)0 : fail_scene(__FILE__, __LINE__, "%s", #condition))
#define CHECK_EQ(found, expected) \
    check_equal((int64_t)(found), (int64_t)(expected), #found, __FILE__, __LINE__)
_Noreturn void fail_scene(const char *file, int line, const char *format, ...) NW_PRINTF(3);

static inline void check_equal(int64_t found, int64_t expected, const char *text, const char *file,
                               int line)
{
    if (found != expected)
        fail_scene(file, line, "%s is %lld, not %lld", text, (long long)found, (long long)expected);
}

#endif
