#include "util/file.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

static int read_to_end(int fd, size_t max_bytes, struct buf *text)
{
    char chunk[16384];
    for (size_t total = 0; total <= max_bytes;) {
        ssize_t count = read(fd, chunk, sizeof chunk);
        if (count == 0)
            return 0;
        if (count < 0 && errno != EINTR)
            return -errno;
        if (count > 0) {
            buf_add(text, chunk, (size_t)count);
            total += (size_t)count;
        }
    }
    return -EFBIG;
}

int file_read(const char *path, size_t max_bytes, struct buf *text)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return -errno;
    int status = read_to_end(fd, max_bytes, text);
    close(fd);
    return status;
}
