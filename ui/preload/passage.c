#include "preload/preload.h"

#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/shm.h>
#include <sys/syscall.h>

struct shared_gate *_Atomic preload_memory;
char preload_variable[GATE_VARIABLE_SIZE], preload_library[PATH_MAX];
static pid_t process; /* to which this memory belongs; a child of vfork only borrows it */

struct passer {
    struct gate_visitor visitor;
    struct gate_pass inside; /* a copy of the pass of the call that it is in */
    bool is_known, is_listing, listings_block, has_permit;
};

/* The default model may allocate on first use, which a signal handler must not. */
static _Thread_local struct passer self __attribute__((tls_model("initial-exec")));

static long fail_as_missing(long first, ...)
{
    (void)first;
    errno = ENOSYS;
    return -1;
}

real_function *find_real(const char *name, const char *version)
{
    int error = errno;
    union {
        void *address;
        real_function *function;
    } found = {NULL};
#ifdef __GLIBC__ /* before 2.36, dlsym gives the oldest version */
    found.address = version ? dlvsym(RTLD_NEXT, name, version) : NULL;
#endif
    (void)version;
    if (!found.address)
        found.address = dlsym(RTLD_NEXT, name);
    if (!found.address)
        dlerror(); /* which the program would take for its own */
    errno = error;
    return found.address ? found.function : fail_as_missing;
}

/* ---- The start of a process ---- */

static void begin_process(void)
{
    process = getpid();
    self = (struct passer){0};
}

/* A shell has its own getenv and unsetenv, which do not act on `environ`. */
static char **find_variable(const char *start)
{
    char **entry = environ;
    while (entry && *entry && !begins(*entry, start))
        entry++;
    return entry && *entry ? entry : NULL;
}

static void remove_variable(char **entry)
{
    for (; *entry; entry++)
        entry[0] = entry[1];
}

static void restore_preload(void)
{
    char **entry = find_variable("LD_PRELOAD=");
    if (!entry)
        return;
    char *colon = strrchr(*entry, ':'), *slash = strrchr(colon ? colon : *entry, '/');
    if (!slash || strcmp(slash + 1, GATE_LIBRARY_FILE) != 0)
        return;
    const char *library = colon ? colon + 1 : *entry + strlen("LD_PRELOAD=");
    memcpy(preload_library, library, strnlen(library, sizeof preload_library - 1));
    if (colon)
        *colon = '\0';
    else
        remove_variable(entry);
}

/* The id may have passed to other memory since walktop ended, or mean another in this namespace. */
static struct shared_gate *attach(const char *variable)
{
    char *rest;
    int id = (int)strtol(variable + strlen(GATE_VARIABLE "="), &rest, 10);
    struct shmid_ds status;
    if (!begins(rest, ":" WALKTOP_VERSION "-") || shmctl(id, IPC_STAT, &status) != 0 ||
        status.shm_segsz != sizeof(struct shared_gate))
        return NULL;
    struct shared_gate *memory = shmat(id, NULL, 0);
    if ((intptr_t)memory == -1)
        return NULL;
    if (strncmp(memory->variable, variable, sizeof memory->variable) == 0)
        return memory;
    shmdt(memory);
    return NULL;
}

__attribute__((constructor)) static void join_gate(void)
{
    int error = errno;
    char **entry = find_variable(GATE_VARIABLE "=");
    if (entry) {
        begin_process();
        memcpy(preload_variable, *entry, strnlen(*entry, sizeof preload_variable - 1));
        remove_variable(entry);
        restore_preload();
        if (pthread_atfork(NULL, NULL, begin_process) == 0)
            preload_memory = attach(preload_variable);
    }
    errno = error;
}

/* ---- A call ---- */

/* Where walktop's pid means nothing, this is another pid namespace. The id of a child of vfork must
 * not stay with the parent's thread, whose places would be taken back as a dead one's. */
static void make_known(const struct shared_gate *memory)
{
    int error = errno;
    self.visitor.thread =
        (unsigned)syscall(SYS_gettid) | (getpgid(memory->keeper) < 0 ? GATE_INNER_ID : 0);
    self.is_known = getpid() == process;
    errno = error;
}

/* The pace is charged each time that a call blocks, since a long path can take a request for every
 * name in it. That is known only afterwards. But many clients get a directory's attributes with its
 * names and trust them only briefly, so a wait after a listing would turn each stat into a request.
 * A listing therefore takes its first permit beforehand, once one has blocked. */
void passage_begin(struct gate_pass *pass, enum call_kind call)
{
    struct shared_gate *memory = preload_memory;
    pass->place = NULL;
    if (!memory)
        return;
    struct gate *gate = &memory->gate;
    if (!self.is_known)
        make_known(memory);
    /* A signal handler makes this call inside another, or has jumped out of one. */
    if (self.inside.place)
        gate_take_back(gate, self.inside.place, self.inside.ticket);
    gate_enter(gate, &self.visitor, pass, call);
    self.inside = *pass;
    gate_take_deposit(gate, &self.visitor, pass);
    self.is_listing = call == CALL_LIST;
    if (self.is_listing && self.listings_block && !self.has_permit) {
        gate_pace(gate, &self.visitor, pass);
        self.has_permit = true;
    }
}

void passage_end(struct gate_pass *pass, bool counts)
{
    struct shared_gate *memory = preload_memory;
    if (!memory || !pass->place)
        return;
    struct gate *gate = &memory->gate;
    if (!counts) {
        gate_take_back(gate, pass->place, pass->ticket);
        pass->place = NULL;
    } else if (gate_finish(gate, &self.visitor, pass, 1) == GATE_BLOCKED) {
        self.inside = *pass;
        self.listings_block |= self.is_listing;
        for (uint64_t paid = self.has_permit; paid < pass->waits; paid++)
            gate_pace(gate, &self.visitor, pass);
        self.has_permit = false;
    } else if (!pass->place) {
        self.is_known = false; /* after a bare clone, the id is that of a parent who may be dead */
    }
    gate_leave(gate, pass);
    self.inside.place = NULL;
}
