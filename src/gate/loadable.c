#include "gate/loadable.h"

#include <elf.h>
#include <fcntl.h>
#include <limits.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include "base/common.h"

enum {
    LOADER_SIZE = 256,
    MOST_INTERPRETERS = 5, /* as in the kernel */
    MOST_SEGMENTS = 32,
    MOST_LIBRARIES = 128,
    MOST_SECTION_NAME_BYTES = 2048
};

struct program_file {
    int descriptor;
    union {
        Elf64_Ehdr elf;
        char line[LOADER_SIZE]; /* of a script; it ends in a NUL */
    } start;
    Elf64_Phdr segments[MOST_SEGMENTS];
    size_t segment_count;
};

/* Returns how many bytes it got, and clears the rest. */
static size_t read_at(const struct program_file *file, uint64_t offset, void *bytes, size_t size)
{
    memset(bytes, 0, size);
    long length = TEMP_FAILURE_RETRY(pread(file->descriptor, bytes, size, (off_t)offset));
    return length > 0 ? (size_t)length : 0;
}

static bool is_elf(const struct program_file *file)
{
    return memcmp(file->start.elf.e_ident, ELFMAG, SELFMAG) == 0;
}

static bool open_program(struct program_file *file, const char *path)
{
    file->descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (file->descriptor < 0)
        return false;
    read_at(file, 0, &file->start, sizeof file->start);
    file->start.line[sizeof file->start.line - 1] = '\0';
    const Elf64_Ehdr *elf = &file->start.elf;
    file->segment_count = is_elf(file) && elf->e_ident[EI_CLASS] == ELFCLASS64
                              ? min_u64(elf->e_phnum, MOST_SEGMENTS)
                              : 0;
    if (file->segment_count > 0)
        read_at(file, elf->e_phoff, file->segments, file->segment_count * sizeof *file->segments);
    return true;
}

static const Elf64_Phdr *find_segment(const struct program_file *file, uint32_t type)
{
    for (size_t i = 0; i < file->segment_count; i++)
        if (file->segments[i].p_type == type)
            return &file->segments[i];
    return NULL;
}

static bool read_loader(const struct program_file *file, char loader[LOADER_SIZE])
{
    const Elf64_Phdr *segment = find_segment(file, PT_INTERP);
    if (segment)
        read_at(file, segment->p_offset, loader, LOADER_SIZE);
    loader[segment ? LOADER_SIZE - 1 : 0] = '\0';
    return segment;
}

/* Stripping leaves these sections, which Go's runtime and tools need. */
static bool is_go(const struct program_file *file)
{
    const Elf64_Ehdr *elf = &file->start.elf;
    Elf64_Shdr table;
    char names[MOST_SECTION_NAME_BYTES];
    if (elf->e_shstrndx == SHN_UNDEF)
        return false;
    read_at(file, elf->e_shoff + elf->e_shstrndx * sizeof table, &table, sizeof table);
    size_t size = read_at(file, table.sh_offset, names, min_u64(table.sh_size, sizeof names));
    return memmem(names, size, ".gopclntab", strlen(".gopclntab")) ||
           memmem(names, size, ".go.buildinfo", strlen(".go.buildinfo"));
}

static uint64_t offset_of_address(const struct program_file *file, uint64_t address)
{
    for (const Elf64_Phdr *segment = file->segments; segment < file->segments + file->segment_count;
         segment++)
        if (segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_filesz)
            return address - segment->p_vaddr + segment->p_offset;
    return 0;
}

