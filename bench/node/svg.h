/* The few shapes that the chart is made of. */
#ifndef NW_BENCH_SVG_H
#define NW_BENCH_SVG_H

#include "base/compiler.h"

#include <stdio.h>

/* Classes of text, which svg_begin defines. */
#define SVG_TITLE "title"
#define SVG_HEADING "heading"
#define SVG_LEFT "left"
#define SVG_CENTRE "centre"
#define SVG_RIGHT "right"

/* The drawing area of each panel; its heading and its axes' labels lie outside. */
#define PANEL_WIDTH 380.0
#define PANEL_HEIGHT 220.0

void svg_begin(FILE *file, int width, int height);
void svg_end(FILE *file);

/* Until svg_end_panel, coordinates start at (x, y). */
void svg_begin_panel(FILE *file, int x, int y, const char *heading);
void svg_end_panel(FILE *file);

void svg_box(FILE *file, double x, double y, double width, double height, const char *colour);

/* Whatever the text holds, it stays text. */
NW_PRINTF(5)
void svg_text(FILE *file, double x, double y, const char *class, const char *format, ...);

#endif
