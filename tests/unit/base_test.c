#include "support/testing.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/common.h"
#include "base/cpus.h"
#include "base/format.h"
#include "base/text.h"
#include "model/histogram.h"

TEST(names_become_text_by_each_rule)
{
    static const char *const cases[][4] = {
        {"a\nb\t\x1b\x7f", "a\nb\t\x1b\x7f", "a\\nb\\t\\x1b\\x7f", "a\\nb\\t\\x1b\\x7f"},
        {"\xff\xc3", "\\xff\\xc3", "\\xff\\xc3", "\\xff\\xc3"},
        {"\xc2\x9b", "\xc2\x9b", "\\u009b", "\\u009b"},
        {"\xed\xa0\x80", "\\xed\\xa0\\x80", "\\xed\\xa0\\x80", "\\xed\\xa0\\x80"},
        {"\xe2\x80\x8f\xef\xbf\xbf", "\xe2\x80\x8f\xef\xbf\xbf", "\\u200f\\uffff",
         "\\u200f\\uffff"},
        {"日😀", "日😀", "日😀", "\\u65e5\\U0001f600"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        for (unsigned rule = TEXT_DATA; rule <= TEXT_ASCII; rule++) {
            char once[64], twice[64];
            assert_string_equal(text_escape(once, sizeof once, cases[i][0], rule),
                                cases[i][rule + 1]);
            assert_string_equal(text_escape(twice, sizeof twice, once, rule), once);
        }
    }
}

TEST(text_is_never_cut_inside_a_character)
{
    char text[9];
    assert_string_equal(text_escape(text, sizeof text, "日本語", TEXT_SHOWN), "日本");
    text_keep_tail(text, sizeof text, "日本語");
    assert_string_equal(text, "...語");
    text_keep_tail(text, sizeof text, "12345678");
    assert_string_equal(text, "12345678");
}

TEST(figures_have_three_digits_and_a_unit)
{
    assert_string_equal(format_count(999).text, "999");
    assert_string_equal(format_count(999.6).text, "1.00 k");
    assert_string_equal(format_count(412345).text, "412 k");
    assert_string_equal(format_exact(1234567).text, "1,234,567");
    assert_string_equal(format_bytes(1536).text, "1.50 KiB");
    assert_string_equal(format_bytes(UINT64_MAX).text, "16.0 EiB");
    assert_string_equal(format_duration(29e3).text, "29.0 us");
    assert_string_equal(format_clock(3723 * NS_PER_S).text, "1:02:03");
    assert_string_equal(format_share(0.936).text, "93.6%");
    assert_string_equal(format_share(ratio(1, 0)).text, "N/A");
}

TEST(a_quantile_is_within_an_eighth)
{
    for (uint64_t ns = 64; ns < 200 * NS_PER_S; ns += ns / 7) {
        uint64_t counts[HISTOGRAM_BUCKETS] = {0};
        counts[histogram_bucket(ns)] = 1;
        assert_between((double)histogram_quantile_ns(counts, 0.5, UINT64_MAX) / (double)ns, 0.875,
                       1.125);
    }
    assert_int_equal(histogram_bucket(0), 0);
    assert_int_equal(histogram_bucket(UINT64_MAX), HISTOGRAM_BUCKETS - 1);
}

static void put(const char *name, const char *text)
{
    FILE *file = fopen(name, "w");
    assert_non_null(file);
    fputs(text, file);
    fclose(file);
}

TEST(the_tightest_cgroup_quota_counts)
{
    char folder[] = "/tmp/walktop-test-XXXXXX", command[64];
    assert_true(mkdtemp(folder) && chdir(folder) == 0);
    assert_int_equal(system("mkdir -p v2/a/b v1/job"), 0);
    put("mountinfo", "30 25 0:26 / v2 rw shared:4 - cgroup2 cgroup2 rw\n"
                     "31 25 0:27 / sets rw - cgroup cgroup rw,cpuset\n"
                     "32 25 0:28 /box v1 rw - cgroup cgroup rw,cpu,cpuacct\n");
    put("v2/a/b/cpu.max", "max 100000\n");
    put("cgroup", "0::/a/b\n");
    assert_true(isinf(cgroup_cpu_quota("cgroup", "mountinfo")));
    put("v2/a/cpu.max", "200000 100000\n");
    assert_between(cgroup_cpu_quota("cgroup", "mountinfo"), 2, 2);

    put("cgroup", "3:cpuset:/\n2:cpu,cpuacct:/box/job\n0::/a/b\n");
    put("v1/job/cpu.cfs_quota_us", "-1\n");
    put("v1/cpu.cfs_quota_us", "25000\n");
    put("v1/cpu.cfs_period_us", "50000\n");
    assert_between(cgroup_cpu_quota("cgroup", "mountinfo"), 0.5, 0.5);
    assert_true(isinf(cgroup_cpu_quota("missing", "mountinfo")));
    snprintf(command, sizeof command, "rm -r %s", folder);
    assert_int_equal(system(command), 0);
}

TEST(a_path_is_within_a_directory_only_by_whole_names)
{
    assert_true(path_is_within("/a/b", "/a") && path_is_within("/a", "/a"));
    assert_true(path_is_within("/a", "/") && path_is_within("/", "/"));
    assert_true(path_is_within("a/b", "a/"));
    assert_false(path_is_within("/ab", "/a") || path_is_within("/a", "/a/b"));
    assert_false(path_is_within("/a", "") || path_is_within("", ""));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_become_text_by_each_rule),
        cmocka_unit_test(text_is_never_cut_inside_a_character),
        cmocka_unit_test(figures_have_three_digits_and_a_unit),
        cmocka_unit_test(a_quantile_is_within_an_eighth),
        cmocka_unit_test(the_tightest_cgroup_quota_counts),
        cmocka_unit_test(a_path_is_within_a_directory_only_by_whole_names),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
