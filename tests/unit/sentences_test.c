/* Lists every sentence of the verdict, the tuner and auto in tests/screens/sentences.txt, so that
 * they can be read together. WALKTOP_WRITE_SCREENS=1 writes that file again. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "advice/words.h"
#include "analysis/run.h"
#include "base/random.h"
#include "base/text.h"
#include "model/traits.h"
#include "support/testing.h"

enum {
    MOST_SENTENCES = 1024,
    TEXT_SIZE = 1 << 16
};

static char sentences[MOST_SENTENCES][SENTENCE_SIZE * 2];
static unsigned sentence_count;
static uint64_t seed = 1;

static unsigned choose(unsigned count)
{
    return (unsigned)(random_next(&seed) % count);
}

/* They differ only in figures, or begin in a way of which one example is enough. */
static bool are_alike(const char *a, const char *b)
{
    static const char *const openings[] = {
        "For 50% of the run,", "In that part,", "Under the last", "dust had", "rsync ", "scan.py "};
    for (size_t i = 0; i < COUNT_OF(openings); i++)
        if (strstr(a, openings[i]) == a && strstr(b, openings[i]) == b)
            return true;
    for (;; a++, b++) {
        a += strspn(a, "0123456789.");
        b += strspn(b, "0123456789.");
        if (*a != *b || !*a)
            return *a == *b;
    }
}

/* Takes each sentence of a text that is new. */
static void note(const char *text)
{
    for (size_t length; *text; text += length + !!text[length]) {
        const char *end = strstr(text, ". ");
        length = end ? (size_t)(end + 1 - text) : strlen(text);
        assert_in_range(sentence_count, 0, MOST_SENTENCES - 1);
        snprintf(sentences[sentence_count], sizeof *sentences, "%.*s", (int)length, text);
        unsigned same = 0;
        while (!are_alike(sentences[same], sentences[sentence_count]))
            same++;
        sentence_count += same == sentence_count;
    }
}

/* A walk, one from many clients, a watched program, a steered one, or a program's own pool. */
static void choose_source(struct run *run)
{
    static const char *const programs[] = {"dust", "rsync", "scan.py"};
    struct frame *frame = &run->now.frame;
    unsigned source = choose(5);
    *frame = (struct frame){.elapsed_ns = 40 * NS_PER_S, .setting = {32, source < 2 ? 4 : 0}};
    frame->sum.entries = 1000;
    frame->ranks = source == 1 ? 8 : 0;
    frame->clients = frame->ranks >> choose(2);
    frame->gate.present = source > 2;
    frame->storage.kinds = choose(2) << COUNTERS_BLOCK;
    run->now.watched.pid = source == 2 || source == 3;
    run->now.watched.threads = choose(2) ? 32 : 1;
    strcpy(run->now.watched.program,
           run->now.watched.pid ? programs[choose(2) ? 0 : choose(3)] : "");
    run->now.caveats = choose(2) * CAVEAT_SLEEP_HIDDEN | choose(2) * CAVEAT_IO_URING;
    run->conditions.cpus = 4;
    run->conditions.measured = choose(8) ? MEASURED_ALL : MEASURED_ENTRIES;
    run->steering.pilot = choose(3);
    frame->limits = (struct limits){.max_rate = 500 * choose(2),
                                    .holder = choose(3),
                                    .slowdown = choose(2) ? 1.2 : 3.1,
                                    .max_slowdown = choose(2) ? GENTLE_SLOWDOWN : DEFAULT_SLOWDOWN};
    frame->limits.max_rate = frame->limits.holder == HOLDER_RATE ? 500 : frame->limits.max_rate;
    run->now.storage.mount_count = 1 + choose(2);
}

static struct finding choose_finding(void)
{
    struct finding finding = {choose(BOTTLENECK_COUNT), {NS_PER_S, .sum.cpu_ns = 2 * NS_PER_S}};
    uint64_t most_ns = 18 * NS_PER_S;
    static const enum walktop_reason reasons[BOTTLENECK_COUNT] = {
        [BOTTLENECK_SCHEDULER] = WALKTOP_REASON_SCHEDULER,
        [BOTTLENECK_CPU] = WALKTOP_REASON_SCHEDULER,
        [BOTTLENECK_STARVED] = WALKTOP_REASON_PEERS,
        [BOTTLENECK_LOCK_WAIT] = WALKTOP_REASON_PEERS,
        [BOTTLENECK_SEND] = WALKTOP_REASON_MERGE_BACKPRESSURE,
        [BOTTLENECK_NETWORK] = WALKTOP_REASON_NETWORK};
    struct breakdown *sum = &finding.period.sum;
    sum->park_ns[finding.bottleneck == BOTTLENECK_STORAGE ? WALKTOP_REASON_STORAGE_READ + choose(4)
                                                          : reasons[finding.bottleneck]] =
        finding.bottleneck || choose(2) ? most_ns : 0;
    sum->park_ns[WALKTOP_REASON_NETWORK] += choose(2) * (3 * NS_PER_S);
    sum->attribution = (struct walktop_attribution){.wall_ns = 20 * NS_PER_S,
                                                    .work_ns = NS_PER_S / 10,
                                                    .starved_ns = most_ns,
                                                    .lock_wait_ns = most_ns,
                                                    .send_ns = most_ns};
    sum->held_ns = finding.bottleneck == BOTTLENECK_HELD ? most_ns : 0;
    return finding;
}

