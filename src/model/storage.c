#include "model/storage.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/format.h"

static const char *const counter_names[] = {"none", "nfs", "block", "untimed"};

static bool has_counters(const void *totals)
{
    return ((const struct storage_totals *)totals)->kinds != 0;
}

/* Whether every request that they count has its time in them. */
static bool has_times(const void *totals)
{
    return has_counters(totals) &&
           !(((const struct storage_totals *)totals)->kinds & 1U << COUNTERS_UNTIMED);
}

static bool has_queue(const void *totals)
{
    return ((const struct storage_totals *)totals)->kinds & 1U << COUNTERS_NFS;
}

static bool mount_has_counters(const void *mount)
{
    return ((const struct mount_storage *)mount)->counters != COUNTERS_NONE;
}

#define OWNER struct storage_totals
/* A recording stores groups flat, so a second copy of the totals needs other names. */
/* clang-format off */
#define TOTALS_FIELDS(prefix) { \
    {FIELD_COUNTER(prefix "requests", requests), .json = "requests", .known = has_counters}, \
    {FIELD_COUNTER(prefix "queue_ns", queue_ns), .json = "queue_ns", .known = has_queue}, \
    {FIELD_COUNTER(prefix "service_ns", service_ns), .json = "service_ns", .known = has_times}, \
    {FIELD_COUNTER(prefix "retransmits", retransmits), .json = "retransmits", \
     .known = has_queue}, \
    {FIELD_COUNTER(prefix "span_ns", span_ns), .json = "span_ns", .known = has_counters}, \
    {FIELD_COUNTER(prefix "allowance_ns", allowance_ns), .not_in_json = true}, \
    {FIELD_BITS(prefix "kinds", kinds, (1U << COUNT_OF(counter_names)) - 1), .not_in_json = true}, \
}
/* clang-format on */
static const struct field totals_fields[] = TOTALS_FIELDS("storage_");
static const struct field recent_fields[] = TOTALS_FIELDS("recent_");
#undef OWNER
const struct field_table storage_totals_table = FIELD_TABLE(totals_fields);
static const struct field_table recent_table = FIELD_TABLE(recent_fields);

static const char *const transport_names[] = {"tcp", "udp", "rdma"};

#define OWNER struct mount_storage
static const struct field mount_fields[] = {
    {FIELD_BYTES("mount", point)},
    {FIELD_BYTES("fs_type", fs_type)},
    {FIELD_BYTES("source", source)},
    {FIELD_CHOICE("counters", counters, counter_names), .known = mount_has_counters},
    {FIELD_NUMBER("key", key, UINT_MAX), .not_in_json = true},
    {FIELD_FLAG("repeats", repeats)},
    {FIELD_GROUP(NULL, totals, storage_totals_table)},
    {FIELD_GROUP("recent", recent, recent_table), .not_in_json = true},
    {FIELD_FLAG("sessions", sessions), .not_in_json = true},
    {FIELD_CHOICE("transport", transport, transport_names), .not_in_json = true},
    {FIELD_NUMBER("connections", connections, UINT_MAX), .zero_is_null = true},
    {FIELD_NUMBER("slot_limit", slot_limit, UINT_MAX), .zero_is_null = true},
    {FIELD_NUMBER("most_in_flight", most_in_flight, UINT_MAX), .zero_is_null = true},
    {FIELD_LEVEL("reads_per_s_limit", reads_per_s_limit), .zero_is_null = true},
    {FIELD_LEVEL("bytes_per_s_limit", bytes_per_s_limit), .zero_is_null = true},
};
#undef OWNER
const struct field_table mount_storage_table = FIELD_TABLE(mount_fields);

#define OWNER struct storage_operation
static const struct field operation_fields[] = {
    {FIELD_NUMBER("mount", mount, MAX_MOUNTS - 1)}, {FIELD_SENTENCE("operation", name)},
    {FIELD_COUNTER("requests", requests)},          {FIELD_COUNTER("queue_ns", queue_ns)},
    {FIELD_COUNTER("service_ns", service_ns)},
};
#undef OWNER
const struct field_table storage_operation_table = FIELD_TABLE(operation_fields);

#define OWNER struct storage
static const struct field storage_fields[] = {
    {FIELD_LIST("mounts", mount_count, "mount", mounts, mount_storage_table), .json = "storage"},
    {FIELD_NUMBER("unlisted_mounts", unlisted_count, UINT_MAX)},
    {FIELD_LIST("operations", operation_count, "mount_operation", operations,
                storage_operation_table),
     .not_in_json = true}, /* each mount has its own there, by name */
};
#undef OWNER
const struct field_table storage_table = FIELD_TABLE(storage_fields);

static int by_mount_and_requests(const void *left, const void *right)
{
    const struct storage_operation *a = left, *b = right;
    if (a->mount != b->mount)
        return a->mount < b->mount ? -1 : 1;
    if (a->requests != b->requests)
        return a->requests > b->requests ? -1 : 1;
    return strcmp(a->name, b->name);
}

