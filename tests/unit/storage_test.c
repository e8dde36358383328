/* The mount table and the kernel's counters. tests/counters holds what Linux 6.1 gave before and
 * after a walk of an NFS 4.2 mount with two connections, beside an idle NFS 3 mount, and of an SMB
 * share with three connections. The tests lay such files out in a folder that stands for /. */
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "storage/accounts.h"
#include "storage/mounts.h"
#include "storage/steal.h"
#include "support/testing.h"

enum {
    NFS4_MOUNT = 35,
    NFS3_MOUNT = 34,
    TMPFS_MOUNT = 32,
    SAMBAS_COUNT = 126 /* by smbstatus, between the two captures */
};

static const char disk_mounts[] = "20 1 0:20 / cgroup rw - cgroup2 cgroup2 rw\n"
                                  "21 1 0:21 / blkio rw - cgroup cgroup rw,blkio\n"
                                  "40 1 8:1 / /data rw - ext4 /dev/sda1 rw\n"
                                  "41 1 8:1 /a /bound rw - ext4 /dev/sda1 rw\n"
                                  "42 1 253:0 / /mapped rw - xfs /dev/mapper/v rw\n";

struct made_up_machine {
    char folder[32];
    struct storage_accounts *accounts;
    uint64_t now_ns;
    struct storage storage;
    struct storage_totals totals;
};

