#include "watch/sleep.h"

#include <string.h>
#include <sys/syscall.h>

#include "base/common.h"

static const struct {
    enum walktop_activity activity;
    enum walktop_reason reason;
} meanings[] = {
    [SLEEP_UNKNOWN] = {WALKTOP_ACTIVITY_OTHER, WALKTOP_REASON_UNATTRIBUTED},
    [SLEEP_METADATA] = {WALKTOP_ACTIVITY_WORK, WALKTOP_REASON_STORAGE_METADATA},
    [SLEEP_FILE_READ] = {WALKTOP_ACTIVITY_WORK, WALKTOP_REASON_STORAGE_READ},
    [SLEEP_FILE_WRITE] = {WALKTOP_ACTIVITY_WORK, WALKTOP_REASON_STORAGE_WRITE},
    [SLEEP_FILE_SYNC] = {WALKTOP_ACTIVITY_WORK, WALKTOP_REASON_STORAGE_SYNC},
    [SLEEP_PIPE_WRITE] = {WALKTOP_ACTIVITY_SEND, WALKTOP_REASON_MERGE_BACKPRESSURE},
    [SLEEP_SOCKET_WRITE] = {WALKTOP_ACTIVITY_SEND, WALKTOP_REASON_NETWORK},
    [SLEEP_SOCKET_READ] = {WALKTOP_ACTIVITY_WORK, WALKTOP_REASON_NETWORK},
    [SLEEP_PEERS] = {WALKTOP_ACTIVITY_STARVED, WALKTOP_REASON_PEERS},
    [SLEEP_INPUT] = {WALKTOP_ACTIVITY_STARVED, WALKTOP_REASON_OPERATOR_PENDING},
};

enum walktop_activity sleep_activity(enum sleep sleep)
{
    return meanings[sleep].activity;
}

enum walktop_reason sleep_reason(enum sleep sleep)
{
    return meanings[sleep].reason;
}

/* ---- By the system call. Newer ones are listed where the headers have them. ---- */

/* clang-format off */
#define METADATA(operand) {SLEEP_METADATA, OPERAND_##operand, DOUBT_NONE}
#define OPENING(operand) {SLEEP_METADATA, OPERAND_##operand, DOUBT_FIFO}
#define READING {SLEEP_FILE_READ, OPERAND_DESCRIPTOR, DOUBT_DESCRIPTOR}
#define WRITING {SLEEP_FILE_WRITE, OPERAND_DESCRIPTOR, DOUBT_DESCRIPTOR}
#define ON_FILE(sleep) {SLEEP_FILE_##sleep, OPERAND_DESCRIPTOR, DOUBT_NONE}
#define PLAIN(sleep) {SLEEP_##sleep, OPERAND_NONE, DOUBT_NONE}
#define UNCLEAR(doubt) {SLEEP_UNKNOWN, OPERAND_NONE, DOUBT_##doubt}