void storage_sort_operations(struct storage *storage)
{
    qsort(storage->operations, storage->operation_count, sizeof *storage->operations,
          by_mount_and_requests);
}

/* Clients work in the same time, each under a cgroup of its own. */
static void merge_totals(struct storage_totals *sum, const struct storage_totals *client)
{
    uint64_t span_ns = max_u64(sum->span_ns, client->span_ns);
    uint64_t allowance_ns = max_u64(sum->allowance_ns, client->allowance_ns);
    fields_add(&storage_totals_table, sum, client);
    sum->span_ns = span_ns;
    sum->allowance_ns = allowance_ns;
    sum->kinds |= client->kinds;
}

/* The limits shown are those of the client that has come nearest to its own. */
static void merge_mount(struct mount_storage *sum, const struct mount_storage *client)
{
    struct mount_storage before = *sum;
    if (!sum->counters || client->totals.allowance_ns > sum->totals.allowance_ns ||
        client->most_in_flight > sum->most_in_flight)
        *sum = *client;
    sum->totals = before.totals;
    sum->recent = before.recent;
    merge_totals(&sum->totals, &client->totals);
    merge_totals(&sum->recent, &client->recent);
}

static void merge_operation(struct storage *sum, struct storage_operation operation)
{
    for (unsigned i = 0; i < sum->operation_count; i++) {
        struct storage_operation *known = &sum->operations[i];
        if (known->mount == operation.mount && strcmp(known->name, operation.name) == 0) {
            fields_add(&storage_operation_table, known, &operation);
            return;
        }
    }
    if (sum->operation_count < MAX_OPERATIONS)
        sum->operations[sum->operation_count++] = operation;
}

/* Returns its index, or the count if it is not there. */
static unsigned find_mount(const struct storage *storage, const struct mount_storage *mount)
{
    unsigned at = 0;
    while (at < storage->mount_count && (strcmp(storage->mounts[at].point, mount->point) != 0 ||
                                         strcmp(storage->mounts[at].fs_type, mount->fs_type) != 0))
        at++;
    return at;
}

void storage_merge(struct storage *sum, struct storage_totals *sum_totals,
                   const struct storage *client, const struct storage_totals *totals,
                   bool host_seen)
{
    if (!host_seen)
        merge_totals(sum_totals, totals);
    unsigned unlisted = client->unlisted_count;
    for (unsigned i = 0; i < client->mount_count; i++) {
        unsigned at = find_mount(sum, &client->mounts[i]);
        unlisted += at == MAX_MOUNTS;
        if (at == MAX_MOUNTS || (host_seen && at < sum->mount_count))
            continue;
        if (at == sum->mount_count)
            sum->mounts[sum->mount_count++] = client->mounts[i];
        else
            merge_mount(&sum->mounts[at], &client->mounts[i]);
        for (unsigned k = 0; k < client->operation_count; k++) {
            struct storage_operation operation = client->operations[k];
            operation.mount = at;
            if (client->operations[k].mount == i)
                merge_operation(sum, operation);
        }
    }
    sum->unlisted_count = (unsigned)max_u64(sum->unlisted_count, unlisted);
    storage_sort_operations(sum);
}

double storage_request_rate(const struct storage_totals *totals)
{
    return ratio(totals->requests, totals->span_ns) * NS_PER_S;
}

/* A sum of the requests' times, divided by `divisor`. */
static double time_per(const struct storage_totals *totals, uint64_t ns, uint64_t divisor)
{
    return totals->kinds & 1U << COUNTERS_UNTIMED ? NAN : ratio(ns, divisor);
}

double storage_request_ns(const struct storage_totals *totals)
{
    return time_per(totals, saturating_add(totals->queue_ns, totals->service_ns), totals->requests);
}

double storage_service_ns(const struct storage_totals *totals)
{
    return time_per(totals, totals->service_ns, totals->requests);
}

double storage_retransmits(const struct storage_totals *totals)
{
    return has_queue(totals) ? (double)totals->retransmits : NAN;
}

double storage_queued_ns(const struct storage_totals *totals)
{
    return has_queue(totals) ? time_per(totals, totals->queue_ns, totals->requests) : NAN;
}

double storage_queue_share(const struct storage_totals *totals)
{
    return ratio(totals->queue_ns, saturating_add(totals->queue_ns, totals->service_ns));
}

double storage_in_flight(const struct storage_totals *totals)
{
    return time_per(totals, totals->service_ns, totals->span_ns);
}

double storage_queued(const struct storage_totals *totals)
{
    return time_per(totals, totals->queue_ns, totals->span_ns);
}

double storage_allowance_share(const struct storage_totals *totals)
{
    return ratio(totals->allowance_ns, totals->span_ns);
}

const struct mount_storage *storage_find_mount(const struct storage *storage, unsigned key)
{
    for (unsigned i = 0; key != 0 && i < storage->mount_count; i++)
        if (storage->mounts[i].key == key)
            return &storage->mounts[i];
    return NULL;
}
