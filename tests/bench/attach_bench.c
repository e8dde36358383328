/* The parts of attach.sh that need the library.
 *
 *     attach_bench listen                  print the microseconds that listening takes a new
 * process attach_bench serve SECONDS WORKERS   make up a walk of that age, and show it until killed
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "link/listener.h"
#include "support/traces.h"

static int time_listening(void)
{
    struct listener *listener;
    uint64_t begin_ns = monotonic_ns();
    if (listener_open(&listener, ALL_TURNS, NULL))
        return 1;
    listener_close(listener);
    printf("%.1f\n", (double)(monotonic_ns() - begin_ns) / NS_PER_US);
    return 0;
}

static int serve(const char *seconds, const char *workers)
{
    struct run *run =
        record_plot(open("/dev/null", O_WRONLY),
                    (struct trace_plan){.seconds = (unsigned)strtoul(seconds, NULL, 10),
                                        .workers = (unsigned)strtoul(workers, NULL, 10)});
    run->now.ending = ENDING_NONE;
    struct listener *listener;
    if (listener_open(&listener, 0, NULL))
        return 1;
    for (;; usleep(LISTENER_REST_NS / NS_PER_US)) {
        listener_poll(listener, monotonic_ns());
        listener_take_turn(listener, &(struct turn){0});
        listener_show(listener, run, run->now.frame.setting);
    }
}

int main(int argc, char **argv)
{
    if (argc == 2 && strcmp(argv[1], "listen") == 0)
        return time_listening();
    if (argc == 4 && strcmp(argv[1], "serve") == 0)
        return serve(argv[2], argv[3]);
    fputs("usage: attach_bench listen | serve SECONDS WORKERS\n", stderr);
    return 2;
}