PRINTF_LIKE(1, 2) static void shell(const char *format, ...)
{
    char command[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(command, sizeof command, format, arguments);
    va_end(arguments);
    assert_int_equal(system(command), 0);
}

static void put(const char *path, const char *text)
{
    shell("mkdir -p \"$(dirname %s)\" && printf %%s '%s' >%s", path, text, path);
}

/* Passes a captured file through sed. */
static void put_captured(const char *name, const char *captured, const char *edit)
{
    shell("sed -E '%s' \"$WALKTOP_SOURCE/tests/counters/%s\" >proc/self/%s", edit, captured, name);
}

static int set_up(void **state)
{
    struct made_up_machine *machine = *state = calloc(1, sizeof *machine);
    snprintf(machine->folder, sizeof machine->folder, "/tmp/walktop-test-XXXXXX");
    assert_true(mkdtemp(machine->folder) && chdir(machine->folder) == 0);
    shell("mkdir -p proc/self");
    put_captured("mountinfo", "mountinfo", "");
    machine->accounts = storage_accounts_create(".", 0);
    return 0;
}

static int tear_down(void **state)
{
    struct made_up_machine *machine = *state;
    storage_accounts_destroy(machine->accounts);
    shell("rm -r %s", machine->folder);
    free(machine);
    return 0;
}

static void read_a_second_later(struct made_up_machine *machine, bool counts)
{
    storage_accounts_read(machine->accounts, machine->now_ns += NS_PER_S, counts);
    storage_accounts_get(machine->accounts, &machine->storage, &machine->totals);
}

static const struct mount_storage *walk_captured(struct made_up_machine *machine, const char *edit)
{
    put_captured("mountstats", "mountstats-before", edit);
    read_a_second_later(machine, false);
    put_captured("mountstats", "mountstats-after", edit);
    storage_accounts_add(machine->accounts, NFS4_MOUNT, NULL);
    storage_accounts_add(machine->accounts, NFS3_MOUNT, NULL);
    storage_accounts_add(machine->accounts, TMPFS_MOUNT, NULL);
    read_a_second_later(machine, true);
    assert_int_equal(machine->storage.mount_count, 3);
    return machine->storage.mounts;
}

/* ACCESS, GETATTR, LOOKUP and READDIR. */
static void assert_captured_totals(const struct storage_totals *totals)
{
    assert_int_equal(totals->requests, 61 + 61 + 1260 + 61);
    assert_int_equal(totals->queue_ns, (4 + 8 + 210 + 7) * NS_PER_MS);
    assert_int_equal(totals->service_ns, (6629 + 6750 + 137726 + 6779) * NS_PER_MS);
    assert_int_equal(totals->span_ns, NS_PER_S);
}

static void nfs_counts_from_the_reading_before_a_mount_was_met(void **state)
{
    struct made_up_machine *machine = *state;
    put("sys/module/nfs/parameters/max_session_slots", "64\n");
    put("proc/sys/sunrpc/tcp_max_slot_table_entries", "128\n");
    const struct mount_storage *mounts = walk_captured(machine, "");
    assert_captured_totals(&mounts[0].totals);
    assert_captured_totals(&machine->totals);
    assert_true(mounts[0].sessions && mounts[0].counters == COUNTERS_NFS);
    assert_int_equal(mounts[0].connections, 2);
    assert_int_equal(mounts[0].slot_limit, 64);
    assert_int_equal(mounts[0].most_in_flight, 13); /* as does xprt's req_u: 13.0 */
    assert_int_equal(machine->storage.operation_count, 4);
    assert_string_equal(machine->storage.operations[0].name, "LOOKUP");
    assert_int_equal(machine->storage.operations[0].requests, 1260);

    assert_string_equal(mounts[1].point, "/run/v 3");
    assert_true(!mounts[1].sessions && mounts[1].counters == COUNTERS_NFS);
    assert_int_equal(mounts[1].slot_limit, 128);
    assert_int_equal(mounts[1].totals.requests, 0);
    assert_int_equal(mounts[2].counters, COUNTERS_NONE);
}

static void nfs_over_rdma_has_a_slot_table_of_its_own(void **state)
{
    put("proc/sys/sunrpc/tcp_max_slot_table_entries", "65536\n");
    put("proc/sys/sunrpc/rdma_slot_table_entries", "128\n");
    const struct mount_storage *mounts = walk_captured(*state, "s/^(\txprt:\t)tcp/\\1rdma/");
    assert_int_equal(mounts[1].transport, RPC_RDMA);
    assert_int_equal(mounts[1].slot_limit, 128);
}

static const struct mount_storage *walk_captured_share(struct made_up_machine *machine,
                                                       const char *edit)
{
    put("proc/self/mountinfo", "50 1 0:50 / /share rw - cifs //192.0.2.1/tree rw\n"
                               "51 1 0:51 / /part rw - smb3 //192.0.2.1/tree/d1 rw\n"
                               "52 1 0:52 / /other rw - cifs //192.0.2.1/tre rw\n");
    shell("mkdir -p proc/fs/cifs");
    put_captured("../fs/cifs/Stats", "cifs-before", edit);
    read_a_second_later(machine, false);
    put_captured("../fs/cifs/Stats", "cifs-after", edit);
    for (int id = 50; id <= 52; id++)
        storage_accounts_add(machine->accounts, id, NULL);
    read_a_second_later(machine, true);
    return machine->storage.mounts;
}

static void smb_has_the_requests_that_samba_counted_and_no_times(void **state)
{
    struct made_up_machine *machine = *state;
    const struct storage_totals *totals = &walk_captured_share(machine, "")->totals;
    assert_int_equal(totals->requests, SAMBAS_COUNT);
    assert_string_equal(machine->storage.operations[0].name, "QUERY_DIR");
    assert_int_equal(machine->storage.operations[0].requests, 60);
    assert_true(isnan(storage_request_ns(totals)) && isnan(storage_in_flight(totals)));
    assert_true(isnan(storage_queued(totals)) && isnan(storage_retransmits(totals)));
}

static void mounts_of_one_share_count_once_and_other_shares_not_at_all(void **state)
{
    struct made_up_machine *machine = *state;
    const struct mount_storage *mounts = walk_captured_share(machine, "");
    assert_true(!mounts[0].repeats && mounts[1].repeats && !mounts[2].repeats);
    assert_int_equal(mounts[2].counters, COUNTERS_NONE);
    assert_int_equal(machine->totals.requests, SAMBAS_COUNT);
}

static void smb_counts_a_disconnected_share_in_the_format_of_newer_kernels(void **state)
{
    const char *edit = "s/tree$/&\\tDISCONNECTED /; s/^SMBs.*/& since 2025-01-01 00:00:00 UTC/";
    assert_int_equal(walk_captured_share(*state, edit)->totals.requests, SAMBAS_COUNT);
}

static void smb_without_counts_of_each_command_still_has_their_sum(void **state)
{
    struct made_up_machine *machine = *state;
    assert_int_equal(walk_captured_share(machine, "/ total /d")->totals.requests, SAMBAS_COUNT);
    assert_string_equal(machine->storage.operations[0].name, "other");
}

static void kernels_with_eight_columns_give_the_same(void **state)
{
    assert_captured_totals(&walk_captured(*state, "/[A-Z]: /s/ [0-9]+$//")->totals);
}

static void transmissions_beyond_the_requests_are_retransmits(void **state)
{
    assert_int_equal(walk_captured(*state, "s/1260 1260/1260 1267/")->totals.retransmits, 7);
}

static void a_job_sums_its_hosts_requests_but_not_their_slots(void **state)
{
    struct made_up_machine *machine = *state;
    walk_captured(machine, "");
    struct storage *job = calloc(1, sizeof *job);
    struct storage_totals totals = {0};
    storage_merge(job, &totals, &machine->storage, &machine->totals, false);
    storage_merge(job, &totals, &machine->storage, &machine->totals, true);
    assert_captured_totals(&totals);
    assert_captured_totals(&job->mounts[0].totals);

    machine->storage.mounts[0].most_in_flight = 30;
    strcpy(machine->storage.mounts[2].point, "/elsewhere");
    storage_merge(job, &totals, &machine->storage, &machine->totals, false);
    assert_int_equal(job->mount_count, 4);
    assert_int_equal(totals.requests, 2 * 1443);
    assert_int_equal(totals.span_ns, NS_PER_S);
    assert_int_equal(job->mounts[0].totals.requests, 2 * 1443);
    assert_int_equal(job->mounts[0].most_in_flight, 30);
    assert_int_equal(job->operation_count, 4);
    assert_int_equal(job->operations[0].requests, 2 * 1260);
    free(job);
}

static void a_covered_mount_keeps_its_own_counters(void **state)
{
    const char *edit = "s,/run/v.0403,/run/nfs,; s/ nfs (statvers|127)/ nfs4 \\1/";
    put_captured("mountinfo", "mountinfo", edit);
    const struct mount_storage *mounts = walk_captured(*state, edit);
    assert_string_equal(mounts[0].point, mounts[1].point);
    assert_captured_totals(&mounts[0].totals);
    assert_int_equal(mounts[1].totals.requests, 0);
    assert_int_equal(mounts[1].connections, 1);
}

static void an_automount_counts_from_nothing_and_keeps_its_totals_once_gone(void **state)
{
    struct made_up_machine *machine = *state;
    read_a_second_later(machine, false);
    put_captured("mountstats", "mountstats-after", "");
    storage_accounts_add(machine->accounts, NFS3_MOUNT, NULL);
    storage_accounts_add(machine->accounts, 999, NULL);
    read_a_second_later(machine, true);
    put("proc/self/mountstats", "");
    read_a_second_later(machine, true);
    assert_int_equal(machine->storage.mount_count, 1);
    assert_int_equal(machine->storage.mounts[0].totals.requests, 11);
}

static void a_mount_with_the_id_and_device_of_one_that_has_gone_counts_by_itself(void **state)
{
    struct made_up_machine *machine = *state;
    put_captured("mountstats", "mountstats-before", "");
    read_a_second_later(machine, false);
    storage_accounts_add(machine->accounts, NFS3_MOUNT, NULL);
    put_captured("mountinfo", "mountinfo", "/^34 /d; s/^35 29 0:31/34 29 0:32/");
    storage_accounts_add(machine->accounts, NFS3_MOUNT, NULL);
    storage_accounts_add(machine->accounts, NFS3_MOUNT, NULL);
    put_captured("mountstats", "mountstats-after", "");
    read_a_second_later(machine, true);
    assert_int_equal(machine->storage.mount_count, 2);
    assert_string_equal(machine->storage.mounts[1].point, "/run/nfs");
    assert_int_not_equal(machine->storage.mounts[0].key, machine->storage.mounts[1].key);
    assert_captured_totals(&machine->totals);
}

static void counters_that_shrink_or_are_cut_off_add_nothing(void **state)
{
    struct made_up_machine *machine = *state;
    walk_captured(machine, "");
    for (int length = 5000; length > 0; length -= 97) {
        assert_int_equal(truncate("proc/self/mountstats", length), 0);
        read_a_second_later(machine, true);
        assert_int_equal(machine->totals.requests, 1443);
    }
}

/* Linux 4.18's columns for the partition, and 5.5's for the mapped device. */
static void put_disks(unsigned reads)
{
    char text[512];
    snprintf(text, sizeof text,
             "   8       0 sda 9 0 0 9 0 0 0 0 0 0 0 0 0 0 0\n"
             "   8       1 sda1 %u 21007 3370714 %u %u 71872 2612552 20527 0 31304 57805 0 0 0 0\n"
             " 253       0 dm-0 %u 0 8 1 0 0 0 0 0 0 0 0 0 0 0 %u 169\n",
             91307 + reads, 29655 + 2 * reads, 36893 + reads / 10, reads, 4175 + reads / 100);
    put("proc/diskstats", text);
}

static void meet_disks(struct made_up_machine *machine, const char *membership)
{
    put("proc/self/mountinfo", disk_mounts);
    put("proc/self/cgroup", membership);
    put("sys/sda/dev", "8:0\n");
    put("sys/sda/sda1/dev", "8:1\n");
    put("sys/sda/sda1/partition", "1\n");
    shell("mkdir -p sys/dev/block/253:0/slaves && ln -s \"$PWD/sys/sda/sda1\" sys/dev/block/8:1 &&"
          "ln -s \"$PWD/sys/sda/sda1\" sys/dev/block/253:0/slaves/");
    put_disks(0);
    read_a_second_later(machine, false);
    for (int id = 40; id <= 42; id++)
        storage_accounts_add(machine->accounts, id, NULL);
}

static void a_disk_whose_counters_are_switched_off_has_none(void **state)
{
    struct made_up_machine *machine = *state;
    put("sys/sda/queue/iostats", "0\n");
    meet_disks(machine, "0::/\n");
    read_a_second_later(machine, true);
    assert_false(machine->storage.mounts[0].counters);
    assert_int_equal(machine->storage.mounts[2].counters, COUNTERS_BLOCK);
}

static void a_device_that_is_mounted_twice_counts_once(void **state)
{
    struct made_up_machine *machine = *state;
    meet_disks(machine, "0::/\n");
    put_disks(100);
    read_a_second_later(machine, true);
    const struct mount_storage *mounts = machine->storage.mounts;
    assert_true(mounts[0].counters == COUNTERS_BLOCK && !mounts[0].repeats && mounts[1].repeats);
    assert_int_equal(mounts[1].totals.requests, 110);
    assert_int_equal(mounts[1].totals.service_ns, 200 * NS_PER_MS);
    assert_int_equal(mounts[2].totals.requests, 101);
    assert_int_equal(machine->totals.requests, 211);
}

static void a_pause_is_left_out_and_recent_figures_forget(void **state)
{
    struct made_up_machine *machine = *state;
    meet_disks(machine, "0::/\n");
    put_disks(1000);
    read_a_second_later(machine, false);
    put_disks(1100);
    for (int second = 1; second <= 4; second++) {
        read_a_second_later(machine, true);
        assert_int_equal(machine->storage.mounts[0].recent.requests, second <= 2 ? 110 : 0);
    }
    assert_int_equal(machine->storage.mounts[0].totals.requests, 110);
    assert_int_equal(machine->totals.span_ns, 4 * NS_PER_S);
}

static void an_ancestors_limit_on_the_whole_disk_binds_what_lies_on_it(void **state)
{
    struct made_up_machine *machine = *state;
    meet_disks(machine, "0::/job/step\n");
    put("cgroup/job/step/io.max", "8:16 rbps=max wbps=max riops=5 wiops=max\n"
                                  "8:0 rbps=max wbps=1 riops=9000 wiops=1\n");
    put("cgroup/job/io.max", "8:0 rbps=1000000 wbps=max riops=200 wiops=max\n");
    put("cgroup/job/io.stat", "8:0 rbytes=0 wbytes=0 rios=1000 wios=0 dbytes=0 dios=0\n");
    put_disks(100);
    read_a_second_later(machine, true);
    assert_int_equal(machine->totals.allowance_ns, NS_PER_S / 2);
    put("cgroup/job/io.stat", "8:0 rbytes=1000000 wbytes=0 rios=1010 wios=0 dbytes=0 dios=0\n");
    put_disks(5000); /* most of them another group's */
    read_a_second_later(machine, true);
    for (unsigned i = 0; i < 3; i++) {
        assert_int_equal(machine->storage.mounts[i].reads_per_s_limit, 200);
        assert_int_equal(machine->storage.mounts[i].bytes_per_s_limit, 1000000);
        assert_int_equal(machine->storage.mounts[i].totals.allowance_ns, 3 * NS_PER_S / 2);
    }
}

static void in_cgroup_v1_only_the_groups_own_limit_binds(void **state)
{
    struct made_up_machine *machine = *state;
    meet_disks(machine, "7:blkio:/job/step\n0::/\n");
    put("blkio/job/blkio.throttle.read_iops_device", "8:0 10\n");
    put("blkio/job/step/blkio.throttle.read_iops_device", "8:0 300\n");
    put("blkio/job/step/blkio.throttle.io_serviced", "8:0 Read 1180\n8:0 Write 7\nTotal 1187\n");
    put_disks(300);
    read_a_second_later(machine, true);
    assert_int_equal(machine->storage.mounts[0].reads_per_s_limit, 300);
    assert_int_equal(machine->totals.allowance_ns, NS_PER_S);
}

static void odd_names_and_empty_sources_come_out_of_the_table_whole(void **state)
{
    (void)state;
    put("table", "50 1 0:50 /part /a\\040b\\012c ro,noatime - tmpfs  rw,size=4k\n");
    struct mount mount;
    assert_int_equal(mount_describe_from("table", 50, &mount), 0);
    assert_string_equal(mount.point, "/a b\nc");
    assert_string_equal(mount.fs_type, "tmpfs");
    assert_string_equal(mount.options, "ro,noatime,size=4k");
    assert_false(mount.whole);
    assert_int_equal(mount_describe_from("table", 51, &mount), -ENOENT);
}

TEST(a_path_finds_its_mount_without_existing)
{
    struct mount by_path, by_id;
    assert_int_equal(mount_containing("/proc/no/such/file", &by_path), 0);
    assert_string_equal(by_path.point, "/proc");
    assert_int_equal(mount_describe(getpid(), by_path.id, &by_id), 0);
    assert_string_equal(by_id.fs_type, "proc");
    assert_true(mount_containing("/process", &by_path) != 0 || by_path.id != by_id.id);
}

TEST(network_and_fuse_file_systems_are_shared)
{
    assert_true(fs_kind_of("nfs4", "")->shared && fs_kind_of("lustre", "")->shared &&
                fs_kind_of("fuse.sshfs", "")->shared && fs_kind_of("fuse.unheard-of", "")->shared);
    assert_false(fs_kind_of("ext4", "")->shared || fs_kind_of("nfsd", "")->shared ||
                 fs_kind_of("fusectl", "")->shared || fs_kind_of("", "")->shared);
    /* Only its source tells MooseFS from any other FUSE server. */
    assert_ptr_not_equal(fs_kind_of("fuse", "mfs#master:9421"), fs_kind_of("fuse", "/dev/fuse"));
    assert_ptr_equal(fs_kind_of("fuse", "mfs#master:9421"), fs_kind_of("fuse.mfs", "mfs#other"));
    assert_ptr_equal(fs_kind_of_magic(0x6969), fs_kind_of("nfs", ""));
    assert_false(fs_kind_of_magic(0)->shared);
}

#define ON_MACHINE(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

TEST(stolen_time_is_taken_against_the_time_that_the_cpus_ran)
{
    struct steal steal = {0};
    steal_update(&steal, "cpu  1000 10 500 90000 700 0 20 4000 0 0\ncpu0 1 1 1 1 1 1 1 1 0 0\n");
    assert_between(steal.ratio, 0, 0);
    steal_update(&steal, "cpu  1060 10 530 90500 900 0 30 4050 0 0\n");
    assert_between(steal.ratio, 0.5, 0.5);
    steal_update(&steal, "cpu  1061 10 530 90700 900 0 30 4055 0 0\n"); /* too few ticks to tell */
    steal_update(&steal, NULL);
    assert_between(steal.ratio, 0.5, 0.5);
    steal_update(&steal, "cpu  1560 10 530 90900 900 0 30 4055 0 0\n");
    assert_between(steal.ratio, 0.01, 0.01);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_MACHINE(nfs_counts_from_the_reading_before_a_mount_was_met),
        ON_MACHINE(nfs_over_rdma_has_a_slot_table_of_its_own),
        ON_MACHINE(smb_has_the_requests_that_samba_counted_and_no_times),
        ON_MACHINE(mounts_of_one_share_count_once_and_other_shares_not_at_all),
        ON_MACHINE(smb_counts_a_disconnected_share_in_the_format_of_newer_kernels),
        ON_MACHINE(smb_without_counts_of_each_command_still_has_their_sum),
        ON_MACHINE(kernels_with_eight_columns_give_the_same),
        ON_MACHINE(transmissions_beyond_the_requests_are_retransmits),
        ON_MACHINE(a_job_sums_its_hosts_requests_but_not_their_slots),
        ON_MACHINE(a_covered_mount_keeps_its_own_counters),
        ON_MACHINE(an_automount_counts_from_nothing_and_keeps_its_totals_once_gone),
        ON_MACHINE(a_mount_with_the_id_and_device_of_one_that_has_gone_counts_by_itself),
        ON_MACHINE(counters_that_shrink_or_are_cut_off_add_nothing),
        ON_MACHINE(a_device_that_is_mounted_twice_counts_once),
        ON_MACHINE(a_disk_whose_counters_are_switched_off_has_none),
        ON_MACHINE(a_pause_is_left_out_and_recent_figures_forget),
        ON_MACHINE(an_ancestors_limit_on_the_whole_disk_binds_what_lies_on_it),
        ON_MACHINE(in_cgroup_v1_only_the_groups_own_limit_binds),
        ON_MACHINE(odd_names_and_empty_sources_come_out_of_the_table_whole),
        cmocka_unit_test(a_path_finds_its_mount_without_existing),
        cmocka_unit_test(network_and_fuse_file_systems_are_shared),
        cmocka_unit_test(stolen_time_is_taken_against_the_time_that_the_cpus_ran),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
