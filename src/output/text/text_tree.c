#include "analysis/tree.h"
#include "base/escape.h"
#include "base/file.h"
#include "base/units.h"
#include "output/text/page.h"

enum {
    MAX_INDENT = 40, /* Deeper rows show their depth as a number. */
    MAX_NAME = 100,
};

#define LEAST_SHARE 0.01

/* Every Python module's body has the same name. */
static void add_name(const struct code_function *function, struct buffer *text)
{
    escape_terminal(function->name, MAX_NAME, text);
    if (!function->file || strcmp(function->name, "<module>") != 0)
        return;
    const char *file = file_base_name(function->file);
    if (file > function->file && !strcmp(file, "__init__.py"))
        for (file--; file > function->file && file[-1] != '/';)
            file--;
    buffer_put_text(text, " ");
    escape_terminal(file, MAX_NAME, text);
}

static void add_row(const struct page *page, struct table *table, const struct tree_row *row, uint64_t whole,
                    enum tree_direction direction)
{
    CLEANUP(buffer_deinit) struct buffer name = {0};
    uint64_t ranks = MAX(page->ranks, 1);
    table_cell(table, "%s", units_time(row->total / ranks).text);
    table_cell(table, "%.1f%%", page_percent(row->total, whole));
    if (direction == TREE_TOP_DOWN)
        table_cell(table, "%s", row->self ? units_time(row->self / ranks).text : "");
    page_spread(page, table, row->spread);
    buffer_print(&name, "%*s", 2 * (int)MIN(row->depth, MAX_INDENT), "");
    if (row->depth > MAX_INDENT)
        buffer_print(&name, "(%u) ", row->depth);
    add_name(&page->report->paths->code.functions.items[row->function], &name);
    if (row->calls && (direction == TREE_TOP_DOWN || !row->depth))
        buffer_print(&name, "  [%s call%s]", units_count(row->calls).text, row->calls == 1 ? "" : "s");
    table_cell(table, "%s", buffer_text(&name));
}

static void write_view(const struct page *page, enum tree_direction direction)
{
    static const char *const titles[2][2] = {
        {"time|share|own|Top down", "per rank|share|own|least (rank)|most (rank)|Top down"},
        {"time|share|Bottom up", "per rank|share|least (rank)|most (rank)|Bottom up"},
    };
    static const char alignment[] = "rrrrrl";
    const struct report *report = page->report;
    bool spread = page->ranks > 1;
    CLEANUP(tree_deinit) struct tree tree;
    tree_init(&tree, report->paths, direction, &report->profile.ranks, LEAST_SHARE);
    struct table table = {.alignment = alignment + (spread ? 0 : 2) + (direction == TREE_BOTTOM_UP),
                          .wide = true};
    table_heading(&table, titles[direction][spread]);
    vector_for_each (row, &tree.rows)
        add_row(page, &table, row, tree.total, direction);
    page_table(page, &table);
}

/* Calls are timed by the wall clock, and the rest by CPU time. A twentieth of waiting can move their
 * shares by a few points. */
static void warn_of_queueing(const struct page *page)
{
    uint64_t queued = 0;
    vector_for_each (row, &page->report->placement)
        queued += row->queued / MAX(page->ranks, 1);
    uint64_t wall = page->report->balance.mean.wall;
    if (queued > wall / 20)
        buffer_print(page->out,
                     "\n  For %.0f%% of the time a thread waited for a CPU. That counts only in traced "
                     "calls, so their shares are too high.",
                     page_percent(queued, wall));
}

void text_write_tree(const struct report *report, struct text_style style, struct buffer *out)
{
    const struct page page = page_of(report, style, out);
    page_title(&page);
    if (report->hotspots.count || report->profile.calls.count) {
        write_view(&page, TREE_TOP_DOWN);
        write_view(&page, TREE_BOTTOM_UP);
        buffer_put_text(out, "\n  Rows under 1% are left out, and so is time asleep outside calls. ");
        buffer_put_text(out, selection_cuts_time(report->selection)
                                 ? "For a part of the run, so is time in the kernel."
                                 : "[system] is time in the kernel, placed by the samples.");
        if (report->profile.calls.count) {
            buffer_put_text(out, "\n  A call's time is that of its call site, or sampled if it takes "
                                 "under 250 ns; its split among "
                                 "callers is estimated.");
            warn_of_queueing(&page);
        }
        buffer_put_text(out, "\n");
    } else {
        buffer_put_text(out, "\n  The run has no samples of CPU time and no calls here.\n");
    }
    page_warnings(&page);
}
