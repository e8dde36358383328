/* loopback_pool SLOTS LATENCY_US THRASH_PCT [MAX_SLOWDOWN]: 128 threads with probes call a server
 * over TCP through a gate that listens, until a signal ends them.
 *
 * The server is a child process. It serves SLOTS requests at once, each for LATENCY_US, and each
 * request that waits for a slot adds THRASH_PCT to that. So its best rate is SLOTS / LATENCY_US.
 * Like slowfs's log, the output has a line a second: the second, the requests, and their mean
 * latency in ms. Last on the line is the gate's count. */
#include <err.h>
#include <netinet/in.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include <walktop/gate.h>
#include <walktop/probe.h>

#include "base/clock.h"

enum {
    THREADS = 128
};

static double latency_us, thrash;
static sem_t slots;
static atomic_uint waiting;

static struct walktop_gate *gate;
static struct walktop_profiler *profiler;
static int sockets[THREADS];
static _Atomic uint64_t requests, requests_ns;

static void start_threads(void *(*run)(void *))
{
    pthread_t thread;
    for (int i = 0; i < THREADS; i++)
        if (pthread_create(&thread, NULL, run, &sockets[i]) != 0)
            errx(1, "cannot start a thread");
}

static void *serve(void *argument)
{
    int socket = *(int *)argument;
    for (char byte; read(socket, &byte, 1) == 1;) {
        waiting++;
        sem_wait(&slots);
        usleep((useconds_t)(latency_us * (1 + thrash * --waiting)));
        sem_post(&slots);
        if (write(socket, &byte, 1) != 1)
            break;
    }
    return NULL;
}

static void *call(void *argument)
{
    int *socket = argument;
    int request = walktop_profiler_add_operator(profiler, "request", WALKTOP_DETAIL_BASIC);
    walktop_attach_worker(profiler, (unsigned)(socket - sockets));
    walktop_set_location("tcp://localhost");
    for (char byte = 0;; requests++) {
        walktop_gate_enter(gate);
        uint64_t start_ns = monotonic_ns();
        {
            WALKTOP_SCOPED_OPERATOR(request);
            WALKTOP_SCOPED_BLOCKING(WALKTOP_REASON_NETWORK);
            if (write(*socket, &byte, 1) != 1 || read(*socket, &byte, 1) != 1)
                errx(1, "the server has gone");
        }
        requests_ns += monotonic_ns() - start_ns;
        walktop_gate_leave(gate, 1);
    }
}

static void start_server(void)
{
    struct sockaddr_in address = {AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    struct sockaddr *named = (struct sockaddr *)&address;
    socklen_t size = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    if (bind(listener, named, size) || getsockname(listener, named, &size) ||
        listen(listener, THREADS))
        err(1, "listen");
    pid_t server = fork();
    if (server == 0)
        prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (int i = 0; i < THREADS; i++) {
        sockets[i] = server ? socket(AF_INET, SOCK_STREAM, 0) : accept(listener, NULL, NULL);
        if (server < 0 || sockets[i] < 0 || (server && connect(sockets[i], named, size)))
            err(1, "connect");
    }
    if (server == 0) {
        start_threads(serve);
        pause();
    }
}

int main(int argc, char **argv)
{
    if (argc < 4)
        errx(2, "usage: loopback_pool SLOTS LATENCY_US THRASH_PCT [MAX_SLOWDOWN]");
    sem_init(&slots, 0, (unsigned)strtoul(argv[1], NULL, 10));
    latency_us = strtod(argv[2], NULL);
    thrash = strtod(argv[3], NULL) / 100;
    start_server();

    profiler = walktop_profiler_create();
    gate = walktop_gate_create("A pool of callers", THREADS);
    if (!profiler || !gate || walktop_gate_listen(gate) ||
        walktop_gate_set_max_slowdown(gate, argc > 4 ? strtod(argv[4], NULL) : 0))
        errx(1, "cannot make the gate");
    uint64_t start_ns = monotonic_ns();
    start_threads(call);
    for (unsigned second = 1;; second++) {
        struct timespec due = timespec_of(start_ns + second * NS_PER_S);
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL);
        unsigned count = (unsigned)atomic_exchange(&requests, 0);
        double total_ms = (double)atomic_exchange(&requests_ns, 0) / NS_PER_MS;
        dprintf(STDOUT_FILENO, "%u %u %.3f %u\n", second, count, count ? total_ms / count : 0,
                walktop_gate_workers(gate));
    }
}