static void note_a_verdict(struct run *run)
{
    static struct phases phases = {.slowest_call_ns = 25 * NS_PER_S};
    struct stalls stalls = {.count = 1 + 3 * choose(2), .total_ns = 2 * NS_PER_S};
    struct thread_sample slow = {.call = choose(2) ? CALL_LIST : CALL_STAT,
                                 .stalled_ns = 12 * NS_PER_S,
                                 .location = "/mnt/old"};
    struct mount_storage mount = {.fs_type = "nfs4", .slot_limit = 64, .reads_per_s_limit = 300};
    struct diagnosis diagnosis = {
        run,
        {choose(50), choose_finding(), choose(3) / 2.0, .frame = &run->now.frame},
        .at_keys = choose(2),
        .ceiling = choose(CEILING_SETTING + 1),
        .owner = choose(2),
        .basis = choose(BASIS_COUNT),
        .firm = choose(2),
        .enough = choose(4) ? 12 : 32,
        .client_limit = {.mount = &mount,
                         .cgroup = !choose(4),
                         .queue = choose(CLIENT_QUEUE_COUNT),
                         .in_flight = 30,
                         .queue_share = 0.6},
        .long_listing = choose(2) ? &slow : NULL,
        .requests_queue = choose(2),
        .others_requests = choose(2),
        .small_chunk = !choose(4),
        .phases = &phases,
        .stalls = choose(2) ? &stalls : NULL,
        .silent_ns = choose(2) * (9 * NS_PER_S)};
    run->conditions.cpus *= diagnosis.basis != BASIS_CPUS_FULL ||
                            diagnosis.focus.main.bottleneck != BOTTLENECK_SCHEDULER || choose(2);
    if (run->now.frame.setting.chunk == 0 &&
        (diagnosis.small_chunk || diagnosis.basis == BASIS_LARGE_CHUNK))
        return;
    diagnosis.enough *= diagnosis.basis != BASIS_FEW_THREADS || choose(2);
    diagnosis.at_keys &= diagnosis.focus.share_of_run == 0;
    diagnosis.focus.last =
        choose(8) || diagnosis.focus.share_of_run == 0 ? diagnosis.focus.main : choose_finding();
    diagnosis.cause =
        diagnosis.focus.main.bottleneck == BOTTLENECK_STUCK ? CAUSE_STUCK : CAUSE_UNKNOWN;
    if (diagnosis.focus.last.bottleneck == BOTTLENECK_STUCK && diagnosis.cause != CAUSE_STUCK)
        return;
    diagnosis.stuck = choose(2) ? (struct stuck_calls){.count = 1 + 2 * choose(2), .oldest = &slow}
                                : (struct stuck_calls){0};
    if (diagnosis.cause == CAUSE_STUCK && diagnosis.focus.share_of_run == 0)
        diagnosis.silent_ns = 9 * NS_PER_S;
    struct job_setting advice = job_setting_of(&run->now.frame);
    advice.workers >>= choose(2);
    advice.chunk >>= diagnosis.basis == BASIS_LARGE_CHUNK ? 2 : 0;
    if (diagnosis.firm || diagnosis.basis == BASIS_KNEE || choose(2))
        diagnosis.advice = advice;
    diagnosis.choice = (struct choice){.regime.mount = choose(2),
                                       .of_clients = advice.clients && choose(2),
                                       .pick = diagnosis.firm ? advice : (struct job_setting){0},
                                       .pick_was_tried = choose(2),
                                       .likely = {choose(4) ? 12 : 34, 12 + 24 * choose(2)},
                                       .gain = choose(2) ? 1.8 : 1,
                                       .compared = 16,
                                       .by_tuner = !choose(4),
                                       .overrules_tuner = choose(2)};
    run->steering.tuning.provisional_workers = 12 * choose(2);
    run->now.ending = diagnosis.focus.share_of_run > 0;
    phases.under[BOTTLENECK_STORAGE] =
        (struct phase){.period.duration_ns = 25 * NS_PER_S, .last_ns = 25 * NS_PER_S};
    phases.under[BOTTLENECK_CPU] = phases.under[BOTTLENECK_STUCK] = (struct phase){0};
    phases.under[choose(2) ? BOTTLENECK_CPU : BOTTLENECK_STUCK] =
        (struct phase){.period.duration_ns = 15 * NS_PER_S,
                       .first_ns = (5 + 20 * choose(2)) * NS_PER_S,
                       .last_ns = 40 * NS_PER_S};
    note(verdict_in_words(&diagnosis).text);
}

