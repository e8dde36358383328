#include "report/comparison.h"

#include <limits.h>
#include <math.h>
#include <string.h>

#include "base/text.h"

/* A factor is named if it moved the speed by this much, and by this part of the largest effect. */
#define LEAST_EFFECT 1.02
#define LEAST_PART 0.1
/* A change of this size is not called "no difference", however noisy the runs are. */
#define LARGE_CHANGE_PERCENT 10

const char *side_name(unsigned side)
{
    return side == BEFORE ? "before" : "after";
}

struct figure format_speed(const struct comparison *comparison, double speed)
{
    return comparison->by_run ? format_duration(NS_PER_S / speed) : format_count(speed);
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
        breakdown_add(&own->sum, &run->end.sum);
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
    for (unsigned i = 0; i < comparison->case_count; i++)
        comparison->cases[i].speed = change_between(comparison->cases, &comparison->cases[i],
                                                    (struct quotient){unit, TOTAL_SECONDS, false});
    comparison->cases->speed.low = comparison->cases->speed.high = NAN; /* it is against itself */
    comparison->speed = comparison_side(comparison, AFTER)->speed;
    comparison->cpus = change_of(comparison, TOTAL_USES + USE_ON_CPU, TOTAL_ELAPSED, false);
    comparison->wall_ns_per_entry = change_of(comparison, TOTAL_WALL, unit, false);
    comparison->response_ns = change_of(comparison, TOTAL_RESPONSE, TOTAL_TIMED, false);
    comparison->requests_per_s =
        change_of(comparison, TOTAL_REQUESTS, TOTAL_COUNTED_SECONDS, false);
    for (unsigned activity = 0; activity < ACTIVITY_COUNT; activity++)
        comparison->activity_share[activity] =
            change_of(comparison, TOTAL_ACTIVITIES + activity, TOTAL_WALL, true);
    for (unsigned use = 0; use < USE_COUNT; use++) {
        comparison->use_share[use] = change_of(comparison, TOTAL_USES + use, TOTAL_SETTLED, true);
        comparison->use_ns_per_entry[use] = change_of(comparison, TOTAL_USES + use, unit, false);
    }
}

static struct figure format_small_count(double count)
{
    int decimals = count < 0.1 ? 3 : count < 10 ? 2 : count < 100;
    return count < 999.5 ? figure_of("%.*f", decimals, count) : format_count(count);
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
        term_of(comparison, "blocked_ns_per_entry", by_run ? "blocked time" : "blocked per entry",
                TOTAL_BLOCKED, cost_ns);
    factors[FACTOR_CPU] =
        term_of(comparison, "cpu_ns_per_entry", by_run ? "CPU time" : "CPU per entry",
                TOTAL_USES + USE_ON_CPU, cost_ns);
    factors[FACTOR_RUN_QUEUE] = term_of(comparison, "run_queue_ns_per_entry",
                                        by_run ? "run-queue time" : "run queue per entry",
                                        TOTAL_USES + WALKTOP_REASON_SCHEDULER, cost_ns);
    factors[FACTOR_IDLE] = term_of(comparison, "idle_ns_per_entry",
                                   by_run ? "idle time" : "idle per entry", TOTAL_IDLE, cost_ns);
    if (factors[FACTOR_IDLE].change.side[BEFORE] + factors[FACTOR_IDLE].change.side[AFTER] == 0)
        factors[FACTOR_IDLE].effect = NAN;

    struct change at_least_one = change_of(comparison, TOTAL_BUSY_OR_IDLE, TOTAL_ELAPSED, false);
    struct change busy = change_of(comparison, TOTAL_BUSY, TOTAL_ELAPSED, false);
    factors[FACTOR_BUSY] = (struct factor){"workers_busy", by_run ? "threads busy" : "workers busy",
                                           format_small_count, busy, change_ratio(at_least_one)};

