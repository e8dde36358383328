#include "report/comparison.h"

#include <limits.h>
#include <math.h>
#include <string.h>

#include "base/text.h"

/* A factor is named if it moved the speed by this much, and by this part of the largest effect. */
#define LEAST_EFFECT 1.02
#define LEAST_PART 0.1
/* A change of this size is not called "no difference", however noisy the runs are. */
#define LARGE_CHANGE 0.1
#define MANY_TIMES 2 /* from which a change is a ratio, as in format_ratio */

const char *side_name(unsigned side)
{
    return side == BEFORE ? "before" : "after";
}

/* ---- Cases ---- */

static void group_runs(struct comparison *comparison, bool by_title)
{
    comparison->case_count = 0;
    for (const struct saved_report *run = comparison->report;
         run < comparison->report + comparison->report_count; run++) {
        const char *title = by_title ? run->conditions.title : "";
        struct compared_case *own = comparison->cases, *end = own + comparison->case_count;
        while (own < end && (!*title || strcmp(own->runs[0]->conditions.title, title) != 0))
            own++;
        if (own == end) {
            comparison->case_count++;
            *own = (struct compared_case){0};
            text_keep_tail(own->name, sizeof own->name, *title ? title : run->file);
        }
        own->runs[own->run_count++] = run;
        struct period whole = period_until(&run->end);
        struct parts parts = parts_of(&whole.sum, 0);
        parts_divide(&parts, queued_share(&whole));
        parts_add(&own->parts, &parts);
    }
}

/* ---- Figures ---- */

/* What the speed is counted in. */
static enum total unit_of(const struct comparison *comparison)
{
    return comparison->by_run ? TOTAL_RUNS : TOTAL_ENTRIES;
}

static struct change change_of(const struct comparison *comparison, unsigned top, unsigned bottom,
                               bool is_share)
{
    return change_between(comparison_side(comparison, BEFORE), comparison_side(comparison, AFTER),
                          (struct quotient){top, bottom, is_share});
}

static void take_figures(struct comparison *comparison)
{
    enum total unit = unit_of(comparison);
    const struct quotient quotients[MEASURE_COUNT] = {
        {unit, TOTAL_SECONDS, false},
        {TOTAL_RESPONSE, TOTAL_TIMED, false},
        {TOTAL_REQUESTS, TOTAL_COUNTED_SECONDS, false}};
    struct compared_case *first = comparison->cases;
    for (enum measure id = 0; id < MEASURE_COUNT; id++) {
        for (struct compared_case *each = first; each < first + comparison->case_count; each++)
            each->measures[id] = change_between(first, each, quotients[id]);
        first->measures[id].low = first->measures[id].high = NAN; /* it is against itself */
    }
    comparison->speed = comparison_side(comparison, AFTER)->measures[MEASURE_SPEED];
    comparison->cpus = change_of(comparison, TOTAL_USES + USE_ON_CPU, TOTAL_ELAPSED, false);
    comparison->wall_ns_per_entry = change_of(comparison, TOTAL_WALL, unit, false);
    for (unsigned activity = 0; activity < ACTIVITY_COUNT; activity++)
        comparison->activity_share[activity] =
            change_of(comparison, TOTAL_ACTIVITIES + activity, TOTAL_WALL, true);
    for (unsigned use = 0; use < USE_COUNT; use++) {
        comparison->use_share[use] = change_of(comparison, TOTAL_USES + use, TOTAL_SETTLED, true);
        comparison->use_ns_per_entry[use] = change_of(comparison, TOTAL_USES + use, unit, false);
    }
}

static struct figure format_amount(double count)
{
    int decimals = count < 0.1 ? 3 : count < 10 ? 2 : count < 100;
    return count < 999.5     ? figure_of("%.*f", decimals, count)
           : isfinite(count) ? format_exact((uint64_t)fmin(round(count), 1e18))
                             : format_count(count);
}

/* Nobody asks what a run that was served from the cache did to the storage. */
static bool waits_for_storage(const struct comparison *comparison)
{
    bool any = false;
    for (unsigned i = 0; i < comparison->case_count; i++)
        any |= state_share(&comparison->cases[i].parts, PART_BLOCKED) >= LEAST_STORAGE_SHARE;
    return any;
}

