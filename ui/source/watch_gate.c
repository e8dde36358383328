#include "source/watch_gate.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "advice/peer_flags.h"
#include "cli/complain.h"
#include "model/period.h"

/* ---- Before the start ---- */

/* It lies where the picture module does: installed, or beside the program in a build. */
static bool find_library(char library[PATH_MAX])
{
    static const char *const folders[] = {WALKTOP_MODULE_DIR, "."};
    char own[PATH_MAX] = "", path[2 * PATH_MAX];
    if (readlink("/proc/self/exe", own, sizeof own - 1) <= 0)
        return false;
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        snprintf(path, sizeof path, "%.*s%s/" GATE_LIBRARY_FILE, (int)(basename(own) - own), own,
                 folders[i]);
        if (realpath(path, library) && access(library, R_OK) == 0)
            return true;
    }
    return false;
}

static void complain_of_program(const char *program, enum loadable verdict)
{
    static const char *const reasons[] = {
        [LOADABLE_UNREADABLE] = "its file cannot be read, so walktop cannot tell how it is built",
        [LOADABLE_GO] = "it is written in Go, whose system calls go past the gate",
        [LOADABLE_STATIC] = "it is linked statically, so it cannot load the gate",
        [LOADABLE_PRIVILEGED] =
            "it is setuid or has other privileges, so it will not load the gate",
        [LOADABLE_FOREIGN] = "it is built for another C library or processor than the gate",
        [LOADABLE_SANITIZED] = "it uses AddressSanitizer, which allows no preloaded library"};
    const char *name = basename(program), *option = peer_option(name);
    char advice[SENTENCE_SIZE] = "Plain --run can still watch it";
    if (option && *option)
        snprintf(advice, sizeof advice, "Set its threads with %sN%s", option,
                 strcmp(name, "rclone") == 0 ? " and its rate with --tpslimit N" : "");
    complain("cannot steer %s: %s. %s", program, reasons[verdict], advice);
}

static bool can_steer(const char *program, char library[PATH_MAX])
{
    enum loadable verdict;
    if (!loadable_own_loader())
        complain("a static or 32-bit walktop cannot steer a program; install the package, or "
                 "build walktop from source");
    else if (!find_library(library))
        complain("cannot steer without " GATE_LIBRARY_FILE ", which is installed with walktop");
    else if (strpbrk(library, " :$"))
        complain("cannot steer with %s: LD_PRELOAD allows no space, colon or $ in a path", library);
    else if ((verdict = loadable_check(program, true)) > LOADABLE_MISSING)
        complain_of_program(program, verdict);
    else
        return true;
    return false;
}

struct program_gate *program_gate_create(const char *program)
{
    char library[PATH_MAX];
    if (!can_steer(program, library))
        return NULL;
    struct program_gate *gate = calloc(1, sizeof *gate);
    const char *own = getenv("LD_PRELOAD");
    int error = -ENOMEM;
    if (gate && asprintf(&gate->variables[0], "LD_PRELOAD=%s%s%s", own ? own : "", own ? ":" : "",
                         library) > 0)
        error = gate_warden_start(&gate->warden);
    if (error) {
        complain("cannot make the gate in System V shared memory: %s", strerror(-error));
        program_gate_destroy(gate);
        return NULL;
    }
    struct shared_gate *memory = gate_warden_memory(gate->warden);
    gate->keeper.gate = &memory->gate;
    gate->variables[1] = memory->variable;
    return gate;
}

void program_gate_destroy(struct program_gate *gate)
{
    if (!gate)
        return;
    gate_warden_stop(gate->warden);
    free(gate->variables[0]);
    free(gate);
}

/* ---- Samples ---- */

static void locate(struct thread_sample *place, const struct snapshot *seen)
{
    const struct thread_sample *thread = seen->workers, *end = thread + seen->worker_count;
    while (thread < end && thread->id != place->id)
        thread++;
    /* An idle thread shows no path, and the place then keeps its last. */
    if (thread < end && *thread->location)
        strcpy(place->location, thread->location);
}

void program_gate_sample(struct program_gate *gate, bool looked, uint64_t elapsed_ns,
                         struct snapshot *snapshot)
{
    const struct snapshot *seen = &gate->seen;
    struct frame *frame = &snapshot->frame;
    gate_keeper_sample(&gate->keeper, elapsed_ns, snapshot);
    if (looked) {
        struct period whole = period_until(&seen->frame);
        double inside_ns =
            (double)period_storage_ns(&whole) * (1 - seen->frame.gate.bypassed_share);
        gate_keeper_learn_sleep(&gate->keeper, (uint64_t)inside_ns,
                                whole.sum.park_ns[WALKTOP_REASON_SCHEDULER]);
        for (unsigned i = 0; i < snapshot->worker_count; i++)
            if (snapshot->workers[i].stalled_ns > 0)
                locate(&snapshot->workers[i], seen);
    }
    frame->setting.chunk = 1;
    frame->helper_cpu_ns =
        max_u64(frame->helper_cpu_ns, minus(seen->frame.sum.cpu_ns, frame->sum.cpu_ns));
    frame->gate.bypassed_share = seen->frame.gate.bypassed_share;
    snapshot->watched = seen->watched;
    snapshot->caveats = (snapshot->caveats & ~(unsigned)CAVEAT_BYPASSED) |
                        (seen->caveats & ~(unsigned)CAVEAT_SAMPLED);
}