    /* The blocked time is a product, whose effect is divided between its two factors. */
    struct change waits = change_of(comparison, TOTAL_WAITS, unit, false);
    struct change wait_ns = change_of(comparison, TOTAL_BLOCKED, TOTAL_WAITS, false);
    double weight = logarithmic_mean(factors[FACTOR_BLOCKED].change) / cost_ns;
    bool divisible = isfinite(weight + log(change_ratio(waits)) + log(change_ratio(wait_ns)));
    factors[FACTOR_WAITS] =
        (struct factor){"waits_per_entry", by_run ? "waits" : "waits per entry", format_small_count,
                        waits, divisible ? pow(change_ratio(waits), -weight) : NAN};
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

static const char *finding_of(const struct comparison *comparison)
{
    struct change speed = comparison->speed;
    bool faster = change_ratio(speed) > 1;
    if (*comparison->obstacle.text)
        return "Not comparable";
    if (speed.real)
        return faster ? "Faster" : "Slower";
    if (isnan(speed.low))
        return "Too short to tell from noise";
    if (fabs(comparison_loss(comparison)) >= LARGE_CHANGE_PERCENT)
        return faster ? "Faster, but that may be noise" : "Slower, but that may be noise";
    return "No difference beyond noise";
}

static void write_headline(struct comparison *comparison)
{
    struct change speed = comparison->speed;
    char *headline = comparison->headline;
    snprintf(headline, SENTENCE_SIZE, "%s", finding_of(comparison));
    struct phrase interval = phrase_of(", 95%% interval %s to %s", format_ratio(speed.low).text,
                                       format_ratio(speed.high).text);
    if (has_speeds(comparison))
        text_append(headline, SENTENCE_SIZE, ": from %s to %s%s (%s%s%s)",
                    format_speed(comparison, speed.side[BEFORE]).text,
                    format_speed(comparison, speed.side[AFTER]).text,
                    comparison->by_run ? "" : " entries/s", comparison->by_run ? "speed " : "",
                    format_change(speed).text, isnan(speed.low) ? "" : interval.text);
    text_append(headline, SENTENCE_SIZE, ".%s%s", *comparison->obstacle.text ? " " : "",
                comparison->obstacle.text);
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
    if (comparison->by_run && !has_speeds(comparison))
        return;
    const struct factor *first = strongest_factor(comparison, INFINITY), *factor = first;
    for (int said = 0;
         factor && said < 3 && fabs(log(factor->effect)) >= LEAST_PART * fabs(log(first->effect));
         said++) {
        explain(comparison,
                phrase_of("%c%s went from %s to %s, which alone gives %s.", *factor->name & ~0x20,
                          factor->name + 1, factor->format(factor->change.side[BEFORE]).text,
                          factor->format(factor->change.side[AFTER]).text,
                          format_ratio(factor->effect).text)
                    .text);
        factor = strongest_factor(comparison, fabs(log(factor->effect)));
    }
    if (isnan(comparison->factors[FACTOR_BUSY].effect))
        explain(comparison,
                "A run lacks CPU time and park reasons, so a change cannot be explained.");
    else if (!first)
        explain(comparison, comparison->speed.real
                                ? "No one cause stands out from the noise."
                                : "Nothing that makes up the speed changed by more than noise.");
    const struct factor *waits = &comparison->factors[FACTOR_WAITS];
    bool lacking[] = {isnan(waits->change.side[BEFORE]), isnan(waits->change.side[AFTER])};
    if (isfinite(comparison->factors[FACTOR_BLOCKED].effect) && (lacking[BEFORE] || lacking[AFTER]))
        explain(comparison,
                phrase_of(
                    "A report %s has no count of waits, so their number and length are one figure.",
                    lacking[BEFORE] && lacking[AFTER] ? "on each side" : side_name(lacking[AFTER]))
                    .text);
    if (comparison_side(comparison, BEFORE)->run_count +
            comparison_side(comparison, AFTER)->run_count ==
        2)
        explain(
            comparison,
            "One run each cannot show what varies between runs: repeat each under one --title.");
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
    take_figures(comparison);
    take_factors(comparison);
    find_obstacle(comparison);
    write_headline(comparison);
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
