#include "storage/counters.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *counters_next_line(const char *line)
{
    const char *end = strchrnul(line, '\n');
    return *end ? end + 1 : end;
}

const char *counters_skip_blanks(const char *text)
{
    return text + strspn(text, " \t");
}

size_t counters_read_columns(const char **text, uint64_t *columns, size_t most)
{
    size_t count = 0;
    while (count < most && isdigit((unsigned char)*counters_skip_blanks(*text))) {
        char *end;
        columns[count++] = strtoull(*text, &end, 10);
        *text = end;
    }
    return count;
}

void counters_add_operation(struct kernel_counters *counters, const char *name, uint64_t requests,
                            uint64_t queue_ms, uint64_t service_ms)
{
    if (counters->operation_count == MAX_COUNTED_OPERATIONS)
        return;
    struct storage_operation *operation = &counters->operations[counters->operation_count++];
    snprintf(operation->name, sizeof operation->name, "%.*s", (int)strcspn(name, ":"), name);
    operation->requests = requests;
    operation->queue_ns = queue_ms * NS_PER_MS;
    operation->service_ns = service_ms * NS_PER_MS;
}
