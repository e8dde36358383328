/* Both ends of a link in one process, on a clock of the test's own. */
#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "link/address.h"
#include "link/attachment.h"
#include "link/listener.h"
#include "support/grid_text.h"
#include "support/made_up_run.h"
#include "support/testing.h"
#include "support/traces.h"
#include "views/screen.h"

enum {
    PATIENCE_MS = 30000, /* only ends a failing test */
    STRANGER = 54321
};

static struct listener *listener;
static struct run *run;
static uint64_t now_ns;
static unsigned turns_taken;
static atomic_bool opened;

static int set_up(void **state)
{
    (void)state;
    run = made_up_run();
    made_up_mounts(run);
    made_up_walk(run, 4, 4, 3);
    turns_taken = 0;
    return listener_open(&listener, WORKER_TURNS | PAUSE_TURNS, "Locked.");
}

static int tear_down(void **state)
{
    (void)state;
    listener_close(listener);
    run_destroy(run);
    return 0;
}

static uint64_t serve(uint64_t later_ns)
{
    listener_poll(listener, now_ns += later_ns);
    for (struct turn turn; listener_take_turn(listener, &turn); turns_taken++) {
        if (turn.kind == TURN_PAUSE || turn.kind == TURN_RESUME)
            run->now.paused = turn.kind == TURN_PAUSE && !run->now.paused;
        listener_answer(listener, run, reply_done("Done %g.", turn.value));
    }
    return listener_show(listener, run, run->now.frame.setting);
}

static void *serve_until_opened(void *unused)
{
    while (!opened) {
        serve(0);
        usleep(1000);
    }
    return unused;
}

static int connect_to_self(void)
{
    int fd = address_connect(getpid(), &(struct problem){0});
    assert_true(fd >= 0);
    return fd;
}

static int try_to_attach(struct attachment **attachment, struct problem *problem)
{
    pthread_t server;
    opened = false;
    pthread_create(&server, NULL, serve_until_opened, NULL);
    int error = attachment_open(attachment, connect_to_self(), NULL, PATIENCE_MS, problem);
    opened = true;
    pthread_join(server, NULL);
    return error;
}

static struct attachment *attach(void)
{
    struct attachment *attachment;
    struct problem problem;
    if (try_to_attach(&attachment, &problem))
        fail_msg("%s", problem.text);
    assert_int_equal(attachment_poll(attachment), NEWS_UPDATE);
    return attachment;
}

/* Until an update that is written from now on has arrived. */
static const struct link_status *catch_up(struct attachment *attachment)
{
    const struct link_status *status = attachment_status(attachment);
    while (attachment_poll(attachment) & NEWS_MORE)
        continue;
    uint64_t before = status->updates;
    for (int round = 0; status->updates < before + 2; round++) {
        assert_true(round < 100);
        attachment_beat(attachment);
        serve(NS_PER_S);
        assert_false(attachment_poll(attachment) & NEWS_END);
    }
    return status;
}

static char *view_of(const struct run *shown, enum view view, enum window window)
{
    struct grid *grid = grid_create(160, 70, (struct grid_style){.color = true});
    screen_draw(grid, shown, &(struct screen){view, window, .knobs = WALK_KNOBS});
    char *text = strdup(grid_text(grid));
    grid_destroy(grid);
    return text;
}

/* A failure here may mean that a new member of struct run is missing from link/protocol.c. */
static void assert_shows_the_run(const struct attachment *attachment)
{
    assert_same_report(run, attachment_run(attachment));
    for (enum view view = 0; view < VIEW_COUNT; view++)
        for (enum window window = WINDOW_RECENT; window <= WINDOW_WHOLE; window++) {
            char *own = view_of(run, view, window),
                 *theirs = view_of(attachment_run(attachment), view, window);
            if (strcmp(own, theirs) != 0)
                fail_msg("the run shows\n%s\nand the attached one\n%s", own, theirs);
            free(own);
            free(theirs);
        }
}

TEST(an_old_run_looks_the_same_from_the_first_update_on)
{
    for (unsigned workers = 8; workers <= 32; workers *= 2)
        made_up_walk(run, workers, 4, 2);
    made_up_walk(run, 64, 4, 400);
    made_up_steering(run);
    assert_true(run->trial_count > 3 && run->history.frames[2].elapsed_ns > NS_PER_S / 2);
    struct attachment *attachment = attach();
    assert_shows_the_run(attachment);
    made_up_walk(run, 16, 4, 0.3);
    catch_up(attachment);
    assert_same_report(run, attachment_run(attachment));
    attachment_close(attachment);
}

