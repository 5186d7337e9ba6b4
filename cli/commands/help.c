#include "commands/commands.h"

const struct command *const commands[] = {&submit_command,     &list_command,
                                          &status_command,     &logs_command,
                                          &suspend_command,    &resume_command,
                                          &restart_command,    &resize_command,
                                          &delete_command,     &slices_command,
                                          &queues_command,     &top_command,
                                          &dashboard_command,  &usage_command,
                                          &plan_command,       &hold_command,
                                          &drain_command,      &release_command,
                                          &shapes_command,     &size_command,
                                          &convert_command,    &prepare_command,
                                          &doctor_command,     &uninstall_command,
                                          &completion_command, NULL};

static const struct {
    const struct command *first;
    const char *title;
} groups[] = {{&submit_command, "Jobs"},
              {&slices_command, "The fleet"},
              {&shapes_command, "Without a cluster"},
              {&doctor_command, "Setting up"}};

static void draw_title(struct page *page, const char *title)
{
    page_gap(page);
    page_line(page, BOLD "%s:", title);
}

static void add_flag(struct grid *grid, const struct flag *flag, const char *value)
{
    struct arena *arena = grid->page->arena;
    const char *letter = flag->letter ? arena_printf(arena, "-%c,", flag->letter) : "   ";
    const char *shown = !value ? "" : *value == '[' ? "[=MODE]" : arena_printf(arena, " %s", value);
    GRID_ROW(grid, arena_printf(arena, CYAN "%s --%s" PLAIN "%s", letter, flag->name, shown), flag->help);
}

static void draw_flags(struct page *page, const struct command *command)
{
    struct grid grid = GRID(page, "", "");
    for (const struct flag *flag = command ? command->flags : common_flags; flag && flag->name; flag++)
        add_flag(&grid, flag, flag->value);
    for (const struct flag *flag = common_flags; command && command->formats && flag->name; flag++)
        if (str_eq(flag->name, "output"))
            add_flag(&grid, flag, command->formats);
    if (grid.rows.len > 1)
        draw_title(page, command ? "Flags" : "Flags, anywhere on the line");
    grid_draw(&grid, "  ");
}

static void draw_overview(struct page *page)
{
    page_line(page, "Runs and watches jobs on TPU slices, through Slicegate.");
    for (const struct command *const *command = commands; *command; command++) {
        for (size_t i = 0; i < ARRAY_LEN(groups); i++)
            if (groups[i].first == *command)
                draw_title(page, groups[i].title);
        page_wrap(page, arena_printf(page->arena, "  " CYAN "%-12s", (*command)->name), (*command)->summary);
    }
    draw_flags(page, NULL);
    page_gap(page);
    page_line(page, "'kubectl tpu COMMAND --help' has details and examples.");
}

void help_draw(struct page *page, const struct command *command)
{
    page->terminal.columns = page_width(page);
    if (!command) {
        draw_overview(page);
        return;
    }
    page_wrap(page, "", arena_printf(page->arena, "%s. %s", command->summary, command->details));
    draw_title(page, "Usage");
    page_line(page, "  kubectl tpu %s%s%s [flags]%s", command->name, command->operand ? " " : "",
              str_or(command->operand, ""), command->takes_program ? " [-- COMMAND [ARG...]]" : "");
    draw_title(page, "Examples");
    for (const char *const *line = command->examples; *line; line++) {
        bool is_comment = **line == '#';
        if (is_comment && line != command->examples)
            page_gap(page);
        page_line(page, "  %s%s", is_comment ? DIM : "", *line);
    }
    draw_flags(page, command);
    page_gap(page);
    page_line(page, "'kubectl tpu --help' lists the flags that every command takes.");
}
