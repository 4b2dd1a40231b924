#include "bench/node/svg.h"

#include <stdarg.h>
#include <string.h>

#define LONGEST_TEXT 2048

void svg_begin(FILE *file, int width, int height)
{
    fprintf(file,
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\""
            " viewBox=\"0 0 %d %d\" font-family=\"sans-serif\" font-size=\"11\" fill=\"#333\">\n"
            "<style>.title{font-size:17px;font-weight:bold} .heading{font-size:13px;"
            "font-weight:bold} .centre{text-anchor:middle} .right{text-anchor:end}</style>\n",
            width, height, width, height);
    svg_box(file, 0, 0, width, height, "white");
}

void svg_end(FILE *file)
{
    fputs("</svg>\n", file);
}

void svg_begin_panel(FILE *file, int x, int y, const char *heading)
{
    fprintf(file, "<g transform=\"translate(%d %d)\">\n", x, y);
    svg_text(file, 0, -14, SVG_HEADING, "%s", heading);
}

void svg_end_panel(FILE *file)
{
    fputs("</g>\n", file);
}

void svg_box(FILE *file, double x, double y, double width, double height, const char *colour)
{
    fprintf(file, "<rect x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" height=\"%.1f\" fill=\"%s\"/>\n", x,
            y, width, height, colour);
}

void svg_text(FILE *file, double x, double y, const char *class, const char *format, ...)
{
    char text[LONGEST_TEXT];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);

    fprintf(file, "<text x=\"%.1f\" y=\"%.1f\" class=\"%s\">", x, y, class);
    for (const char *at = text; *at; at++) {
        if (strchr("<>&", *at))
            fprintf(file, "&#%d;", *at);
        else
            fputc(*at, file);
    }
    fputs("</text>\n", file);
}