TEST(a_new_start_replaces_the_run)
{
    struct attachment *attachment = attach();
    run_destroy(run);
    run = made_up_run();
    made_up_walk(run, 2, 4, 5);
    listener_restart(listener);
    catch_up(attachment);
    assert_shows_the_run(attachment);
    attachment_close(attachment);
}

TEST(turns_are_answered_and_noted_unless_they_are_locked)
{
    struct attachment *turner = attach(), *onlooker = attach();
    for (int count = 1; count <= MAX_OUTSIDE_TURNS + 1; count++) {
        assert_int_equal(attachment_turn(turner, (struct turn){TURN_WORKERS, .value = count}), 0);
        serve(0);
    }
    assert_string_equal(catch_up(turner)->reply.text, "Done 65.");
    attachment_turn(turner, (struct turn){TURN_CHUNK, .value = 2});
    const struct link_status *status = catch_up(turner);
    assert_true(status->answered == 66 && status->reply.refused && turns_taken == 65);
    assert_string_equal(status->reply.text, "Locked.");

    assert_int_equal(catch_up(onlooker)->answered, 0);
    const struct outside_turns *notes = &attachment_run(onlooker)->now.outside_turns;
    assert_true(notes->total == 65 && notes->count == MAX_OUTSIDE_TURNS);
    assert_int_equal(notes->latest[0].pid, getpid());
    attachment_close(turner);
    attachment_close(onlooker);
}

TEST(a_silent_peer_loses_its_pause_and_its_updates_and_then_catches_up)
{
    struct attachment *attachment = attach();
    attachment_turn(attachment, (struct turn){.kind = TURN_PAUSE});
    catch_up(attachment);
    serve(UNGUIDED_NS - 1);
    assert_true(run->now.paused);
    attachment_poll(attachment);
    assert_true(serve(1) > LISTENER_REST_NS);
    assert_false(run->now.paused);
    made_up_walk(run, 8, 4, 10);
    serve(NS_PER_S);
    assert_int_equal(attachment_poll(attachment), 0);
    catch_up(attachment);
    assert_same_report(run, attachment_run(attachment));
    attachment_close(attachment);
}

TEST(a_peer_that_reads_nothing_gets_a_bounded_number_of_updates)
{
    struct attachment *attachment = attach();
    for (int round = 0; round < 3000; round++) {
        attachment_beat(attachment);
        serve(NS_PER_S);
    }
    assert_in_range(catch_up(attachment)->updates, 3, 2000);
    attachment_close(attachment);
}

TEST(the_pause_of_the_runs_own_user_outlasts_a_link)
{
    struct attachment *attachment = attach();
    attachment_turn(attachment, (struct turn){.kind = TURN_PAUSE});
    serve(0);
    run->now.paused = false;
    serve(0);
    run->now.paused = true;
    attachment_close(attachment);
    assert_int_equal(serve(0), UINT64_MAX);
    assert_true(run->now.paused);
}

static void send_order(int fd, struct order_head head, const void *body, size_t size)
{
    assert_int_equal(send(fd, &head, sizeof head, 0), sizeof head);
    assert_int_equal(send(fd, body, size, 0), size);
}

static void assert_dropped(int fd)
{
    for (int round = 0; round < 4; round++)
        serve(0);
    assert_int_equal(poll(&(struct pollfd){.fd = fd, .events = POLLRDHUP}, 1, 0), 1);
    assert_int_equal(turns_taken, 0);
    close(fd);
}

TEST(nonsense_ends_the_link_and_turns_nothing)
{
    static const struct turn bad[] = {{TURN_KIND_COUNT, 0, 0},   {TURN_WORKERS, NAN, 0},
                                      {TURN_WORKERS, 0, 1e300},  {TURN_MAX_RATE, -1, 0},
                                      {TURN_MAX_SLOWDOWN, 1, 0}, {TURN_MAX_RATE, 1e-9, 0}};
    struct build_name name = cluster_build_name(), other = {"0.9.0/1"};
    struct order_head hello = {ORDER_HELLO, sizeof name}, turn = {ORDER_TURN, sizeof *bad};
    for (size_t i = 0; i <= COUNT_OF(bad); i++) {
        int fd = connect_to_self();
        send_order(fd, hello, &name, sizeof name);
        if (i < COUNT_OF(bad))
            send_order(fd, turn, &bad[i], sizeof *bad);
        else
            send_order(fd, (struct order_head){ORDER_TURN, UINT_MAX}, (char[1000]){0}, 1000);
        assert_dropped(fd);
    }
    int fd = connect_to_self();
    send_order(fd, hello, &other, sizeof other);
    send_order(fd, turn, &(struct turn){TURN_WORKERS, 1, 0}, sizeof *bad);
    assert_dropped(fd);
}

