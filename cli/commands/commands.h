#pragma once

#include "cli.h"

extern const struct command submit_command, status_command, logs_command, suspend_command, resume_command,
    restart_command, resize_command, slices_command, queues_command, top_command, plan_command, usage_command,
    shapes_command, size_command, convert_command, prepare_command, doctor_command, uninstall_command,
    completion_command, list_command, delete_command, hold_command, drain_command, release_command,
    dashboard_command;

/* In the order of the help. Ends with NULL. */
extern const struct command *const commands[];

/* Of one command, or with NULL of the plugin. */
void help_draw(struct page *page, const struct command *command);

/* For status, without a job's name. */
struct store;
int list_jobs(struct cli *cli, struct store *store);

/* For submit: prints the log of a job's first worker until the job ends, and fails if the job does. */
struct subject;
int logs_follow_to_end(struct subject *subject);

/* Prints what could replace the last of the words, in the form that kubectl asks of a plugin. */
int complete_words(struct cli *cli, text_list words);
