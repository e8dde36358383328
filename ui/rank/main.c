/* walktop-rank: one client of `walktop --launcher`. docs/many-clients.md describes the whole.
 *
 * Until the walk starts, the ranks move in step, and wait for each other in MPI. */
#include <fcntl.h>
#include <limits.h>
#include <mpi.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <time.h>

#include "base/text.h"
#include "base/thread.h"
#include "rank/leader.h"
#include "rank/member.h"
#include "storage/mounts.h"

enum {
    STATUS_TROUBLE = 2
};

/* What must be alike on every client. Device numbers are not. */
struct root_facts {
    uint64_t file_system;
    uint64_t inode; /* 0 where each client may make up its own numbers */
    char type[sizeof((struct mount *)0)->fs_type]; /* only then: it tells FUSE servers apart */
};

struct setup {
    struct post post;
    struct byte_queue orders;
    unsigned root_count;
    const char *roots[MAX_ROOTS];
};

static bool all_agree(bool good)
{
    int own = good, all;
    MPI_Allreduce(&own, &all, 1, MPI_INT, MPI_LAND, MPI_COMM_WORLD);
    return all;
}

/* Every version must begin with this, or it could not be told from another. */
static bool check_version(const struct post *post, const char *expected)
{
    struct build_name own = cluster_build_name();
    bool same = strcmp(own.text, expected) == 0;
    if (!same)
        post_complain(post, "is version %s, but walktop is %s: install the same on every client",
                      own.text, expected);
    else if (post->ranks > MAX_WORKERS && post->rank == LEADER)
        post_complain(post, "is one of %d, and the limit is 1,024", post->ranks);
    return all_agree(same && post->ranks <= MAX_WORKERS);
}

/* A launcher that does not speak this MPI's protocol makes each of its ranks a job of one. */
static bool check_launcher(const struct post *post)
{
    static const char *const counts[] = {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE",
                                         "SLURM_STEP_NUM_TASKS"};
    const char *started = NULL;
    for (size_t i = 0; i < COUNT_OF(counts) && !started; i++)
        started = getenv(counts[i]);
    bool cut_off = post->ranks == 1 && started && strtol(started, NULL, 10) > 1;
    if (cut_off)
        post_complain(post,
                      "is alone, though %s were started: use the launcher of the MPI that "
                      "walktop-rank was built with, or another --mpi for srun",
                      started);
    return !cut_off;
}

/* srun sends its input to every rank. It stops sending to all once one's pipe is full, and also
 * after 1,024 lines to a rank that has closed its input. */
static void *discard_input(void *unused)
{
    char bytes[PIPE_BUF];
    for (ssize_t count = 1; count > 0 || (count < 0 && errno == EAGAIN);) {
        poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, -1);
        count = read(STDIN_FILENO, bytes, sizeof bytes);
    }
    return unused;
}

static bool share_job(struct setup *setup, struct leader *leader)
{
    struct byte_queue *orders = &setup->orders;
    if (!leader)
        post_check(&setup->post, thread_start(NULL, THREAD_SMALL_STACK, discard_input, NULL));
    uint64_t size = leader && leader_await_job(leader, orders) ? orders->length : 0;
    if (leader && size == 0)
        post_complain(&setup->post,
                      "got no orders: the launcher must pass its standard input on to rank 0");
    MPI_Bcast(&size, 1, MPI_UINT64_T, LEADER, MPI_COMM_WORLD);
    post_check(&setup->post, buffer_reserve(&orders->buffer, size + 1) ? 0 : -ENOMEM);
    MPI_Bcast(orders->buffer.bytes, (int)size, MPI_BYTE, LEADER, MPI_COMM_WORLD);
    orders->length = size;
    return size > 0;
}

/* The body of the next order of that kind, from `*at` on; or NULL. */
static const char *next_order(const struct byte_queue *orders, enum order_kind kind, size_t *at)
{
    for (struct order_head head; *at < orders->length;) {
        memcpy(&head, orders->buffer.bytes + *at, sizeof head);
        *at += sizeof head + head.size;
        if (head.kind == kind)
            return orders->buffer.bytes + *at - head.size;
    }
    return NULL;
}

