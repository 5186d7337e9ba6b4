#include "mock_home.h"

#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "unit.h"
#include "util/file.h"

static char *home;
static int real_stderr = -1;

void mock_home_set_up(void)
{
    home = xstrdup("/tmp/slicegate-test-XXXXXX");
    ck_assert_ptr_nonnull(mkdtemp(home));
    ck_assert_int_eq(chdir(home), 0);
    clearenv();
    setenv("HOME", home, 1);
    setenv("PATH", "/usr/bin:/bin", 1);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *position)
{
    (void)status, (void)type, (void)position;
    return remove(path);
}

void mock_home_tear_down(void)
{
    ck_assert_int_eq(nftw(home, remove_entry, 8, FTW_DEPTH | FTW_PHYS), 0);
    free(home);
}

const char *mock_path(const char *name)
{
    return arena_printf(unit_arena, "%s/%s", home, name);
}

const char *mock_write(const char *name, const char *text)
{
    for (const char *slash = name; (slash = strchr(slash, '/')); slash++)
        mkdir(mock_path(arena_printf(unit_arena, "%.*s", (int)(slash - name), name)), 0700);
    int fd = open(mock_path(name), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0700);
    ck_assert_int_eq(write(fd, text, strlen(text)), (ssize_t)strlen(text));
    close(fd);
    return mock_path(name);
}

const char *mock_read(const char *name)
{
    struct buf text = {0};
    file_read(mock_path(name), 1U << 20U, &text);
    return buf_move_to(&text, unit_arena);
}

void mock_capture_stderr(void)
{
    int fd = open(mock_write("stderr", ""), O_WRONLY | O_CLOEXEC);
    real_stderr = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
    ck_assert(fd >= 0 && dup2(fd, STDERR_FILENO) >= 0);
    close(fd);
}

const char *mock_stderr(void)
{
    dup2(real_stderr, STDERR_FILENO);
    close(real_stderr);
    return mock_read("stderr");
}
