/* awkward_calls CASE [PATH]: makes file-system calls in the ways that are hardest for a gate, and
 * prints what came of them. It must print the same with and without one. */
#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <ftw.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <sys/wait.h>

#include "base/common.h"
#include "base/statx.h"

static const char *path;
static sigjmp_buf escape;

static void *stat_often(void *unused)
{
    struct stat status;
    for (int i = 0; i < 2000; i++)
        if (stat(".", &status) != 0)
            abort();
    return unused;
}

static void after_interval(void (*handler)(int), long first_us, long every_us)
{
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = handler}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, every_us}, {0, first_us}}, NULL);
}

/* Nobody writes to it, so this never returns. */
static void *open_pipe(void *unused)
{
    open("pipe", O_RDONLY);
    return unused;
}

static void another_thread_gets_in(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, stat_often, NULL);
    pthread_join(thread, NULL);
}

static void results(void)
{
    struct stat status;
    char byte;
    errno = EDOM;
    int file = open("made", O_CREAT | O_RDWR, 0640), result = stat("made", &status);
    printf("%d %d %o %d\n", file, result, status.st_mode, errno);
    printf("%zd %d\n", read(file, &byte, 1), errno == EDOM);
    result = open("absent", O_RDONLY);
    printf("%d %d\n", result, errno);
    result =
        open((const char *)(uintptr_t)getpid(), O_RDONLY); /* NOLINT(performance-no-int-to-ptr) */
    printf("%d %d\n", result, errno);
    result = (int)read(99, &byte, 1);
    printf("%d %d\n", result, errno);
    DIR *directory = opendir("/usr");
    for (errno = 0; directory && readdir(directory);)
        continue;
    printf("%d %d\n", errno, dlerror() == NULL);
}

static void open_in_handler(int signal)
{
    int error = errno;
    (void)signal;
    close(open(".", O_RDONLY));
    errno = error;
}

static void handler(void)
{
    pthread_t threads[4];
    after_interval(open_in_handler, 200, 200);
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        pthread_create(&threads[i], NULL, stat_often, NULL);
    stat_often(NULL);
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        pthread_join(threads[i], NULL);
}

static void jump_out(int signal)
{
    siglongjmp(escape, signal);
}

static void jump(void)
{
    if (sigsetjmp(escape, 1) == 0) {
        after_interval(jump_out, 20000, 0);
        open_pipe(NULL);
    }
    another_thread_gets_in();
}

static void cancel(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, open_pipe, NULL);
    usleep(20000);
    pthread_cancel(thread);
    pthread_join(thread, NULL);
    another_thread_gets_in();
}

static void killed(void)
{
    pid_t child = fork();
    if (child == 0)
        open_pipe(NULL);
    usleep(20000);
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
    another_thread_gets_in();
}

static void forks(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, open_pipe, NULL);
    usleep(20000);
    if (fork() == 0)
        _exit(stat_often(NULL) != NULL);
    int status;
    wait(&status);
    printf("%d\n", status);
}

/* The filter kills it for getrusage, which only the gate would call. */
static void filtered(void)
{
    struct sock_filter rules[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
                                  BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_getrusage, 0, 1),
                                  BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL),
                                  BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){COUNT_OF(rules), rules});
    usleep(1000);
    stat_often(NULL);
}

/* Runs the shell command `path` in each way. */
static void starts(void)
{
    char *words[] = {(char[]){"sh"}, (char[]){"-c"}, (char *)path, NULL}, line[256];
    char *variables[] = {(char[]){"OWN=1"}, NULL};
    pid_t child;
    printf("%d\n", system(path));    /* NOLINT(cert-env33-c): it is what is tested */
    FILE *output = popen(path, "r"); /* NOLINT(cert-env33-c) */
    while (fgets(line, sizeof line, output))
        fputs(line, stdout);
    printf("%d\n", pclose(output));
    printf("%d\n", posix_spawnp(&child, "absent", NULL, NULL, words, variables));
    posix_spawnp(&child, "sh", NULL, NULL, words, variables);
    wait(NULL);
    if (fork() == 0)
        execle("/bin/sh", "sh", "-c", path, (char *)NULL, variables);
    wait(NULL);
    execlp("sh", "sh", "-c", path, (char *)NULL);
}

static void start_echo(int signal)
{
    execve("/bin/echo", (char *[]){(char[]){"echo"}, (char[]){"done"}, NULL}, environ);
    _exit(signal);
}

/* As a crash handler does, on a stack of the usual size that has nothing below it. */
static void crashes(void)
{
    size_t guard = 65536, size = 8192;
    char *pages = mmap(NULL, guard + size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(pages + guard, size, PROT_READ | PROT_WRITE);
    execve("absent", (char *[]){pages + guard, NULL}, environ); /* binding it takes stack too */
    sigaltstack(&(stack_t){.ss_sp = pages + guard, .ss_size = size}, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = start_echo, .sa_flags = SA_ONSTACK}, NULL);
    raise(SIGUSR1);
}

static void *stat_after_vfork(void *unused)
{
    pid_t child = vfork(); /* NOLINT(clang-analyzer-security.insecureAPI.vfork): it is the test */
    if (child == 0) {
        execl("/bin/true", "true", (char *)NULL);
        _exit(1);
    }
    waitpid(child, NULL, 0);
    for (int i = 0; i < 5; i++)
        stat(path, &(struct stat){0});
    return unused;
}

/* Each thread begins by starting a program, as those of a Python pool may. */
static void vforks(void)
{
    pthread_t threads[8];
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        pthread_create(&threads[i], NULL, stat_after_vfork, NULL);
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        pthread_join(threads[i], NULL);
}

/* Writes over the text at the start of the gate's memory, if it has one, and starts a program. */
static void scribbles(void)
{
    char line[512];
    void *start;
    FILE *maps = fopen("/proc/self/maps", "r");
    while (fgets(line, sizeof line, maps))
        if (strstr(line, "/SYSV") && sscanf(line, "%p", &start) == 1)
            memset(start, 'x', strlen(start));
    printf("%d\n", system("env | grep -c xxx")); /* NOLINT(cert-env33-c) */
}

static int visit(const char *name, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    struct statx found;
    return kernel_statx(AT_FDCWD, name, 0, STATX_SIZE, &found);
}

static void walks(void)
{
    struct dirent **names;
    printf("%d\n", nftw(path, visit, 8, FTW_PHYS));
    printf("%d\n", scandir(path, &names, NULL, alphasort));
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {{"results", results}, {"handler", handler},   {"jump", jump},
                 {"cancel", cancel},   {"killed", killed},     {"forks", forks},
                 {"starts", starts},   {"filtered", filtered}, {"walks", walks},
                 {"crashes", crashes}, {"vforks", vforks},     {"scribbles", scribbles}};
    setlinebuf(stdout);
    mkfifo("pipe", 0600);
    path = argv[argc - 1];
    for (size_t i = 0; argc > 1 && i < COUNT_OF(cases); i++)
        if (strcmp(argv[1], cases[i].name) == 0) {
            cases[i].run();
            return puts("done") < 0;
        }
    return 2;
}