/* Ends the job unless its timer is deleted in time. On a dead mount, the job would never start. */
struct watchdog {
    const struct post *post;
    const char *path;
    timer_t timer;
};

static void give_up_on_path(union sigval value)
{
    const struct watchdog *watchdog = value.sival_ptr;
    post_complain(watchdog->post, "has waited %d s for %s: is its server down?",
                  (int)(GIVE_UP_NS / NS_PER_S), watchdog->path);
    _exit(STATUS_TROUBLE);
}

static void start_watchdog(struct watchdog *watchdog)
{
    struct sigevent event = {.sigev_value.sival_ptr = watchdog, .sigev_notify = SIGEV_THREAD};
    event.sigev_notify_function = give_up_on_path;
    struct itimerspec once = {.it_value.tv_sec = GIVE_UP_NS / NS_PER_S};
    if (timer_create(CLOCK_MONOTONIC, &event, &watchdog->timer) ||
        timer_settime(watchdog->timer, 0, &once, NULL))
        post_check(watchdog->post, -errno);
}

static bool enter_folder(const struct setup *setup)
{
    const char *folder = next_order(&setup->orders, ORDER_FOLDER, &(size_t){0});
    struct watchdog watchdog = {.post = &setup->post, .path = folder};
    start_watchdog(&watchdog);
    bool entered = !folder || chdir(folder) == 0;
    timer_delete(watchdog.timer);
    if (!entered)
        post_complain(&setup->post, "cannot enter %s, where the relative paths start: %s", folder,
                      strerror(errno));
    return all_agree(entered);
}

static bool has_own_inodes(const struct mount *mount)
{
    const char *option = mount->kind->server_inodes_option;
    return mount->kind->own_inodes && !(option && mount_has_option(mount, option));
}

/* Returns 0 or an errno. */
static int inspect_root(const struct post *post, const char *root, struct root_facts *facts)
{
    struct watchdog watchdog = {.post = post, .path = root};
    start_watchdog(&watchdog);
    struct stat status = {0};
    struct statfs system = {0};
    struct mount mount;
    /* The statfs sets off an automount, if there is one. */
    int fd = lstat(root, &status) || (S_ISDIR(status.st_mode) && statfs(root, &system))
                 ? -1
                 : open(root, O_PATH | O_NOFOLLOW);
    int error = fd < 0 || fstat(fd, &status) || fstatfs(fd, &system) ? errno : 0;
    timer_delete(watchdog.timer);
    *facts = (struct root_facts){(uint32_t)system.f_type, status.st_ino, ""};
    if (!error && mount_describe(0, mount_id_of(fd), &mount) == 0 && has_own_inodes(&mount)) {
        facts->inode = 0;
        strcpy(facts->type, mount.fs_type);
    }
    if (fd >= 0)
        close(fd);
    return error;
}

/* A client that lacks a mount sees the empty folder beneath it, and would count nothing there. */
static bool check_root(const struct post *post, const char *root)
{
    struct root_facts own = {0};
    int error = inspect_root(post, root, &own);
    struct root_facts leaders = own;
    if (error)
        post_complain(post, "cannot see %s: %s", root, strerror(error));
    if (!all_agree(!error))
        return false;
    MPI_Bcast(&leaders, sizeof leaders, MPI_BYTE, LEADER, MPI_COMM_WORLD);
    bool same = own.file_system == leaders.file_system && own.inode == leaders.inode &&
                strcmp(own.type, leaders.type) == 0;
    if (!same)
        post_complain(post,
                      "cannot see %s: it has something else there than rank 0 has. Is it mounted?",
                      root);
    return all_agree(same);
}

/* As realpath, except that a link at the end is not followed, since the walk does not follow it. */
static char *resolve_root(const char *root)
{
    struct stat status;
    if (lstat(root, &status) || !S_ISLNK(status.st_mode))
        return realpath(root, NULL);
    const char *slash = strrchr(root, '/'), *name = slash ? slash + 1 : root;
    char above[PATH_MAX], real[PATH_MAX], *path;
    snprintf(above, sizeof above, "%.*s.", (int)(name - root), root);
    if (!realpath(above, real) || asprintf(&path, "%s/%s", real[1] ? real : "", name) < 0)
        return NULL;
    return path;
}