static const struct call calls[] = {
#if defined(__x86_64__) && defined(__LP64__) || defined(__aarch64__)
    [SYS_openat] = OPENING(PATH_AT),
    [SYS_getdents64] = METADATA(DESCRIPTOR),   [SYS_close] = METADATA(DESCRIPTOR),
    [SYS_fstat] = METADATA(DESCRIPTOR),        [SYS_fstatfs] = METADATA(DESCRIPTOR),
    [SYS_fchdir] = METADATA(DESCRIPTOR),       [SYS_ftruncate] = METADATA(DESCRIPTOR),
    [SYS_fchmod] = METADATA(DESCRIPTOR),       [SYS_fchown] = METADATA(DESCRIPTOR),
    [SYS_fgetxattr] = METADATA(DESCRIPTOR),    [SYS_flistxattr] = METADATA(DESCRIPTOR),
    [SYS_fsetxattr] = METADATA(DESCRIPTOR),    [SYS_fremovexattr] = METADATA(DESCRIPTOR),
    [SYS_newfstatat] = METADATA(PATH_AT),      [SYS_statx] = METADATA(PATH_AT),
    [SYS_faccessat] = METADATA(PATH_AT),       [SYS_readlinkat] = METADATA(PATH_AT),
    [SYS_mkdirat] = METADATA(PATH_AT),         [SYS_mknodat] = METADATA(PATH_AT),
    [SYS_unlinkat] = METADATA(PATH_AT),        [SYS_linkat] = METADATA(PATH_AT),
    [SYS_renameat] = METADATA(PATH_AT),        [SYS_renameat2] = METADATA(PATH_AT),
    [SYS_fchmodat] = METADATA(PATH_AT),        [SYS_fchownat] = METADATA(PATH_AT),
    [SYS_utimensat] = METADATA(PATH_AT),       [SYS_name_to_handle_at] = METADATA(PATH_AT),
    [SYS_statfs] = METADATA(PATH),             [SYS_chdir] = METADATA(PATH),
    [SYS_truncate] = METADATA(PATH),
    [SYS_getxattr] = METADATA(PATH),           [SYS_lgetxattr] = METADATA(PATH),
    [SYS_listxattr] = METADATA(PATH),          [SYS_llistxattr] = METADATA(PATH),
    [SYS_setxattr] = METADATA(PATH),           [SYS_lsetxattr] = METADATA(PATH),
    [SYS_removexattr] = METADATA(PATH),        [SYS_lremovexattr] = METADATA(PATH),
    [SYS_ioctl] = {SLEEP_METADATA, OPERAND_DESCRIPTOR, DOUBT_DESCRIPTOR},
    [SYS_symlinkat] = PLAIN(METADATA),         [SYS_open_by_handle_at] = PLAIN(METADATA),

    [SYS_read] = READING,                      [SYS_write] = WRITING,
    [SYS_readv] = READING,                     [SYS_writev] = WRITING,
    [SYS_pread64] = READING,                   [SYS_pwrite64] = WRITING,
    [SYS_preadv] = READING,                    [SYS_pwritev] = WRITING,
    [SYS_preadv2] = READING,                   [SYS_pwritev2] = WRITING,
    [SYS_readahead] = ON_FILE(READ),           [SYS_fadvise64] = ON_FILE(READ),
    [SYS_fallocate] = ON_FILE(WRITE),          [SYS_copy_file_range] = PLAIN(FILE_WRITE),
    [SYS_fsync] = ON_FILE(SYNC),               [SYS_fdatasync] = ON_FILE(SYNC),
    [SYS_syncfs] = ON_FILE(SYNC),              [SYS_sync_file_range] = ON_FILE(SYNC),
    [SYS_sync] = PLAIN(FILE_SYNC),             [SYS_msync] = PLAIN(FILE_SYNC),

    [SYS_recvfrom] = PLAIN(SOCKET_READ),       [SYS_sendto] = PLAIN(SOCKET_WRITE),
    [SYS_recvmsg] = PLAIN(SOCKET_READ),        [SYS_sendmsg] = PLAIN(SOCKET_WRITE),
    [SYS_recvmmsg] = PLAIN(SOCKET_READ),       [SYS_sendmmsg] = PLAIN(SOCKET_WRITE),
    [SYS_connect] = PLAIN(SOCKET_READ),

    [SYS_futex] = PLAIN(PEERS),                [SYS_flock] = PLAIN(PEERS),
    [SYS_wait4] = PLAIN(PEERS),                [SYS_waitid] = PLAIN(PEERS),
    [SYS_semop] = PLAIN(PEERS),                [SYS_semtimedop] = PLAIN(PEERS),
    [SYS_clone] = PLAIN(PEERS), /* as vfork */

    [SYS_ppoll] = PLAIN(INPUT),                [SYS_pselect6] = PLAIN(INPUT),
    [SYS_epoll_pwait] = PLAIN(INPUT),
    [SYS_nanosleep] = PLAIN(INPUT),            [SYS_clock_nanosleep] = PLAIN(INPUT),
    [SYS_rt_sigsuspend] = PLAIN(INPUT),        [SYS_rt_sigtimedwait] = PLAIN(INPUT),
    [SYS_accept] = PLAIN(INPUT),               [SYS_accept4] = PLAIN(INPUT),
    [SYS_msgrcv] = PLAIN(INPUT),               [SYS_mq_timedreceive] = PLAIN(INPUT),

    /* Each of these may wait at either of two ends, or goes on with another call. */
    [SYS_sendfile] = UNCLEAR(ALL),             [SYS_splice] = UNCLEAR(ALL),
    [SYS_tee] = UNCLEAR(ALL),                  [SYS_vmsplice] = UNCLEAR(ALL),
    [SYS_execve] = UNCLEAR(ALL),               [SYS_restart_syscall] = UNCLEAR(ALL),

#ifdef __x86_64__ /* calls that later architectures never had */
    [SYS_open] = OPENING(PATH),                [SYS_creat] = OPENING(PATH),
    [SYS_getdents] = METADATA(DESCRIPTOR),     [SYS_futimesat] = METADATA(PATH_AT),
    [SYS_stat] = METADATA(PATH),               [SYS_lstat] = METADATA(PATH),
    [SYS_access] = METADATA(PATH),             [SYS_readlink] = METADATA(PATH),
    [SYS_mkdir] = METADATA(PATH),              [SYS_rmdir] = METADATA(PATH),
    [SYS_link] = METADATA(PATH),               [SYS_unlink] = METADATA(PATH),
    [SYS_rename] = METADATA(PATH),             [SYS_mknod] = METADATA(PATH),
    [SYS_chown] = METADATA(PATH),              [SYS_lchown] = METADATA(PATH),
    [SYS_utime] = METADATA(PATH),              [SYS_utimes] = METADATA(PATH),
    [SYS_chmod] = METADATA(PATH),              [SYS_symlink] = PLAIN(METADATA),
    [SYS_fork] = PLAIN(PEERS),                 [SYS_vfork] = PLAIN(PEERS),
    [SYS_poll] = PLAIN(INPUT),                 [SYS_select] = PLAIN(INPUT),
    [SYS_epoll_wait] = PLAIN(INPUT),           [SYS_pause] = PLAIN(INPUT),
#endif
#ifdef SYS_io_uring_enter
    [SYS_io_uring_enter] = UNCLEAR(IO_URING),
#endif
#ifdef SYS_clone3
    [SYS_clone3] = PLAIN(PEERS),
#endif
#ifdef SYS_openat2
    [SYS_openat2] = OPENING(PATH_AT),
#endif
#ifdef SYS_faccessat2
    [SYS_faccessat2] = METADATA(PATH_AT),
#endif
#ifdef SYS_epoll_pwait2
    [SYS_epoll_pwait2] = PLAIN(INPUT),
#endif
#ifdef SYS_futex_waitv
    [SYS_futex_waitv] = PLAIN(PEERS),
#endif
#ifdef SYS_fchmodat2
    [SYS_fchmodat2] = METADATA(PATH_AT),
#endif
#else
#define NO_TABLE_OF_CALLS
    UNCLEAR(ALL)
#endif
};
/* clang-format on */

