#include "dashboard/dashboard.h"

// NOLINTBEGIN(portability-no-assembler): C11 has no #embed.
/* The assembler finds each file through its -I. */
#define EMBED(name, file)                                                                                    \
    __asm__(".pushsection .rodata\n" #name ": .incbin \"" file "\"\n.byte 0\n.popsection");                  \
    extern const char name[] // NOLINT(bugprone-macro-parentheses): it is declared here

EMBED(page_html, "index.html");
EMBED(page_script, "app.js");
EMBED(page_charts, "bars.js");
EMBED(page_style, "app.css");
EMBED(page_icon, "icon.svg");
// NOLINTEND(portability-no-assembler)

const struct file *file_at(const char *path)
{
    static const struct file files[] = {{"/", "text/html; charset=utf-8", page_html},
                                        {"/app.js", "text/javascript; charset=utf-8", page_script},
                                        {"/bars.js", "text/javascript; charset=utf-8", page_charts},
                                        {"/app.css", "text/css; charset=utf-8", page_style},
                                        {"/icon.svg", "image/svg+xml", page_icon}};
    for (size_t i = 0; i < ARRAY_LEN(files); i++)
        if (str_eq(path, files[i].path))
            return &files[i];
    return NULL;
}
