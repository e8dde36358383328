/* What passes the gate: opening, listing, stating, changing names and attributes, and reading or
 * closing a regular file. Writes do not, since they mostly go to the page cache, and a program's
 * log should not stop at a gate. Each function is here under every name by which programs reach it.
 */
#include "preload/preload.h"

#include <dirent.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>

#include "base/statx.h"

enum {
    REMEMBERED_DESCRIPTORS = 4096
};

/* ---- What is on storage ---- */

/* Asking the kernel before every call would slow down a program that reads a pipe. */
enum descriptor_kind {
    DESCRIPTOR_UNKNOWN,
    DESCRIPTOR_OPENED, /* by name, so it is probably a file */
    DESCRIPTOR_NO_FILE
};

static atomic_uchar descriptors[REMEMBERED_DESCRIPTORS];

static enum descriptor_kind kind_of(long word)
{
    unsigned descriptor = (unsigned)word;
    return descriptor < REMEMBERED_DESCRIPTORS ? descriptors[descriptor] : DESCRIPTOR_UNKNOWN;
}

static void remember(long word, enum descriptor_kind kind)
{
    if ((unsigned)word < REMEMBERED_DESCRIPTORS)
        atomic_store_explicit(&descriptors[(unsigned)word], kind, memory_order_relaxed);
}

/* Its number is about to mean something else. Returns whether it was probably a file. */
static bool forget(long descriptor)
{
    bool file = kind_of(descriptor) == DESCRIPTOR_OPENED;
    remember(descriptor, DESCRIPTOR_UNKNOWN);
    return file;
}

static bool forget_stream(FILE *stream)
{
    int error = errno; /* which a stream without a descriptor sets */
    bool file = forget(fileno(stream));
    errno = error;
    return file;
}

static bool is_file(long descriptor);

/* A stat of a pipe never waits, so it may pass the gate by mistake. A read may not. */
static bool may_be_file(long descriptor)
{
    return kind_of(descriptor) == DESCRIPTOR_OPENED || is_file(descriptor);
}

/* Some programs begin with thousands of calls in /proc, which would pass for very fast storage. */
static bool names_no_storage(long folder, const char *path)
{
    if (*path != '/')
        return !*path && kind_of(folder) == DESCRIPTOR_NO_FILE;
    return (begins(path, "/proc/") || begins(path, "/sys/") || begins(path, "/dev/")) &&
           !strstr(path, "/fd/") && !strstr(path, "/root/") && !strstr(path, "/cwd/");
}

/* Whether readdir will go to the kernel. No C library has a function that tells, but each has begun
 * its DIR like this for decades. A wrong answer only gates a call too many or too few. */
static bool is_used_up(const void *directory)
{
    const struct {
#ifdef __GLIBC__
        int descriptor, lock;
        size_t allocation, end, position;
#else
        off_t told;
        int descriptor, position, end;
#endif
    } *buffer = directory;
    return buffer && buffer->position >= buffer->end &&
           kind_of(buffer->descriptor) != DESCRIPTOR_NO_FILE;
}

/* ---- The ways to pass ---- */

enum opened {
    OPENS_NOTHING,
    OPENS_DESCRIPTOR,
    OPENS_STREAM,
    OPENS_DIRECTORY
};

static inline long pass_if(bool gated, enum call_kind call, real_function *real, WORDS)
{
    if (!gated)
        return real(a, b, c, d, e, f);
    struct gate_pass pass;
    passage_begin(&pass, call);
    long result = real(a, b, c, d, e, f);
    passage_end(&pass, true);
    return result;
}

/* The path is read only once the kernel has, so a bad pointer still gives EFAULT. */
static inline long pass_by_path(enum opened opens, long folder, const char *path,
                                real_function *real, WORDS)
{
    struct gate_pass pass;
    passage_begin(&pass, opens ? CALL_OPEN : CALL_STAT);
    int before = errno;
    errno = 0;
    long result = real(a, b, c, d, e, f);
    int error = errno;
    bool counts =
        !(path && (!error || error == ENOENT || error == EACCES) && names_no_storage(folder, path));
    passage_end(&pass, counts);
    if (opens == OPENS_DESCRIPTOR || (opens && result))
        remember(opens == OPENS_STREAM      ? fileno(POINTER(result))
                 : opens == OPENS_DIRECTORY ? dirfd(POINTER(result))
                                            : result,
                 counts ? DESCRIPTOR_OPENED : DESCRIPTOR_NO_FILE);
    errno = error ? error : before;
    return result;
}