/* What keeps overlapping roots from counting twice is known to one rank only. */
static bool check_overlap(const struct setup *setup)
{
    char *real[MAX_ROOTS] = {0};
    bool apart = true;
    for (unsigned i = 0; i < setup->root_count && apart && setup->post.rank == LEADER; i++) {
        real[i] = resolve_root(setup->roots[i]);
        for (unsigned other = 0; other < i && apart && real[i]; other++) {
            apart = !real[other] ||
                    !(path_is_within(real[i], real[other]) || path_is_within(real[other], real[i]));
            if (!apart)
                post_complain(
                    &setup->post,
                    "finds that %s and %s overlap, which --launcher cannot count: leave one out",
                    setup->roots[other], setup->roots[i]);
        }
    }
    for (unsigned i = 0; i < setup->root_count; i++)
        free(real[i]);
    return all_agree(apart);
}

/* A root that cannot be read is an error of the walk, unless that leaves nothing to walk. */
static bool check_readable(const struct setup *setup)
{
    bool any = setup->post.rank != LEADER;
    for (unsigned i = 0; i < setup->root_count && !any; i++) {
        int fd = open(setup->roots[i], O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
        any = fd >= 0 || errno == ENOTDIR || errno == ELOOP;
        if (fd >= 0)
            close(fd);
    }
    if (!any)
        post_complain(&setup->post, "cannot read %s: %s", setup->roots[setup->root_count - 1],
                      strerror(errno));
    return all_agree(any);
}

static bool check_roots(struct setup *setup)
{
    const char *root;
    for (size_t at = 0; (root = next_order(&setup->orders, ORDER_ROOT, &at));) {
        setup->roots[setup->root_count++] = root;
        if (!check_root(&setup->post, root))
            return false;
    }
    return check_overlap(setup) && check_readable(setup);
}

static struct walktop_walk *create_walk(const struct setup *setup)
{
    struct start_order start;
    memcpy(&start, next_order(&setup->orders, ORDER_START, &(size_t){0}), sizeof start);
    struct walktop_walk *walk = walktop_walk_create(start.flags);
    int error = walk ? walktop_walk_set_op(walk, start.op, start.read_limit) : -errno;
    for (unsigned i = 0; i < setup->root_count && !error; i++)
        error = walktop_walk_add_root(walk, setup->roots[i]);
    const char *glob;
    for (size_t at = 0; !error && (glob = next_order(&setup->orders, ORDER_EXCLUDE, &at));)
        error = walktop_walk_exclude(walk, glob);
    post_check(&setup->post, error);
    return walk;
}

static void walk_together(struct setup *setup, struct leader *leader)
{
    struct walktop_walk *walk = create_walk(setup);
    struct member *member = member_create(&setup->post, walk);
    post_check(&setup->post, member ? 0 : -ENOMEM);
    for (;;) {
        for (struct message message; post_receive(&setup->post, &message);) {
            if (message.tag == TAG_REPORT)
                leader_take_report(leader, &message);
            else
                member_take(member, &message);
        }
        if (!member_work(member))
            return;
        member_nap(member, leader && leader_work(leader, walk));
    }
}

int main(int argc, char **argv)
{
    if (argc != 2 || *argv[1] == '-') {
        fprintf(stderr, "walktop-rank %s is started by `walktop --launcher`; see `man walktop`.\n",
                walktop_version());
        return STATUS_TROUBLE;
    }
    signal(SIGPIPE, SIG_IGN);
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &(int){0});

    struct setup setup = {0};
    post_open(&setup.post);
    struct leader *leader = setup.post.rank == LEADER ? leader_create(&setup.post) : NULL;
    post_check(&setup.post, setup.post.rank == LEADER && !leader ? -ENOMEM : 0);
    bool ready = check_version(&setup.post, argv[1]) && check_launcher(&setup.post) &&
                 share_job(&setup, leader) && enter_folder(&setup) && check_roots(&setup);
    if (ready)
        walk_together(&setup, leader);
    MPI_Finalize();
    /* A status of failure would only bury the cause under the launcher's own account of it. And
     * nothing is freed or joined, since a worker may be stuck for good. */
    _exit(0);
}