TEST(a_ninth_peer_gets_in_only_when_another_is_silent)
{
    int idlers[8];
    for (size_t i = 0; i < COUNT_OF(idlers); i++)
        idlers[i] = connect_to_self();
    struct problem problem;
    assert_int_equal(try_to_attach(&(struct attachment *){0}, &problem), -EBUSY);
    serve(UNGUIDED_NS);
    attachment_close(attach());
    for (size_t i = 0; i < COUNT_OF(idlers); i++)
        close(idlers[i]);
}

static void assert_refused(struct build_name name, const char *bytes, const char *expected)
{
    int ends[2];
    struct problem problem;
    socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends);
    send(ends[1], &name, sizeof name, 0);
    send(ends[1], bytes, strlen(bytes), 0);
    assert_true(attachment_open(&(struct attachment *){0}, ends[0], NULL, 0, &problem) < 0);
    if (!strstr(problem.text, expected))
        fail_msg("%s", problem.text);
    close(ends[1]);
}

TEST(another_version_nonsense_and_silence_are_refused_by_name)
{
    assert_refused((struct build_name){"0.9.0/1"}, "", "it is walktop 0.9.0/1 and this is 1.");
    assert_refused(cluster_build_name(), "Hello, world", "makes no sense");
    assert_refused(cluster_build_name(), "", "does not answer");
}

/* The stranger skips the check that walktop makes on its own side. */
TEST(another_user_is_sent_nothing)
{
    struct sockaddr_un address;
    socklen_t size = sizeof address;
    getsockname(listener_descriptor(listener), (struct sockaddr *)&address, &size);
    int fd = socket(AF_UNIX, SOCK_STREAM, 0), status;
    pid_t stranger = fork();
    if (stranger == 0)
        _exit(setuid(STRANGER) ? 1 : connect(fd, (struct sockaddr *)&address, size) ? 2 : 0);
    waitpid(stranger, &status, 0);
    if (WEXITSTATUS(status) == 1) {
        print_message("skipped: only root can be two users\n");
        skip();
    }
    assert_int_equal(status, 0);
    assert_int_equal(serve(0), UINT64_MAX);
    assert_int_equal(recv(fd, &status, 1, MSG_DONTWAIT), 0);
    close(fd);
}

TEST(a_socket_that_bears_another_process_s_name_is_not_taken_for_it)
{
    int hold[2];
    assert_int_equal(pipe(hold), 0);
    pid_t child = fork();
    if (child == 0) {
        listener_close(listener); /* which must leave the parent's socket alone */
        close(hold[1]);
        _exit((int)read(hold[0], &child, 1));
    }
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    int length = sprintf(address.sun_path + 1, "walktop/%d/1", (int)child);
    int fd = socket(AF_UNIX, SOCK_STREAM, 0);
    assert_int_equal(bind(fd, (struct sockaddr *)&address, sizeof(sa_family_t) + 1 + length), 0);
    assert_int_equal(listen(fd, 1), 0);
    assert_true(address_exists(child));
    assert_int_equal(address_connect(child, &(struct problem){0}), -ESRCH);
    close(fd);
    close(hold[0]);
    close(hold[1]);
    waitpid(child, NULL, 0);
    attachment_close(attach());
}

#define LINK_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        LINK_TEST(an_old_run_looks_the_same_from_the_first_update_on),
        LINK_TEST(a_new_start_replaces_the_run),
        LINK_TEST(turns_are_answered_and_noted_unless_they_are_locked),
        LINK_TEST(a_silent_peer_loses_its_pause_and_its_updates_and_then_catches_up),
        LINK_TEST(a_peer_that_reads_nothing_gets_a_bounded_number_of_updates),
        LINK_TEST(the_pause_of_the_runs_own_user_outlasts_a_link),
        LINK_TEST(nonsense_ends_the_link_and_turns_nothing),
        LINK_TEST(a_ninth_peer_gets_in_only_when_another_is_silent),
        LINK_TEST(another_version_nonsense_and_silence_are_refused_by_name),
        LINK_TEST(another_user_is_sent_nothing),
        LINK_TEST(a_socket_that_bears_another_process_s_name_is_not_taken_for_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
