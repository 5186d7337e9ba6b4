/* A command's output goes to the page in frames: a byte for the channel, two for the length, and that many
 * bytes. The last frame has the exit status. It is read only as fast as the page takes it. */
#include <fcntl.h>
#include <microhttpd.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "dashboard/dashboard.h"
#include "kube/timer.h"

enum channel { OUTPUT, ERRORS, EXIT_STATUS };
enum {
    HEAD_BYTES = 3,
    FRAME_BYTES = 8192,
    MOST_CHILDREN = 32,
    PROBE_MS = 1000, /* only a write shows that the page has gone */
};

struct process {
    struct dashboard *dashboard;
    struct exchange *exchange;
    ev_child exit_watcher; /* active until it has ended */
    ev_io pipes[EXIT_STATUS];
    ev_timer probe;
    bool is_probe_due, is_done;
};

static void stop_waiting(struct process *child)
{
    ev_io_stop(EV_DEFAULT, &child->pipes[OUTPUT]);
    ev_io_stop(EV_DEFAULT, &child->pipes[ERRORS]);
    ev_timer_stop(EV_DEFAULT, &child->probe);
}

static void wake(struct process *child)
{
    stop_waiting(child);
    server_resume(child->exchange);
}

static void on_readable(struct ev_loop *loop, ev_io *pipe, int events)
{
    (void)loop, (void)events;
    wake(pipe->data);
}

static void on_ended(struct ev_loop *loop, ev_child *process, int events)
{
    (void)events;
    ev_child_stop(loop, process);
    wake(process->data);
}

static void on_probe(struct ev_loop *loop, ev_timer *timer, int events)
{
    (void)loop, (void)events;
    ((struct process *)timer->data)->is_probe_due = true;
    wake(timer->data);
}

static ssize_t close_frame(char *frame, enum channel channel, ssize_t length)
{
    frame[0] = (char)channel;
    frame[1] = (char)(length >> 8);
    frame[2] = (char)length;
    return HEAD_BYTES + length;
}

static ssize_t next_frame(void *user, uint64_t position, char *frame, size_t room)
{
    (void)position;
    struct process *child = user;
    if (child->is_done || child->dashboard->is_stopping || room <= HEAD_BYTES)
        return MHD_CONTENT_READER_END_OF_STREAM;
    ssize_t counts[EXIT_STATUS];
    for (enum channel channel = OUTPUT; channel <= ERRORS; channel++) {
        counts[channel] =
            read(child->pipes[channel].fd, frame + HEAD_BYTES, MIN(room - HEAD_BYTES, FRAME_BYTES));
        if (counts[channel] > 0)
            return close_frame(frame, channel, counts[channel]);
    }
    child->is_done = !ev_is_active(&child->exit_watcher);
    if (child->is_done) {
        int status = child->exit_watcher.rstatus;
        frame[HEAD_BYTES] = (char)(WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_FAILED);
        return close_frame(frame, EXIT_STATUS, 1);
    }
    if (child->is_probe_due) {
        child->is_probe_due = false;
        return close_frame(frame, OUTPUT, 0);
    }
    for (enum channel channel = OUTPUT; channel <= ERRORS; channel++)
        if (counts[channel] < 0)
            ev_io_start(EV_DEFAULT, &child->pipes[channel]);
    kube_timer_set(EV_DEFAULT, &child->probe, PROBE_MS);
    server_suspend(child->exchange);
    return 0;
}

static void release(void *user)
{
    struct process *child = user;
    /* A pending event means that it has been reaped, and its id may be another's. */
    if (ev_is_active(&child->exit_watcher) && !ev_is_pending(&child->exit_watcher))
        kill(child->exit_watcher.pid, SIGKILL);
    ev_child_stop(EV_DEFAULT, &child->exit_watcher);
    stop_waiting(child);
    close(child->pipes[OUTPUT].fd);
    close(child->pipes[ERRORS].fd);
    vec_remove(&child->dashboard->children, child);
    free(child);
}

/* Returns 0 if it failed. */
static pid_t spawn(struct cli *cli, text_list words, const struct buf *input, int outputs[2][2])
{
    int file = memfd_create("input", MFD_CLOEXEC);
    bool is_ready = pwrite(file, buf_text(input), input->len, 0) == (ssize_t)input->len;
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, file, STDIN_FILENO);
    for (enum channel channel = OUTPUT; channel <= ERRORS; channel++) {
        is_ready &=
            pipe2(outputs[channel], O_CLOEXEC) == 0 && fcntl(outputs[channel][0], F_SETFL, O_NONBLOCK) == 0;
        posix_spawn_file_actions_adddup2(&files, outputs[channel][1],
                                         channel == OUTPUT ? STDOUT_FILENO : STDERR_FILENO);
    }
    pid_t pid = 0;
    words_add(cli->arena, &words, NULL);
    if (!is_ready || posix_spawn(&pid, "/proc/self/exe", &files, NULL, (char *const *)words.at, environ))
        pid = 0;
    posix_spawn_file_actions_destroy(&files);
    close(file);
    close(outputs[OUTPUT][1]);
    close(outputs[ERRORS][1]);
    return pid;
}

struct MHD_Response *child_start(struct dashboard *dashboard, struct exchange *exchange, text_list words)
{
    if (dashboard->children.len == MOST_CHILDREN)
        return NULL;
    int outputs[2][2] = {{-1, -1}, {-1, -1}};
    pid_t pid = spawn(dashboard->cli, words, &exchange->body, outputs);
    struct process *child = xcalloc(1, sizeof *child);
    *child = (struct process){dashboard, .exchange = exchange};
    for (enum channel channel = OUTPUT; channel <= ERRORS; channel++) {
        ev_io_init(&child->pipes[channel], on_readable, outputs[channel][0], EV_READ);
        child->pipes[channel].data = child;
    }
    if (!pid) {
        release(child);
        return NULL;
    }
    kube_timer_init(&child->probe, on_probe, child);
    ev_child_init(&child->exit_watcher, on_ended, pid, 0);
    child->exit_watcher.data = child;
    ev_child_start(EV_DEFAULT, &child->exit_watcher);
    vec_push(&dashboard->children, child);
    return must(MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, FRAME_BYTES, next_frame, child, release));
}

void children_stop(struct dashboard *dashboard)
{
    VEC_EACH(struct process, child, &dashboard->children)
        wake(child);
}