struct call call_by_number(long number)
{
#ifdef NO_TABLE_OF_CALLS
    number = 0;
#endif
    return (unsigned long)number < COUNT_OF(calls) ? calls[number] : (struct call){0};
}

/* ---- By the kernel function, whose name changes a little between releases ---- */

/* A request to a file server does not show what it asks for, and passes for metadata. */
static const struct {
    const char *part;
    enum sleep sleep;
} functions[] = {
    {"SocketTk_poll", SLEEP_METADATA}, /* BeeGFS; the first that matches counts */
    {"futex", SLEEP_PEERS},
    {"do_wait_intr", SLEEP_INPUT},
    {"do_wait", SLEEP_PEERS},
    {"kernel_clone", SLEEP_PEERS},
    {"_do_fork", SLEEP_PEERS},
    {"pipe_write", SLEEP_PIPE_WRITE},
    {"pipe_wait_writable", SLEEP_PIPE_WRITE},
    {"wait_for_space", SLEEP_PIPE_WRITE},
    {"pipe_read", SLEEP_INPUT},
    {"pipe_wait_readable", SLEEP_INPUT},
    {"wait_for_partner", SLEEP_INPUT},
    {"fifo_open", SLEEP_INPUT},
    {"poll", SLEEP_INPUT},
    {"do_select", SLEEP_INPUT},
    {"nanosleep", SLEEP_INPUT},
    {"sigsuspend", SLEEP_INPUT},
    {"sigtimedwait", SLEEP_INPUT},
    {"sys_pause", SLEEP_INPUT},
    {"sk_wait_data", SLEEP_SOCKET_READ},
    {"unix_stream_read", SLEEP_SOCKET_READ},
    {"unix_stream_data_wait", SLEEP_SOCKET_READ},
    {"sk_stream_wait_memory", SLEEP_SOCKET_WRITE},
    {"sock_alloc_send", SLEEP_SOCKET_WRITE},
    {"request_wait_answer", SLEEP_METADATA},
    {"fuse_simple_request", SLEEP_METADATA},
    {"fuse_lock_inode", SLEEP_METADATA},
    {"rpc_wait", SLEEP_METADATA},
    {"nfs_wait", SLEEP_METADATA},
    {"ptlrpc_set_wait", SLEEP_METADATA},
    {"obd_get_request_slot", SLEEP_METADATA},
    {"ceph_mdsc", SLEEP_METADATA},
    {"wait_for_response", SLEEP_METADATA},
    {"p9_client_rpc", SLEEP_METADATA},
    {"d_alloc_parallel", SLEEP_METADATA},
    {"wait_on_buffer", SLEEP_METADATA},
    {"xfs_buf_", SLEEP_METADATA},
    {"jbd2_log_wait_commit", SLEEP_FILE_SYNC},
    {"balance_dirty_pages", SLEEP_FILE_WRITE},
    {"writeback", SLEEP_FILE_WRITE},
    {"folio_wait_bit", SLEEP_FILE_READ},
    {"wait_on_page_bit", SLEEP_FILE_READ},
    {"lock_page", SLEEP_FILE_READ},
    {"filemap_", SLEEP_FILE_READ},
};

enum sleep sleep_by_kernel_function(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(functions); i++)
        if (strstr(name, functions[i].part))
            return functions[i].sleep;
    return SLEEP_UNKNOWN;
}
