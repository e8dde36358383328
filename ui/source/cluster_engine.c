/* A walk from many clients. The profiler has no threads, and only keeps the time. */
#include "source/engine.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/complain.h"
#include "cluster/cluster.h"
#include "cluster/command.h"
#include "probe/profiler.h"

#define END_PATIENCE_NS (5 * NS_PER_S) /* longer than cluster_stop takes */
#define RANK_PROGRAM "walktop-rank"

struct cluster_engine {
    struct engine engine;
    const struct options *options;
    struct cluster *cluster; /* NULL unless it has started */
    int error;               /* of the start */
    char rank_program[PATH_MAX];
    char *folder; /* the working directory, if a root is relative */
    struct knob_values knobs;
    bool walked, stopped;
};

static int find_rank_program(char path[PATH_MAX])
{
    ssize_t length = readlink("/proc/self/exe", path, PATH_MAX - sizeof RANK_PROGRAM);
    char *slash = length > 0 ? memrchr(path, '/', (size_t)length) : NULL;
    memcpy(slash ? slash + 1 : path, RANK_PROGRAM, sizeof RANK_PROGRAM);
    return slash && access(path, X_OK) == 0 ? 0 : -ENOPKG;
}

static enum engine_state start(struct engine *engine)
{
    struct cluster_engine *many = (struct cluster_engine *)engine;
    const struct options *options = many->options;
    struct cluster_job job = {options_walk_flags(options), options->op,
                              options->read_limit,         options->roots.count,
                              options->excludes.count,     options->roots.items,
                              options->excludes.items,     many->folder};
    many->error = find_rank_program(many->rank_program);
    if (!many->error)
        many->error = cluster_start(&many->cluster, options->launcher, many->rank_program, &job,
                                    &many->knobs);
    if (many->error)
        return ENGINE_OVER;
    engine->descriptor = cluster_descriptor(many->cluster);
    return ENGINE_LAUNCHING;
}

static void turn(struct engine *engine, const struct knob_values *knobs)
{
    struct cluster_engine *many = (struct cluster_engine *)engine;
    if (many->walked && knobs->paused != many->knobs.paused)
        profiler_set_paused(engine->profiler, knobs->paused);
    many->knobs = *knobs;
    if (many->cluster)
        cluster_turn(many->cluster, knobs);
}

static enum engine_state poll_cluster(struct engine *engine)
{
    struct cluster_engine *many = (struct cluster_engine *)engine;
    cluster_poll(many->cluster);
    enum cluster_state state = cluster_state(many->cluster);
    if (state != CLUSTER_WALKING)
        return state == CLUSTER_LAUNCHING ? ENGINE_LAUNCHING : ENGINE_OVER;
    if (!many->walked)
        profiler_set_paused(engine->profiler, many->knobs.paused || many->stopped);
    many->walked = true;
    return ENGINE_HAS_FIGURES;
}

static bool sample(struct engine *engine, struct snapshot *snapshot, struct run *run,
                   enum sample_time time)
{
    (void)time;
    struct cluster_engine *many = (struct cluster_engine *)engine;
    if (!many->cluster)
        return false;
    struct limits limits = snapshot->frame.limits;
    bool paused = snapshot->paused;
    bool fresh = cluster_sample(many->cluster, snapshot, &run->conditions);
    snapshot->paused = paused;
    snapshot->frame.limits = limits;
    return fresh;
}

static uint64_t stop(struct engine *engine, bool by_force)
{
    (void)by_force;
    struct cluster_engine *many = (struct cluster_engine *)engine;
    many->stopped = true;
    profiler_set_paused(engine->profiler, true);
    cluster_stop(many->cluster);
    return many->walked ? END_PATIENCE_NS : 0;
}

static struct engine_outcome outcome(struct engine *engine)
{
    const struct cluster *cluster = ((struct cluster_engine *)engine)->cluster;
    if (!cluster || cluster_state(cluster) == CLUSTER_FAILED)
        return (struct engine_outcome){.failed = true, .rootless = true};
    const struct tick *tick = cluster_tick(cluster);
    bool finished = tick->frame.passes > 0, rootless = tick->totals.entries == 0;
    return (struct engine_outcome){finished, finished && rootless, rootless,
                                   .troubled = *cluster_problem(cluster)};
}

/* With the last line that the launcher has printed, which may say where it stands in a queue. */
static void describe_wait(const struct engine *engine, char *text, size_t size)
{
    const char *messages = cluster_messages(((const struct cluster_engine *)engine)->cluster);
    size_t end = strlen(messages);
    while (end > 0 && strchr("\r\n ", messages[end - 1]))
        end--;
    const char *before = memrchr(messages, '\n', end), *line = before ? before + 1 : messages;
    snprintf(text, size, "Waiting for the launcher%s%.*s", end ? ": " : ".",
             (int)(messages + end - line), line);
}

static bool finish(struct engine *engine)
{
    const struct cluster_engine *many = (const struct cluster_engine *)engine;
    if (many->error == -ENOPKG)
        complain("--launcher needs %s, which is built where CMake finds MPI", many->rank_program);
    else if (many->error)
        complain("cannot start the launcher: %s", strerror(-many->error));
    if (!many->cluster || !*cluster_problem(many->cluster))
        return true;
    for (const char *line = cluster_messages(many->cluster); *(line += strspn(line, "\r\n"));) {
        int length = (int)strcspn(line, "\r\n");
        complain("launcher: %.*s", length, line);
        line += length;
    }
    complain("%s", cluster_problem(many->cluster));
    return true;
}

static void destroy(struct engine *engine)
{
    cluster_destroy(((struct cluster_engine *)engine)->cluster);
    walktop_profiler_destroy(engine->profiler);
    free(((struct cluster_engine *)engine)->folder);
    free(engine);
}

/* Returns false, having complained, if the job would not run as it was meant. */
static bool check_job(const struct options *options, char **folder)
{
    const char *fault = launcher_command_read(options->launcher).fault;
    if (fault) {
        complain("--launcher %s, so it cannot take " RANK_PROGRAM " as its last argument", fault);
        return false;
    }
    for (unsigned i = 0; i < options->roots.count && !*folder; i++) {
        if (*options->roots.items[i] != '/' && !(*folder = getcwd(NULL, 0))) {
            complain("cannot tell the ranks the working directory: %s", strerror(errno));
            return false;
        }
    }
    return true;
}

int cluster_engine_create(struct engine **result, const struct options *options)
{
    static const struct engine_methods methods = {
        start,   poll_cluster, sample,
        stop,    outcome,      finish,
        destroy, turn,         .describe_wait = describe_wait};
    char *folder = NULL;
    if (!check_job(options, &folder))
        return -ECANCELED;
    struct cluster_engine *many = calloc(1, sizeof *many);
    struct walktop_profiler *profiler = many ? walktop_profiler_create() : NULL;
    if (!profiler) {
        free(folder);
        free(many);
        return -ENOMEM;
    }
    profiler_set_paused(profiler, true);
    many->engine = (struct engine){
        &methods, profiler, .knobs = WALK_KNOBS | KNOB_CLIENTS,
        .why_no_loop = "Many clients make one pass, and cannot loop.",
        .why_no_restart =
            "The clients are still at work, and can be launched again once they have ended."};
    many->options = options;
    many->folder = folder;
    *result = &many->engine;
    return 0;
}