/* clang-format off */
#define PASSES_IF(name, gated, call) \
    STAND_IN(name) { return pass_if(gated, call, REAL(name), a, b, c, d, e, f); }
#define NAMES(name, opens, folder, path) \
    STAND_IN(name) { return pass_by_path(opens, folder, POINTER(path), REAL(name), a, b, c, d, e, f); }
#define OPENS(name) NAMES(name, OPENS_DESCRIPTOR, -1, a)
#define OPENS_AT(name) NAMES(name, OPENS_DESCRIPTOR, a, b)
#define BY_PATH(name) NAMES(name, OPENS_NOTHING, -1, a)
#define BY_PATH_AT(name) NAMES(name, OPENS_NOTHING, a, b)
#define BY_DESCRIPTOR(name) PASSES_IF(name, may_be_file(a), CALL_STAT)
#define LISTS(name) PASSES_IF(name, true, CALL_LIST)
#define READS_NAME(name) PASSES_IF(name, is_used_up(POINTER(a)), CALL_LIST)
#define READS(name) PASSES_IF(name, is_file(a), CALL_READ)
#define REPLACES(name, descriptor) \
    STAND_IN(name) { forget(descriptor); return REAL(name)(a, b, c, d, e, f); }

OPENS(open) OPENS_AT(openat) OPENS(creat) OPENS(mkstemp) OPENS(mkostemp)
NAMES(fopen, OPENS_STREAM, -1, a) NAMES(opendir, OPENS_DIRECTORY, -1, a) BY_DESCRIPTOR(fdopendir)

READS_NAME(readdir) READS_NAME(readdir_r)
LISTS(scandir) /* the calls inside it cannot be seen, so it counts as one */

BY_PATH(stat) BY_PATH(lstat) BY_PATH_AT(fstatat) BY_PATH_AT(statx) BY_DESCRIPTOR(fstat)
BY_PATH(statfs) BY_PATH(statvfs) BY_DESCRIPTOR(fstatfs)
BY_PATH(access) BY_PATH(euidaccess) BY_PATH(eaccess) BY_PATH_AT(faccessat) BY_PATH(chdir)
BY_PATH(readlink) BY_PATH_AT(readlinkat)
BY_PATH(getxattr) BY_PATH(lgetxattr) BY_DESCRIPTOR(fgetxattr)
BY_PATH(listxattr) BY_PATH(llistxattr) BY_DESCRIPTOR(flistxattr)

BY_PATH(mkdir) BY_PATH_AT(mkdirat) BY_PATH(rmdir) BY_PATH(unlink) BY_PATH_AT(unlinkat) BY_PATH(remove)
BY_PATH(rename) BY_PATH_AT(renameat) BY_PATH_AT(renameat2) BY_PATH(link) BY_PATH_AT(linkat)
PASSES_IF(symlink, true, CALL_STAT) PASSES_IF(symlinkat, true, CALL_STAT)
BY_PATH(chmod) BY_PATH(lchmod) BY_PATH_AT(fchmodat) BY_DESCRIPTOR(fchmod)
BY_PATH(chown) BY_PATH(lchown) BY_PATH_AT(fchownat) BY_DESCRIPTOR(fchown)
BY_PATH(utime) BY_PATH(utimes) PASSES_IF(utimensat, true, CALL_STAT) BY_DESCRIPTOR(futimens)
BY_PATH(setxattr) BY_PATH(lsetxattr)

READS(read) READS(readv) READS(pread) READS(preadv) READS(copy_file_range)

#ifdef __GLIBC__
/* The names for large files, and those of _FORTIFY_SOURCE. */
OPENS(open64) OPENS_AT(openat64) OPENS(creat64) OPENS(mkstemp64) OPENS(mkostemp64)
OPENS(__open_2) OPENS(__open64_2) OPENS_AT(__openat_2) OPENS_AT(__openat64_2)
NAMES(fopen64, OPENS_STREAM, -1, a) READS_NAME(readdir64) READS_NAME(readdir64_r) LISTS(getdents64)
BY_PATH(stat64) BY_PATH(lstat64) BY_PATH_AT(fstatat64) BY_DESCRIPTOR(fstat64)
BY_PATH(statfs64) BY_PATH(statvfs64) BY_DESCRIPTOR(fstatfs64)
BY_PATH(__readlink_chk) BY_PATH_AT(__readlinkat_chk)
READS(pread64) READS(preadv64) READS(__read_chk) READS(__pread_chk) READS(__pread64_chk)
/* The stats of glibc before 2.33, which take a version first. */
BY_PATH_AT(__xstat) BY_PATH_AT(__xstat64) BY_PATH_AT(__lxstat) BY_PATH_AT(__lxstat64)
NAMES(__fxstatat, OPENS_NOTHING, b, c) NAMES(__fxstatat64, OPENS_NOTHING, b, c)
PASSES_IF(__fxstat, may_be_file(b), CALL_STAT) PASSES_IF(__fxstat64, may_be_file(b), CALL_STAT)
/* More that count as one call each. */
LISTS(scandir64) LISTS(scandirat) LISTS(scandirat64)
LISTS(fts_read) LISTS(fts64_read) LISTS(fts_children) LISTS(fts64_children)
#endif

