/* What passes the gate: opening, listing, stating, changing names and attributes, and reading a
 * regular file. Writes do not, since they mostly go to the page cache, and a program's log should
 * not stop at a gate. Each function is here under every name by which programs reach it. */
#include "preload/preload.h"

#include <dirent.h>
#include <stdio.h>
#include <sys/prctl.h>

#include "base/statx.h"

enum {
    REMEMBERED_DESCRIPTORS = 4096
};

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

static long remember(long word, enum descriptor_kind kind)
{
    if ((unsigned)word < REMEMBERED_DESCRIPTORS)
        atomic_store_explicit(&descriptors[(unsigned)word], kind, memory_order_relaxed);
    return word;
}

static bool is_file(long descriptor);

static inline long pass_if(bool gated, enum call_kind call, real_function *real, WORDS)
{
    if (!gated)
        return real(a, b, c, d, e, f);
    struct gate_pass pass;
    passage_begin(&pass, call);
    long result = real(a, b, c, d, e, f);
    passage_end(&pass);
    return result;
}

/* A stat of a pipe never waits, so it may pass the gate by mistake. A read may not. */
static bool may_be_file(long descriptor)
{
    return kind_of(descriptor) == DESCRIPTOR_OPENED || is_file(descriptor);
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
    return buffer && buffer->position >= buffer->end;
}

static long remember_stream(long stream)
{
    if (stream && stream != -1)
        remember(fileno(POINTER(stream)), DESCRIPTOR_OPENED);
    return stream;
}

static long remember_directory(long directory)
{
    if (directory)
        remember(dirfd(POINTER(directory)), DESCRIPTOR_OPENED);
    return directory;
}

/* clang-format off */
#define PASS(name, gated, call) pass_if(gated, call, REAL(name), a, b, c, d, e, f)
#define OPENS(name) STAND_IN(name) { return remember(PASS(name, true, CALL_OPEN), DESCRIPTOR_OPENED); }
#define OPENS_STREAM(name) STAND_IN(name) { return remember_stream(PASS(name, true, CALL_OPEN)); }
#define LISTS(name) STAND_IN(name) { return PASS(name, true, CALL_LIST); }
#define READS_NAME(name) STAND_IN(name) { return PASS(name, is_used_up(POINTER(a)), CALL_LIST); }
#define BY_PATH(name) STAND_IN(name) { return PASS(name, true, CALL_STAT); }
#define BY_DESCRIPTOR(name, word) STAND_IN(name) { return PASS(name, may_be_file(word), CALL_STAT); }
#define READS(name) STAND_IN(name) { return PASS(name, is_file(a), CALL_READ); }

OPENS(open) OPENS(open64) OPENS(openat) OPENS(openat64) OPENS(creat) OPENS(creat64)
OPENS(__open_2) OPENS(__open64_2) OPENS(__openat_2) OPENS(__openat64_2)
OPENS(mkstemp) OPENS(mkstemp64) OPENS(mkostemp) OPENS(mkostemp64)
OPENS_STREAM(fopen) OPENS_STREAM(fopen64)
STAND_IN(opendir) { return remember_directory(PASS(opendir, true, CALL_OPEN)); }
STAND_IN(fdopendir) { return PASS(fdopendir, true, CALL_OPEN); }

READS_NAME(readdir) READS_NAME(readdir64) READS_NAME(readdir_r) READS_NAME(readdir64_r)
LISTS(getdents64)
/* The calls inside these cannot be seen, so each counts as one. */
LISTS(scandir) LISTS(scandir64) LISTS(scandirat) LISTS(scandirat64)
LISTS(fts_read) LISTS(fts64_read) LISTS(fts_children) LISTS(fts64_children)

BY_PATH(stat) BY_PATH(stat64) BY_PATH(lstat) BY_PATH(lstat64) BY_PATH(fstatat) BY_PATH(fstatat64)
BY_PATH(__xstat) BY_PATH(__xstat64) BY_PATH(__lxstat) BY_PATH(__lxstat64)
BY_PATH(__fxstatat) BY_PATH(__fxstatat64) BY_PATH(statx)
BY_DESCRIPTOR(fstat, a) BY_DESCRIPTOR(fstat64, a) BY_DESCRIPTOR(__fxstat, b) BY_DESCRIPTOR(__fxstat64, b)
BY_PATH(statfs) BY_PATH(statfs64) BY_PATH(statvfs) BY_PATH(statvfs64)
BY_DESCRIPTOR(fstatfs, a) BY_DESCRIPTOR(fstatfs64, a)
BY_PATH(access) BY_PATH(faccessat) BY_PATH(euidaccess) BY_PATH(eaccess) BY_PATH(chdir)
BY_PATH(readlink) BY_PATH(readlinkat) BY_PATH(__readlink_chk) BY_PATH(__readlinkat_chk)
BY_PATH(getxattr) BY_PATH(lgetxattr) BY_PATH(listxattr) BY_PATH(llistxattr)
BY_DESCRIPTOR(fgetxattr, a) BY_DESCRIPTOR(flistxattr, a)

BY_PATH(mkdir) BY_PATH(mkdirat) BY_PATH(rmdir) BY_PATH(unlink) BY_PATH(unlinkat) BY_PATH(remove)
BY_PATH(rename) BY_PATH(renameat) BY_PATH(renameat2)
BY_PATH(link) BY_PATH(linkat) BY_PATH(symlink) BY_PATH(symlinkat)
BY_PATH(chmod) BY_PATH(lchmod) BY_PATH(fchmodat) BY_PATH(chown) BY_PATH(lchown) BY_PATH(fchownat)
BY_PATH(utime) BY_PATH(utimes) BY_PATH(utimensat) BY_PATH(setxattr) BY_PATH(lsetxattr)
BY_DESCRIPTOR(fchmod, a) BY_DESCRIPTOR(fchown, a) BY_DESCRIPTOR(futimens, a)

READS(read) READS(readv) READS(pread) READS(pread64) READS(preadv) READS(preadv64)
READS(__read_chk) READS(__pread_chk) READS(__pread64_chk) READS(copy_file_range)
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
    passage_end(&walk->pass);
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
    passage_end(&walk.pass);
    tree_walk = outer;
    return result;
}

/* clang-format off */
#define WALKS(name, version) \
    STAND_IN_VERSION(name, version, WORDS) { return walk_tree(REAL(name), a, b, c, d, e, f); }
WALKS(ftw, NULL) WALKS(ftw64, NULL) WALKS(nftw, "GLIBC_2.3.3") WALKS(nftw64, "GLIBC_2.3.3")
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
    return call == CALL_OPEN ? remember(result, DESCRIPTOR_OPENED) : result;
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
    remember(descriptor, file ? DESCRIPTOR_OPENED : DESCRIPTOR_NO_FILE);
    return file;
}
