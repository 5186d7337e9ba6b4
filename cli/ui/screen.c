#include "ui/screen.h"

#include <string.h>
#include <unistd.h>

#include "ui/words.h"
#include "util/clock.h"
#include "util/str.h"

#define OTHER_SCREEN_WITHOUT_CURSOR "\033[?1049h\033[?25l"
#define USUAL_SCREEN_WITH_CURSOR "\033[?25h\033[?1049l"
#define CLEAR_LINE "\r\033[K"
#define CLEAR_BELOW "\033[J"
enum { TURN_MS = 250 };

static void open_screen(struct screen *screen)
{
    screen->open = true;
    screen->has_keyboard = tcgetattr(STDIN_FILENO, &screen->keyboard) == 0;
    if (screen->has_keyboard) {
        struct termios keys = screen->keyboard;
        keys.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
        /* These would leave the shell on our screen. */
        keys.c_cc[VSUSP] = keys.c_cc[VQUIT] = _POSIX_VDISABLE;
        tcsetattr(STDIN_FILENO, TCSANOW, &keys);
    }
    fputs(OTHER_SCREEN_WITHOUT_CURSOR, stdout);
}

void screen_show(struct screen *screen, struct page *page)
{
    if (!screen->open)
        open_screen(screen);
    struct buf frame = {0};
    size_t row = 1;
    for (const char *line = page_render(page, true); *line; row++) {
        size_t length = strcspn(line, "\n");
        buf_printf(&frame, "\033[%zuH" CLEAR_LINE "%.*s", row, (int)length, line);
        line += length + (line[length] == '\n');
    }
    if (row <= page->terminal.rows)
        buf_printf(&frame, "\033[%zuH" CLEAR_BELOW, row);
    /* In one piece, or it would flicker. */
    fputs(buf_text(&frame), stdout);
    fflush(stdout);
    buf_fini(&frame);
}

void screen_close(struct screen *screen)
{
    if (screen->has_keyboard)
        tcsetattr(STDIN_FILENO, TCSAFLUSH, &screen->keyboard);
    if (screen->open)
        fputs(USUAL_SCREEN_WITH_CURSOR, stdout);
    fflush(stdout);
    *screen = (struct screen){0};
}

void spinner_show(struct spinner *spinner, struct arena *arena, const char *text)
{
    static const char *const turns[] = {"◐", "◓", "◑", "◒"};
    struct page page = page_for(arena, stderr);
    int64_t now_ms = clock_now_ms();
    if (!spinner->text)
        spinner->since_ms = now_ms;
    if (page.terminal.interactive) {
        page_line(&page, CYAN "%s " DIM "%s " PLAIN "%s", turns[(size_t)now_ms / TURN_MS % ARRAY_LEN(turns)],
                  words_duration(arena, now_ms - spinner->since_ms), text);
        const char *line = page_render(&page, true);
        fprintf(stderr, CLEAR_LINE "%.*s", (int)strcspn(line, "\n"), line);
        spinner->drawn = true;
    } else if (!str_eq(text, spinner->text)) {
        page_line(&page, "%s", text);
        page_print(&page, stderr);
    }
    str_set(&spinner->text, text);
}

void spinner_hide(struct spinner *spinner)
{
    if (spinner->drawn)
        fputs(CLEAR_LINE, stderr);
    spinner->drawn = false;
    str_set(&spinner->text, NULL);
}