/* To close a file takes a request on NFS 4, and waits for its writes. A directory takes none. */
PASSES_IF(close, forget(a), CALL_CLOSE) PASSES_IF(fclose, a && forget_stream(POINTER(a)), CALL_CLOSE)
REPLACES(dup2, b) REPLACES(dup3, b) REPLACES(closedir, a ? dirfd(POINTER(a)) : -1)
    /* clang-format on */

    /* ---- nftw, which is inside the gate except while it calls the program back ---- */

    struct tree_walk {
    real_function *visit;
    struct gate_pass pass;
};

static _Thread_local struct tree_walk *tree_walk __attribute__((tls_model("initial-exec")));

static long visit_outside(long a, long b, long c, long d)
{
    struct tree_walk *walk = tree_walk;
    passage_end(&walk->pass, true);
    long result = walk->visit(a, b, c, d);
    tree_walk = walk; /* the program may have walked another tree meanwhile */
    passage_begin(&walk->pass, CALL_LIST);
    return result;
}

static long walk_tree(real_function *real, WORDS)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the word was a pointer to begin with */
    struct tree_walk walk = {.visit = (real_function *)b}, *outer = tree_walk;
    tree_walk = &walk;
    passage_begin(&walk.pass, CALL_LIST);
    long result = real(a, visit_outside, c, d, e, f);
    passage_end(&walk.pass, true);
    tree_walk = outer;
    return result;
}

/* clang-format off */
#define WALKS(name, version) \
    STAND_IN_VERSION(name, version, WORDS) { return walk_tree(REAL(name), a, b, c, d, e, f); }
WALKS(ftw, NULL) WALKS(nftw, "GLIBC_2.3.3")
#ifdef __GLIBC__
WALKS(ftw64, NULL) WALKS(nftw64, "GLIBC_2.3.3")
#endif
    /* clang-format on */

    /* ---- Calls by number ---- */

    /* A seccomp filter may kill the process for a call that only the gate makes. */
    STAND_IN(prctl)
{
    if ((int)a == PR_SET_SECCOMP)
        preload_memory = NULL;
    return REAL(prctl)(a, b, c, d, e, f);
}

static enum call_kind call_of_number(long number)
{
    switch (number) {
#ifdef SYS_openat2
    case SYS_openat2:
#endif
    case SYS_openat:
        return CALL_OPEN;
#ifdef SYS_getdents
    case SYS_getdents:
#endif
    case SYS_getdents64:
        return CALL_LIST;
#ifdef SYS_newfstatat
    case SYS_newfstatat:
#endif
    case SYS_statx:
        return CALL_STAT;
    default:
        return CALL_NONE;
    }
}

STAND_IN_VERSION(syscall, NULL, long number, WORDS)
{
    if (number == SYS_seccomp)
        preload_memory = NULL;
    enum call_kind call = call_of_number(number);
    if (call == CALL_NONE)
        return REAL(syscall)(number, a, b, c, d, e, f);
    long result = pass_if(true, call, REAL(syscall), number, a, b, c, d, e);
    if (call == CALL_OPEN)
        remember(result, DESCRIPTOR_OPENED);
    return result;
}

/* The type is in the kernel's memory, so no server is asked. */
static bool is_file(long descriptor)
{
    if (!preload_memory || kind_of(descriptor) == DESCRIPTOR_NO_FILE)
        return false;
    int error = errno;
    struct statx status;
    bool found = REAL(syscall)(SYS_statx, descriptor, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC,
                               STATX_TYPE, &status) == 0;
    errno = error;
    bool file = found && (S_ISREG(status.stx_mode) || S_ISDIR(status.stx_mode));
    if (found)
        remember(descriptor, file ? DESCRIPTOR_OPENED : DESCRIPTOR_NO_FILE);
    return file;
}
