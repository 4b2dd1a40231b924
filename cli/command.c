#include "cli/command.h"

#include "base/error.h"
#include "base/spelling.h"
#include "cli/process.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int print_help(const char *text)
{
    fputs(text, stdout);
    return EXIT_SUCCESS;
}

int print_version(void)
{
    printf("nearwire %s\n", nw_version());
    return EXIT_SUCCESS;
}

int report_last_error(int status)
{
    fprintf(stderr, "nearwire: %s\n", nw_last_error());
    return status;
}

int report_usage_error(const char *command, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fprintf(stderr, "%s: ", command);
    vfprintf(stderr, format, arguments);
    fprintf(stderr, "\nSee '%s --help'.\n", command);
    va_end(arguments);
    return EXIT_USAGE;
}

bool is_nearer(const char *typed, const char *known, const char *rival)
{
    const size_t length = strlen(typed);
    return nw_spelling_distance(typed, length, known) < nw_spelling_distance(typed, length, rival);
}

static const char *nearest_option(const char *typed, const struct option *options)
{
    const char *word = typed + strspn(typed, "-");
    const char *nearest = options->name;
    for (; options->name; options++) {
        if (is_nearer(word, options->name, nearest))
            nearest = options->name;
    }
    return nearest;
}

int answer_other_option(const char *command, const char *help, int code, char **argv,
                        const struct option *options)
{
    const char *typed = argv[optind - 1];
    if (code == 'h')
        return print_help(help);
    if (code == 'V')
        return print_version();
    if (code == ':')
        return report_usage_error(command, "%s needs a value", typed);
    return report_usage_error(command, "unknown option '%s'; did you mean --%s?", typed,
                              nearest_option(typed, options));
}

nw_result_t parse_number(const char *option, const char *text, int min, int max, int *number)
{
    char *end = NULL;
    const long value = strtol(text, &end, 10);
    if (*end != '\0' || value < min || value > max)
        return NW_FAIL(NW_ERR_ARGUMENT, "%s takes a number from %d to %d, not '%s'", option, min,
                       max, text);
    *number = (int)value;
    return NW_OK;
}

int run_reporting_command(const char *command, const char *help, int argc, char **argv,
                          int (*show)(bool as_json))
{
    static const struct option options[] = {
        {"json", no_argument, NULL, 'j'},
        {"help", no_argument, NULL, 'h'},
        {"version", no_argument, NULL, 'V'},
        {0},
    };
    bool as_json = false;
    for (int code; (code = getopt_long_only(argc, argv, "+:", options, NULL)) != -1;) {
        if (code != 'j')
            return answer_other_option(command, help, code, argv, options);
        as_json = true;
    }
    if (optind < argc)
        return report_usage_error(command, "unexpected argument '%s'", argv[optind]);
    return show(as_json);
}