struct shown_measure comparison_measure(const struct comparison *comparison, enum measure measure)
{
    static const struct shown_measure kinds[MEASURE_COUNT + 1] = {
        {"Speed", "files and directories a second; more is better", " entries/s",
         .format = format_amount},
        {"Load on the storage", "how long it takes to answer; less is better", "",
         .format = format_duration},
        {"Requests to the storage", "from all programs on this machine", " requests/s",
         .format = format_amount},
        {"Time", "how long one run takes; less is better", "", .format = format_duration}};
    bool inverse = measure == MEASURE_SPEED && comparison->by_run;
    struct shown_measure shown = kinds[inverse ? MEASURE_COUNT : measure];
    for (unsigned i = 0; i < comparison->case_count; i++) {
        struct change own = comparison->cases[i].measures[measure];
        shown.changes[i] =
            !inverse ? own
                     : (struct change){{NS_PER_S / own.side[BEFORE], NS_PER_S / own.side[AFTER]},
                                       1 / own.high,
                                       1 / own.low,
                                       own.real};
        shown.largest = fmax(shown.largest, shown.changes[i].side[AFTER]);
    }
    shown.shown = shown.largest > 0 && (measure == MEASURE_SPEED || waits_for_storage(comparison));
    return shown;
}

struct figure format_measure(const struct shown_measure *shown, unsigned index)
{
    double value = shown->changes[index].side[AFTER];
    return isfinite(value) ? figure_of("%s%s", shown->format(value).text, shown->unit)
                           : figure_of("not measured");
}

/* A sum's difference over this mean is the logarithm of its ratio. So the same mean divides that
 * logarithm among the sum's terms, with nothing left over. */
static double logarithmic_mean(struct change change)
{
    double before = change.side[BEFORE], after = change.side[AFTER];
    return fabs(after - before) < 1e-9 * before ? before : (after - before) / log(after / before);
}

/* A factor that is one term of the time that a unit takes, whose logarithmic mean is `cost_ns`. */
static struct factor term_of(const struct comparison *comparison, const char *key, const char *name,
                             unsigned total, double cost_ns)
{
    struct change change = change_of(comparison, total, unit_of(comparison), false);
    return (struct factor){key, name, format_duration, change,
                           exp((change.side[BEFORE] - change.side[AFTER]) / cost_ns)};
}

static void take_factors(struct comparison *comparison)
{
    bool by_run = comparison->by_run;
    enum total unit = unit_of(comparison);
    struct factor *factors = comparison->factors;
    double cost_ns = logarithmic_mean(change_of(comparison, TOTAL_BUSY_OR_IDLE, unit, false));
    factors[FACTOR_BLOCKED] =
        term_of(comparison, "blocked_ns_per_entry",
                by_run ? "wait for storage" : "storage time per entry", TOTAL_BLOCKED, cost_ns);
    factors[FACTOR_CPU] =
        term_of(comparison, "cpu_ns_per_entry", by_run ? "CPU time" : "CPU time per entry",
                TOTAL_USES + USE_ON_CPU, cost_ns);
    factors[FACTOR_RUN_QUEUE] = term_of(comparison, "run_queue_ns_per_entry",
                                        by_run ? "wait for a CPU" : "wait for a CPU per entry",
                                        TOTAL_USES + WALKTOP_REASON_SCHEDULER, cost_ns);
    factors[FACTOR_IDLE] =
        term_of(comparison, "idle_ns_per_entry", by_run ? "idle time" : "idle time per entry",
                TOTAL_IDLE, cost_ns);
    if (factors[FACTOR_IDLE].change.side[BEFORE] + factors[FACTOR_IDLE].change.side[AFTER] == 0)
        factors[FACTOR_IDLE].effect = NAN;

    struct change at_least_one = change_of(comparison, TOTAL_BUSY_OR_IDLE, TOTAL_ELAPSED, false);
    struct change busy = change_of(comparison, TOTAL_BUSY, TOTAL_ELAPSED, false);
    factors[FACTOR_BUSY] = (struct factor){
        "workers_busy", by_run ? "number of busy threads" : "number of busy workers", format_amount,
        busy, change_ratio(at_least_one)};

    /* The blocked time is a product, whose effect is divided between its two factors. */
    struct change waits = change_of(comparison, TOTAL_WAITS, unit, false);
    struct change wait_ns = change_of(comparison, TOTAL_BLOCKED, TOTAL_WAITS, false);
    double weight = logarithmic_mean(factors[FACTOR_BLOCKED].change) / cost_ns;
    bool divisible = isfinite(weight + log(change_ratio(waits)) + log(change_ratio(wait_ns)));
    factors[FACTOR_WAITS] =
        (struct factor){"waits_per_entry", by_run ? "number of waits" : "number of waits per entry",
                        format_amount, waits, divisible ? pow(change_ratio(waits), -weight) : NAN};
    factors[FACTOR_WAIT_TIME] =
        (struct factor){"ns_per_wait", "time per wait", format_duration, wait_ns,
                        divisible ? pow(change_ratio(wait_ns), -weight) : NAN};
    if (divisible)
        factors[FACTOR_BLOCKED].effect = NAN;
}

