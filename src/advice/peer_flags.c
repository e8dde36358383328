#include "advice/peer_flags.h"

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* The most used come first, and those with only one thread for listing last.
 * bfs is left out: with io_uring, its -j does not bound the requests that it has at the server. */
static const struct peer_tool {
    const char *tool, *option, *note;
    unsigned workers_for_one, most;
    bool by_version;
} peers[PEER_COUNT] = {
    {"dua", "-t ", .note = ""},
    {"dust", "-T ", .note = ""},
    {"fd", "-j ", .note = "its threads also run commands"},
    {"fdfind", "-j ", .note = "its threads also run commands"},
    {"rg", "-j ", .note = "its threads also search"},
    {"rclone", "--checkers ", .note = "it also governs other work"},
    {"ncdu", "-t ", .note = "from version 2.5; at most 255", .most = 255, .by_version = true},
    {"gdu", "GOMAXPROCS=", .note = "in its environment", .workers_for_one = 2},
    {"pdu", "--threads ", .note = ""},
    {"diskus", "-j ", .note = ""},
    {.tool = "restic"},
    {.tool = "rsync"},
    {.tool = "borg"},
    {.tool = "du"},
};

static bool installed[PEER_COUNT];

static const struct peer_tool *find_peer(const char *program)
{
    for (const struct peer_tool *peer = peers; peer < peers + PEER_COUNT; peer++)
        if (strcmp(program, peer->tool) == 0)
            return peer;
    return NULL;
}

struct peer_flag peer_flag(const char *program, unsigned workers)
{
    const struct peer_tool *peer = find_peer(program);
    if (!peer || !peer->option)
        return (struct peer_flag){0};
    struct peer_flag result = {.tool = peer->tool, .note = peer->note};
    unsigned number = workers;
    if (peer->workers_for_one)
        number = (number + peer->workers_for_one - 1) / peer->workers_for_one;
    if (peer->most && number > peer->most)
        number = peer->most;
    snprintf(result.flag, sizeof result.flag, "%s%u", peer->option, number);
    return result;
}

const char *peer_option(const char *program)
{
    const struct peer_tool *peer = find_peer(program);
    return !peer || peer->by_version ? NULL : peer->option ? peer->option : "";
}

void peers_look_in(const char *search_path)
{
    memset(installed, 0, sizeof installed);
    for (size_t length; search_path && *search_path;
         search_path += length + !!search_path[length]) {
        length = strcspn(search_path, ":");
        for (unsigned i = 0; i < PEER_COUNT && peers[i].option; i++) {
            char path[PATH_MAX];
            snprintf(path, sizeof path, "%.*s/%s", (int)length, search_path, peers[i].tool);
            installed[i] = installed[i] || access(path, X_OK) == 0;
        }
    }
}

unsigned installed_peer_flags(unsigned workers, struct peer_flag flags[PEER_COUNT])
{
    unsigned count = 0;
    for (unsigned i = 0; i < PEER_COUNT; i++)
        if (installed[i])
            flags[count++] = peer_flag(peers[i].tool, workers);
    return count;
}