/* That library must be the first that a program needs, or it would not run at all. */
static bool needs_asan(const struct program_file *file)
{
    const Elf64_Phdr *segment = find_segment(file, PT_DYNAMIC);
    if (!segment)
        return false;
    Elf64_Dyn entries[MOST_LIBRARIES];
    read_at(file, segment->p_offset, entries, sizeof entries);
    uint64_t names = 0, first = 0;
    for (const Elf64_Dyn *entry = entries; entry < entries + MOST_LIBRARIES && entry->d_tag;
         entry++) {
        if (entry->d_tag == DT_STRTAB)
            names = offset_of_address(file, entry->d_un.d_ptr);
        else if (entry->d_tag == DT_NEEDED && !first)
            first = entry->d_un.d_val;
    }
    char name[32] = "";
    read_at(file, names + first, name, sizeof name - 1);
    return strstr(name, "libasan.") == name || strstr(name, "libclang_rt.asan") == name;
}

static bool is_privileged(const struct program_file *file)
{
    struct stat status;
    return fstat(file->descriptor, &status) != 0 || getuid() != geteuid() ||
           getgid() != getegid() || (status.st_mode & S_ISUID && status.st_uid != getuid()) ||
           (status.st_mode & S_ISGID && status.st_gid != getgid()) ||
           (getuid() != 0 && fgetxattr(file->descriptor, "security.capability", NULL, 0) > 0);
}

static enum loadable judge_elf(const struct program_file *file)
{
    const char *loader = loadable_own_loader();
    char own[LOADER_SIZE];
    return file->segment_count == 0 || !loader ? LOADABLE_FOREIGN
           : is_go(file)                       ? LOADABLE_GO
           : !read_loader(file, own)           ? LOADABLE_STATIC
           : strcmp(own, loader) != 0          ? LOADABLE_FOREIGN
           : is_privileged(file)               ? LOADABLE_PRIVILEGED
           : needs_asan(file)                  ? LOADABLE_SANITIZED
                                               : LOADABLE;
}

static bool is_program(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && status.st_mode & 0111 &&
           faccessat(AT_FDCWD, path, X_OK, AT_EACCESS) == 0;
}

/* As execvp does. */
static bool find_program(const char *name, bool search, char path[PATH_MAX])
{
    const char *folders = !search || strchr(name, '/') ? "" : getenv("PATH");
    for (const char *folder = folders ? folders : "/bin:/usr/bin", *end; folder;
         folder = *end ? end + 1 : NULL) {
        end = strchrnul(folder, ':');
        size_t length = (size_t)(end - folder);
        if (length + 1 + strlen(name) >= PATH_MAX)
            continue;
        stpcpy(stpcpy(mempcpy(path, folder, length), length ? "/" : ""), name);
        if (is_program(path))
            return true;
    }
    return false;
}

enum loadable loadable_check(const char *name, bool search)
{
    char path[PATH_MAX];
    struct program_file file;
    for (int depth = 0; depth <= MOST_INTERPRETERS && find_program(name, search, path); depth++) {
        if (!open_program(&file, path))
            return LOADABLE_UNREADABLE;
        enum loadable verdict = is_elf(&file) ? judge_elf(&file) : LOADABLE;
        close(file.descriptor);
        if (is_elf(&file))
            return verdict;
        char *word = file.start.line + 2;
        word += strspn(word, " \t");
        word[strcspn(word, " \t\n")] = '\0';
        name = memcmp(file.start.line, "#!", 2) == 0 && *word ? word : "/bin/sh";
        search = false;
    }
    return LOADABLE_MISSING;
}

const char *loadable_own_loader(void)
{
    if (getauxval(AT_PHENT) != sizeof(Elf64_Phdr))
        return NULL;
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel gives the address as a number */
    const Elf64_Phdr *segments = (const Elf64_Phdr *)getauxval(AT_PHDR), *table = NULL;
    /* The table's own entry comes first, and tells where the program was loaded. */
    for (size_t i = 0, count = getauxval(AT_PHNUM); i < count; i++)
        if (segments[i].p_type == PT_PHDR)
            table = &segments[i];
        else if (segments[i].p_type == PT_INTERP && table)
            return (const char *)segments + (ptrdiff_t)(segments[i].p_vaddr - table->p_vaddr);
    return NULL;
}