static void note_some_steering(struct run *run)
{
    struct steering_status *steering = &run->steering;
    struct tuning *tuning = &steering->tuning;
    struct job_setting now = job_setting_of(&run->now.frame);
    enum tuning_outcome outcome = choose(OUTCOME_RUN_STOPPED + 1);
    bool conclusive = outcome < OUTCOME_TOO_LITTLE_WORK;
    *tuning = (struct tuning){choose(2) || now.chunk == 0 ? TUNING_DONE : TUNING_COARSE + choose(4),
                              .conclusive = conclusive,
                              .cached = !choose(4),
                              .unblocked = !choose(4),
                              .recommended = run->now.frame.setting,
                              .range = {32, 40},
                              .provisional_workers = 12 * choose(2),
                              .slowdown = 1.4,
                              .unfelt_workers = 16 * choose(2),
                              .start.sagged = !choose(4),
                              .mount = choose(2),
                              .recommended_clients = now.clients,
                              .more_clients_help = now.clients && !choose(4),
                              .point_count = 1,
                              .curve = {{run->now.frame.setting, .entries_per_s.value = 4800}},
                              .reasons = {true, outcome, choose(8) ? now : (struct job_setting){0},
                                          .bursty = choose(2), .left_ns = 20 * NS_PER_S,
                                          .silent_ns = 9 * NS_PER_S}};
    steering->decision_count = 1;
    steering->decisions[0] = (struct decision){.code = 1 + choose(DECIDED_COUNT - 1), .gain = NAN};
    steering_put_into_words(run);
    char cost[SENTENCE_SIZE];
    if (conclusive && tuning_explain_cost(tuning, cost, sizeof cost))
        note(cost);
    note(tuning->text);
    note(steering->decisions[0].reason);
}

static int compare_sentences(const void *a, const void *b)
{
    return strcmp(a, b);
}

static const char *listing(void)
{
    static char text[TEXT_SIZE];
    struct run *run = *text ? NULL : run_create();
    if (!run)
        return text;
    run->stuck_after_ns = NS_PER_S;
    run->conditions.root_count = run->now.paths.slowest_count = run->now.storage.mounts[0].key = 1;
    strcpy(run->conditions.roots[0].path, "/mnt");
    strcpy(run->now.storage.mounts[0].point, "/mnt/projects");
    strcpy(run->now.paths.slowest[0].path, "/mnt/old");
    for (int i = 0; i < 40000; i++) {
        choose_source(run);
        note_a_verdict(run);
        if (traits_of(run)->sets_workers && i % 4 == 0)
            note_some_steering(run);
    }
    run_destroy(run);
    qsort(sentences, sentence_count, sizeof *sentences, compare_sentences);
    for (unsigned i = 0; i < sentence_count; i++)
        text_append(text, sizeof text, "%s\n", sentences[i]);
    return text;
}

static FILE *open_source(const char *name, const char *mode)
{
    char path[4096];
    snprintf(path, sizeof path, "%s/%s", getenv("WALKTOP_SOURCE"), name);
    FILE *file = fopen(path, mode);
    assert_non_null(file);
    return file;
}

static char *read_source(const char *name)
{
    static char text[TEXT_SIZE];
    FILE *file = open_source(name, "r");
    text[fread(text, 1, sizeof text - 1, file)] = '\0';
    fclose(file);
    return text;
}

TEST(the_list_is_up_to_date)
{
    if (getenv("WALKTOP_WRITE_SCREENS")) {
        FILE *file = open_source("tests/screens/sentences.txt", "w");
        fputs(listing(), file);
        fclose(file);
    }
    assert_string_equal(listing(), read_source("tests/screens/sentences.txt"));
}

/* Of each string in the wording's sources, the words up to its first figure or stop. */
TEST(the_list_lacks_no_words_of_the_source)
{
    static const char *const names[] = {"src/advice/words.c", "src/advice/sentences.c",
                                        "src/advice/program_words.c",
                                        "src/advice/steering_words.c"};
    unsigned checked = 0, missing = 0;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        for (char *open = read_source(names[i]), *close; (open = strchr(open, '"'));
             open = close + 1) {
            close = strchr(++open, '"');
            open += strspn(open, "%.*0123456789sufg ");
            open[strcspn(open, "%.\"")] = '\0';
            if (strlen(open) < 12 || !strchr(open, ' '))
                continue;
            checked++;
            if (!strstr(listing(), open) && ++missing)
                print_error("no sentence has \"%s\"\n", open);
        }
    assert_in_range(checked, 100, 1000);
    assert_int_equal(missing, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_list_is_up_to_date),
        cmocka_unit_test(the_list_lacks_no_words_of_the_source),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
