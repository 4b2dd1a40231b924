#include "bench/node/heat_map.h"

#include "base/compiler.h"
#include "bench/node/heat_scale.h"

#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define CELL 5
#define NARROW_CELL 2 /* colour alone, where the numbers would not fit */
#define BLACK_ON "\033[38;5;16;48;5;%dm"
#define RESET "\033[0m"

/* Of the 256 colours: from pale to dark, which reads without telling red from green. */
static const int shades[] = {230, 229, 222, 221, 215, 209, 203, 160};

typedef struct style {
    bool colour;
    int cell;
    heat_scale_t scale;
} style_t;

static bool colour_wanted(void)
{
    const char *const refusal = getenv("NO_COLOR");
    const char *const terminal = getenv("TERM");
    return isatty(STDOUT_FILENO) && !(refusal && *refusal) &&
           !(terminal && strcmp(terminal, "dumb") == 0);
}

static style_t choose_style(const matrix_t *matrix)
{
    struct winsize window = {0};
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &window);
    const bool colour = colour_wanted();
    const bool narrow = colour && window.ws_col > 0 && (matrix->count + 1) * CELL > window.ws_col;
    return (style_t){colour, narrow ? NARROW_CELL : CELL, heat_scale_of(matrix)};
}

static void print_column_heads(const matrix_t *matrix, const style_t *style)
{
    const size_t step = style->cell == CELL ? 1 : 4;
    printf("# CPU");
    for (size_t i = 0; i < matrix->count; i += step)
        printf("%*d", step == 1 ? CELL : -(int)step * NARROW_CELL, matrix->cpus[i]);
    putchar('\n');
}

static void print_cell(double ns, const style_t *style)
{
    if (style->colour)
        printf(BLACK_ON, shades[heat_scale_shade(style->scale, ns, NW_COUNT_OF(shades))]);
    if (style->cell == CELL)
        printf(" %*.0f", CELL - 1, ns);
    else
        printf("%*s", style->cell, "");
    if (style->colour)
        printf(RESET);
}

static void print_legend(heat_scale_t scale)
{
    printf("# %.0f ns ", scale.fastest);
    for (size_t i = 0; i < NW_COUNT_OF(shades); i++)
        printf(BLACK_ON "  " RESET, shades[i]);
    printf(" %.0f ns\n", scale.slowest);
}

void print_heat_map(const matrix_t *matrix)
{
    const style_t style = choose_style(matrix);
    print_column_heads(matrix, &style);
    for (size_t row = 0; row < matrix->count; row++) {
        printf("%*d ", CELL - 1, matrix->cpus[row]);
        for (size_t column = 0; column < matrix->count; column++) {
            if (row == column)
                printf("%*s", style.cell, "-");
            else
                print_cell(matrix_at(matrix, row, column), &style);
        }
        putchar('\n');
    }
    if (style.colour)
        print_legend(style.scale);
}