/* ---- Sentences ---- */

static bool has_speeds(const struct comparison *comparison)
{
    return isfinite(log(change_ratio(comparison->speed)));
}

static void find_obstacle(struct comparison *comparison)
{
    comparison->obstacle =
        obstacle_between(comparison_side(comparison, BEFORE), comparison_side(comparison, AFTER));
    if (!*comparison->obstacle.text && !has_speeds(comparison))
        comparison->obstacle = phrase_of(comparison->by_run ? "A program did not reach its end."
                                                            : "A run counted no entries.");
}

static bool is_level(struct change change)
{
    return !change.real && fabs(change_ratio(change) - 1) < LARGE_CHANGE;
}

static const char *finding_of(const struct comparison *comparison)
{
    struct change speed = comparison->speed;
    bool faster = change_ratio(speed) > 1;
    if (speed.real)
        return faster ? "Faster" : "Slower";
    if (isnan(speed.low))
        return "Too short to tell from noise";
    if (!is_level(speed))
        return faster ? "Faster, but that may be noise" : "Slower, but that may be noise";
    return "No difference beyond noise";
}

/* Such as "2.1 times as fast" or "33% slower". */
static struct phrase in_proportion(double ratio, const char *as, const char *more, const char *less)
{
    if (ratio >= MANY_TIMES)
        return phrase_of("%.*f times as %s", ratio < 10, ratio, as);
    return phrase_of("%.*f%% %s", ratio<0.01, 100 * fabs(ratio - 1), ratio> 1 ? more : less);
}

static struct phrase as_speed(double ratio)
{
    return in_proportion(ratio, "fast", "faster", "slower");
}

static void write_headline(struct comparison *comparison)
{
    char *headline = comparison->headline;
    size_t size = sizeof comparison->headline;
    if (*comparison->obstacle.text) {
        snprintf(headline, size, "Not comparable. %s", comparison->obstacle.text);
        return;
    }
    struct shown_measure shown = comparison_measure(comparison, MEASURE_SPEED);
    const double *sides = shown.changes[comparison->case_count - 1].side;
    const struct compared_case *first = comparison->cases,
                               *last = comparison_side(comparison, AFTER), *fastest = last;
    double ratio = change_ratio(comparison->speed);
    bool level = is_level(comparison->speed);
    *headline = '\0';
    text_append(headline, size, "%s: \"%s\" is %s %s \"%s\" (%s against %s%s).",
                finding_of(comparison), last->label.text,
                level ? "about as fast" : as_speed(ratio).text,
                level || ratio >= MANY_TIMES ? "as" : "than", first->label.text,
                shown.format(sides[AFTER]).text, shown.format(sides[BEFORE]).text,
                comparison->by_run ? "" : " entries a second");
    /* A case between the two may be the real news. */
    for (const struct compared_case *each = first; each < last; each++)
        if (each->measures->side[AFTER] > fastest->measures->side[AFTER] &&
            (each == first || !*obstacle_between(first, each).text))
            fastest = each;
    if (fastest != first && fastest != last && fastest->measures->real &&
        change_between(last, fastest, (struct quotient){unit_of(comparison), TOTAL_SECONDS, false})
            .real)
        text_append(headline, size, " The fastest is \"%s\".", fastest->label.text);
}

/* By the response time if both sides have it, since that is what other users may feel. */
static void write_load(struct comparison *comparison)
{
    const struct compared_case *last = comparison_side(comparison, AFTER);
    bool timed = isfinite(change_ratio(last->measures[MEASURE_RESPONSE]));
    struct change load = last->measures[timed ? MEASURE_RESPONSE : MEASURE_REQUESTS];
    struct figure (*format)(double) = timed ? format_duration : format_amount;
    double ratio = change_ratio(load);
    struct phrase amount = timed ? in_proportion(ratio, "long", "more time", "less time")
                                 : in_proportion(ratio, "many", "more", "fewer");
    if (is_level(load))
        amount = phrase_of("about as %s", timed ? "long" : "many");
    *comparison->load = '\0';
    if (*comparison->obstacle.text || isnan(comparison->factors[FACTOR_BUSY].effect))
        return;
    if (!waits_for_storage(comparison))
        strcpy(comparison->load, "Neither waits much for the storage.");
    else if (!isfinite(log(ratio)))
        strcpy(comparison->load, "The load on the storage was not measured for both.");
    else
        snprintf(comparison->load, SENTENCE_SIZE,
                 timed ? "The storage takes %s to answer (%s against %s)%s."
                       : "The storage gets %s requests (%s against %s a second)%s.",
                 amount.text, format(load.side[AFTER]).text, format(load.side[BEFORE]).text,
                 load.real || is_level(load) ? "" : ", but that may be noise");
}

