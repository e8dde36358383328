#include "model/conditions.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#include "base/cpus.h"
#include "base/text.h"

enum {
    MOST_CPUS = 1 << 20,
    OP_UNKNOWN = WALKTOP_OP_READ + 1 /* such as one that a later release adds */
};

static const char *const ops[] = {"list", "stat", "read", [OP_UNKNOWN] = "unknown"};

static bool reads_files(const void *conditions)
{
    return ((const struct conditions *)conditions)->op == WALKTOP_OP_READ;
}

#define OWNER struct root
static const struct field root_fields[] = {
    {FIELD_BYTES("path", path), .required = true},
    {FIELD_BYTES("fs_type", fs_type)},
    {FIELD_BYTES("mount_options", mount_options)},
};
#undef OWNER
static const struct field_table root_table = FIELD_TABLE(root_fields);

#define OWNER struct conditions
static const struct field host_fields[] = {
    {FIELD_BYTES("host", host), .json = "name"},
    {FIELD_BYTES("kernel", kernel)},
    {FIELD_REAL("cpus", cpus, MOST_CPUS), .zero_is_null = true, .decimals = 3},
};
#undef OWNER
static const struct field_table host_table = FIELD_TABLE(host_fields);

#define OWNER struct conditions
static const struct field workload_fields[] = {
    {FIELD_BYTES("command", command)},
    {FIELD_BYTES("directory", directory)},
    {FIELD_DATE("started_at", started_at)},
    {FIELD_CHOICE("op", op, ops), .otherwise = OP_UNKNOWN, .needs = MEASURED_TREE},
    {FIELD_LEVEL("read_limit", read_limit), .needs = MEASURED_TREE, .known = reads_files,
     .optional = true},
    {FIELD_FLAG("serial", serial), .needs = MEASURED_TREE},
    {FIELD_FLAG("one_file_system", one_file_system), .needs = MEASURED_TREE},
    {FIELD_FLAG("cached_sizes", cached_sizes), .needs = MEASURED_TREE},
};
#undef OWNER
static const struct field_table workload_table = FIELD_TABLE(workload_fields);

#define OWNER struct conditions
static const struct field conditions_fields[] = {
    {FIELD_SENTENCE("version", version)},
    {FIELD_BYTES("title", title)},
    {FIELD_SECTION("host", host_table)},
    {FIELD_LIST("roots", root_count, "root", roots, root_table)},
    {FIELD_SECTION("conditions", workload_table)},
    {FIELD_BITS("measured", measured, MEASURED_ALL), .not_in_json = true},
};
#undef OWNER
const struct field_table conditions_table = FIELD_TABLE(conditions_fields);

void conditions_describe_host(struct conditions *conditions)
{
    struct utsname system = {0};
    uname(&system);
    snprintf(conditions->version, sizeof conditions->version, "%s", walktop_version());
    snprintf(conditions->host, sizeof conditions->host, "%s", system.nodename);
    snprintf(conditions->kernel, sizeof conditions->kernel, "%s", system.release);
    char directory[PATH_MAX];
    if (getcwd(directory, sizeof directory))
        text_keep_tail(conditions->directory, sizeof conditions->directory, directory);
    conditions->started_at = time(NULL);
    conditions->cpus = usable_cpus();
}

void conditions_copy(struct conditions *to, const struct conditions *from)
{
    memcpy(to, from, offsetof(struct conditions, roots) + from->root_count * sizeof *to->roots);
}

const char *op_name(enum walktop_op op)
{
    return ops[op];
}
