/* Output that changes in place: a whole screen, or one line of progress on standard error. */
#pragma once

#include <stdint.h>
#include <termios.h>

#include "ui/page.h"

/* A zeroed one is closed. While it is open, keys are neither echoed nor held back until Enter. */
struct screen {
    bool open, has_keyboard;
    struct termios keyboard;
};

/* Opens it if need be, and empties the page. */
void screen_show(struct screen *screen, struct page *page);
void screen_close(struct screen *screen);

/* A zeroed one is hidden. Without a terminal, it prints each new text on a line of its own. */
struct spinner {
    char *text;
    int64_t since_ms;
    bool drawn;
};

void spinner_show(struct spinner *spinner, struct arena *arena, const char *text);
void spinner_hide(struct spinner *spinner);