static void explain(struct comparison *comparison, const char *sentence)
{
    text_append(comparison->explanation, sizeof comparison->explanation, "%s%s",
                *comparison->explanation ? " " : "", sentence);
}

/* Of the factors whose change is more than noise, the one with the largest effect whose logarithm
 * is below `ceiling`; or NULL. */
static const struct factor *strongest_factor(const struct comparison *comparison, double ceiling)
{
    const struct factor *strongest = NULL;
    double most = log(LEAST_EFFECT);
    for (const struct factor *each = comparison->factors; each < comparison->factors + FACTOR_COUNT;
         each++) {
        double size = fabs(log(each->effect));
        if (each->change.real && size >= most && size < ceiling) {
            strongest = each;
            most = size;
        }
    }
    return strongest;
}

static void write_explanation(struct comparison *comparison)
{
    *comparison->explanation = '\0';
    if (*comparison->obstacle.text)
        return;
    const struct factor *first = strongest_factor(comparison, INFINITY), *factor = first;
    for (int said = 0;
         factor && said < 3 && fabs(log(factor->effect)) >= LEAST_PART * fabs(log(first->effect));
         said++) {
        explain(comparison,
                phrase_of("The %s went from %s to %s, which alone would make the run %s.",
                          factor->name, factor->format(factor->change.side[BEFORE]).text,
                          factor->format(factor->change.side[AFTER]).text,
                          as_speed(factor->effect).text)
                    .text);
        factor = strongest_factor(comparison, fabs(log(factor->effect)));
    }
    if (isnan(comparison->factors[FACTOR_BUSY].effect))
        explain(comparison,
                "A run did not measure why its threads waited, so a change cannot be explained.");
    else if (!first)
        explain(comparison, comparison->speed.real
                                ? "No single cause stands out from the noise."
                                : "Nothing that makes up the speed changed by more than noise.");
    const double *waits = comparison->factors[FACTOR_WAITS].change.side;
    if (isfinite(comparison->factors[FACTOR_BLOCKED].effect) && isnan(waits[BEFORE] + waits[AFTER]))
        explain(comparison,
                "A report has no count of waits, so their number and length are one figure.");
    if (comparison_side(comparison, BEFORE)->run_count +
            comparison_side(comparison, AFTER)->run_count ==
        2)
        explain(comparison, "Each case ran only once, so what varies from run to run is not known: "
                            "repeat each under its own --title.");
}

void comparison_work_out(struct comparison *comparison)
{
    struct saved_report *first = comparison->report, *end = first + comparison->report_count;
    unsigned best_status = UINT_MAX;
    comparison->by_run = true;
    for (const struct saved_report *run = first; run < end; run++) {
        comparison->by_run &= !measured(&run->conditions, MEASURED_ENTRIES);
        best_status = (unsigned)min_u64(best_status, run->watched.exit_status);
    }
    for (struct saved_report *run = first; run < end; run++) {
        run->failed = run->watched.exit_status > best_status;
        if (comparison->report_count == SIDE_COUNT)
            strcpy(run->where, side_name(run != first));
        else
            text_keep_tail(stpcpy(run->where, "in "), sizeof run->where - strlen("in "), run->file);
    }
    group_runs(comparison, true);
    if (comparison->case_count == 1) /* there would be nothing to compare it with */
        group_runs(comparison, false);
    describe_experiment(comparison->experiment, comparison->cases, comparison->case_count);
    take_figures(comparison);
    take_factors(comparison);
    find_obstacle(comparison);
    write_headline(comparison);
    write_load(comparison);
    write_explanation(comparison);
    warn_of_differences(&comparison->warnings, comparison->cases, comparison->case_count);
}

double comparison_loss(const struct comparison *comparison)
{
    return 100 - 100 * change_ratio(comparison->speed);
}

enum judgement comparison_judge(const struct comparison *comparison, double percent)
{
    if (*comparison->obstacle.text)
        return JUDGED_INCOMPARABLE;
    if (comparison_loss(comparison) < percent)
        return JUDGED_PASSING;
    return comparison->speed.real ? JUDGED_SLOWER : JUDGED_UNSURE;
}
