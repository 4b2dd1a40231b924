#include "bench/node/report.h"

#include "base/topology.h"
#include "bench/node/try.h"

#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <wchar.h>
#include <wctype.h>

/* The bytes in the printable character that `text` starts with; 0 if there is none. */
static size_t printable_length(const char *text)
{
    wchar_t character = 0;
    const size_t available = strlen(text);
    const size_t length = mbrtowc(&character, text, available, &(mbstate_t){0});
    return length <= available && iswprint((wint_t)character) ? length : 0;
}

void report_copy_text(char copy[REPORT_TEXT_MAX], const char *text)
{
    locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
    locale_t previous = uselocale(utf8);
    snprintf(copy, REPORT_TEXT_MAX, "%s", text);
    for (char *at = copy; *at; at += printable_length(at))
        if (printable_length(at) == 0)
            *at = *at == '\n' ? ' ' : '?';
    uselocale(previous);
    if (utf8)
        freelocale(utf8);
}

nw_result_t report_open(report_t *report, const char *label)
{
    *report = (report_t){.ranks = 2};
    nw_topology_summary_t topology;
    TRY(nw_topology_summarize(&topology));
    struct utsname system;
    uname(&system);
    report_copy_text(report->host, system.nodename);
    report_copy_text(report->model, topology.model);
    report_copy_text(report->label, label);
    return NW_OK;
}

void report_close(report_t *report)
{
    free(report->matrix.cpus);
    free(report->matrix.ns);
}

void sweeps_add(sweeps_t *sweeps, const point_t *point)
{
    sweep_t *const sweep = point->test == TEST_LATENCY ? &sweeps->latency : &sweeps->bandwidth;
    sweep->points[sweep->count++] = *point;
}

figures_t point_figures(const point_t *point)
{
    if (point->test == TEST_LATENCY)
        return (figures_t){{{"mean_us", point->mean / 1e3},
                            {"median_us", point->median / 1e3},
                            {"p99_us", point->p99 / 1e3},
                            {"p999_us", point->p999 / 1e3},
                            {"floor_us", point->floor / 1e3}}};
    return (figures_t){{{"mb_per_s", point_mb_per_s(point)},
                        {"messages_per_s", point_messages_per_s(point)},
                        {"floor_us", point->floor / 1e3}}};
}
