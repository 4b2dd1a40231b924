#include "cli/command.h"

#include "cli/process.h"

#include <nearwire/result.h>

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    LONGEST_WORD = 32
};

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

/* Levenshtein's, keeping one row of the matrix. */
size_t spelling_distance(const char *typed, const char *known)
{
    const size_t length = strnlen(typed, LONGEST_WORD);
    size_t row[LONGEST_WORD + 1];
    for (size_t i = 0; i <= length; i++)
        row[i] = i;
    for (; *known; known++) {
        size_t diagonal = row[0]++;
        for (size_t i = 1; i <= length; i++) {
            const size_t replaced = diagonal + (*known != typed[i - 1]);
            diagonal = row[i];
            row[i] = nw_min_size(replaced, nw_min_size(row[i], row[i - 1]) + 1);
        }
    }
    return row[length];
}

static const char *nearest_option(const char *typed, const struct option *options)
{
    const char *word = typed + strspn(typed, "-");
    const char *nearest = options->name;
    for (; options->name; options++) {
        if (spelling_distance(word, options->name) < spelling_distance(word, nearest))
            nearest = options->name;
    }
    return nearest;
}

int report_bad_option(const char *command, int code, char **argv, const struct option *options)
{
    const char *typed = argv[optind - 1];
    if (code == ':')
        return report_usage_error(command, "%s needs a value", typed);
    return report_usage_error(command, "unknown option '%s'; did you mean --%s?", typed,
                              nearest_option(typed, options));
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
    for (;;) {
        const int code = getopt_long_only(argc, argv, "+:", options, NULL);
        switch (code) {
        case 'j':
            as_json = true;
            break;
        case 'h':
            return print_help(help);
        case 'V':
            return print_version();
        case -1:
            if (optind < argc)
                return report_usage_error(command, "unexpected argument '%s'", argv[optind]);
            return show(as_json);
        default:
            return report_bad_option(command, code, argv, options);
        }
    }
}
