#include "advice/peer_flags.h"

#include <stdio.h>
#include <string.h>

/* bfs is left out: with io_uring, its -j does not bound the requests that it has at the server. */
static const struct peer {
    const char *tool, *option, *note;
    unsigned workers_for_one, most;
} peers[PEER_COUNT] = {
    {"dua", "-t ", .note = ""},
    {"dust", "-T ", .note = ""},
    {"fd", "-j ", .note = "its threads also run commands"},
    {"rg", "-j ", .note = "its threads also search"},
    {"rclone", "--checkers ", .note = "also governs other work"},
    {"ncdu 2.5+", "-t ", .note = "at most 255", .most = 255},
    {"gdu", "GOMAXPROCS=", .note = "environment; 2 or 3 reads each", .workers_for_one = 2},
    {"pdu", "--threads ", .note = ""},
    {"diskus", "-j ", .note = ""},
    {"restic", .note = "one thread lists and stats"},
    {"rsync", .note = "one thread lists and stats"},
    {"borg", .note = "one thread lists and stats"},
    {"du", .note = "always one thread"},
};

struct peer_flag peer_flag(unsigned index, unsigned workers)
{
    const struct peer *peer = &peers[index];
    struct peer_flag result = {.tool = peer->tool, .note = peer->note};
    unsigned number = workers;
    if (peer->workers_for_one)
        number = (number + peer->workers_for_one - 1) / peer->workers_for_one;
    if (peer->most && number > peer->most)
        number = peer->most;
    if (peer->option)
        snprintf(result.flag, sizeof result.flag, "%s%u", peer->option, number);
    return result;
}

const char *peer_option(const char *program)
{
    if (strcmp(program, "fdfind") == 0) /* its name in Debian */
        program = "fd";
    for (const struct peer *peer = peers; peer < peers + PEER_COUNT; peer++)
        if (strcmp(program, peer->tool) == 0)
            return peer->option ? peer->option : "";
    return NULL;
}
