/* Gives any bytes to both ends of a link: to an attached walktop as a run's updates, through to the
 * views and the reports, and to a run as orders, through to its knobs.
 *
 * With LINK_FUZZ_SEEDS=DIRECTORY it first leaves a good input of each kind there. */
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "control/knobs.h"
#include "fuzz/harness.h"
#include "link/attachment.h"
#include "link/listener.h"
#include "link/update.h"
#include "support/made_up_run.h"
#include "trace/input.h"

int LLVMFuzzerInitialize(int *argc, char ***argv);

static struct run *run;

/* They come in two steps. */
static void take_updates(const uint8_t *data, size_t size)
{
    int ends[2];
    struct build_name name = cluster_build_name();
    struct attachment *attachment;
    size_t first = size - size / 8;
    require(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) == 0);
    require(write(ends[1], &name, sizeof name) > 0 && write(ends[1], data, first) >= 0);
    if (attachment_open(&attachment, ends[0], NULL, 0, &(struct problem){0}) == 0) {
        require(write(ends[1], data + first, size - first) >= 0);
        while (attachment_poll(attachment) & NEWS_MORE)
            continue;
        show(attachment_run(attachment), size);
        attachment_close(attachment);
    }
    close(ends[1]);
}

static void take_orders(const uint8_t *data, size_t size)
{
    struct listener *listener;
    struct sockaddr_un address;
    socklen_t length = sizeof address;
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0);
    require(listener_open(&listener, ALL_TURNS & ~(1 << TURN_LOOP), NULL) == 0 &&
            getsockname(listener_descriptor(listener), (struct sockaddr *)&address, &length) == 0 &&
            connect(fd, (struct sockaddr *)&address, length) == 0 && write(fd, data, size) >= 0 &&
            shutdown(fd, SHUT_WR) == 0);
    struct knobs knobs = {.setting = {4, 4}};
    uint64_t now_ns = 0;
    do {
        listener_poll(listener, now_ns += LISTENER_REST_NS);
        for (struct turn turn; listener_take_turn(listener, &turn);)
            listener_answer(listener, run, knobs_obey(&knobs, turn, knobs.setting));
        require(knobs.setting.workers - 1 < MAX_WORKERS && knobs.setting.chunk - 1 < MAX_CHUNK &&
                knobs.max_rate >= 0 && knobs.max_rate <= LARGEST_RATE &&
                (knobs.max_slowdown == SLOWDOWN_UNSET || knobs.max_slowdown > 1));
    } while (listener_show(listener, run, knobs.setting) != UINT64_MAX);
    listener_close(listener);
    close(fd);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    take_updates(data, size);
    take_orders(data, size);
    return 0;
}

/* ---- Seeds ---- */

static void save(int directory, const char *name, const void *bytes, size_t size)
{
    int fd = openat(directory, name, O_WRONLY | O_CREAT | O_TRUNC, 0666);
    require(write(fd, bytes, size) > 0 && close(fd) == 0);
}

/* Unpacked too, so that the mutations reach the rows. */
static void save_updates(int directory)
{
    struct byte_queue packed = {0};
    struct updater *updater = updater_create(&packed);
    struct link_status status = {.reply = {true, "No."}, .turns = ALL_TURNS, .asked = {2, 4}};
    run->now.outside_turns = (struct outside_turns){1, 1, {{1, 2, TURN_CHUNK}}};
    run->now.caveats |= CAVEAT_OUTSIDE_TURNS;
    for (status.updates = 1; status.updates <= 2; status.updates++) {
        require(updater_write(updater, run, &status, status.updates == 1) == 0);
        made_up_walk(run, 2, 4, 0.1);
    }
    updater_destroy(updater);
    save(directory, "updates.zst", packed.buffer.bytes, packed.length);
    buffer_free(&packed.buffer);

    static char plain[1 << 17];
    int fd = openat(directory, "updates.zst", O_RDONLY);
    struct problem problem;
    struct input *input = input_create(fd, &problem);
    save(directory, "updates", plain, (size_t)input_read(input, plain, sizeof plain));
    input_destroy(input);
    close(fd);
}

static void save_orders(int directory)
{
    struct {
        struct order_head head;
        struct build_name name;
        struct {
            struct order_head beat, head;
            struct turn turn;
        } turns[TURN_KIND_COUNT];
    } orders = {{ORDER_HELLO, sizeof orders.name}, .name = cluster_build_name()};
    for (enum turn_kind kind = 0; kind < TURN_KIND_COUNT; kind++) {
        orders.turns[kind].beat.kind = ORDER_HEARTBEAT;
        orders.turns[kind].head = (struct order_head){ORDER_TURN, sizeof(struct turn)};
        orders.turns[kind].turn = (struct turn){kind, 2, 1};
    }
    save(directory, "orders", &orders, sizeof orders);
}

int LLVMFuzzerInitialize(int *argc, char ***argv) // NOLINT(readability-non-const-parameter)
{
    (void)argc, (void)argv;
    run = made_up_run();
    made_up_mounts(run);
    made_up_walk(run, 1, 4, 0.6);
    made_up_walk(run, 2, 4, 0.6);
    made_up_steering(run);
    const char *seeds = getenv("LINK_FUZZ_SEEDS");
    int directory = seeds ? open(seeds, O_RDONLY) : -1;
    if (directory >= 0) {
        save_updates(directory);
        save_orders(directory);
        close(directory);
    }
    return 0;
}
