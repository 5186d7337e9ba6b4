/* The command line. */
#pragma once

#include "core/core.h"

enum tpu_env { TPU_ENV_AUTO, TPU_ENV_ALWAYS, TPU_ENV_NEVER };

/* Strings are borrowed from argv, and NULL where the default depends on the cluster. */
struct options {
    const char *kubeconfig, *context, *listen, *progress_url, *namespace, *placeholder_image;
    bool leader_elect, help, version;
    enum tpu_env tpu_env;
    struct core_options core;
};

/* Returns NULL, or what is wrong. */
const char *options_parse(struct arena *arena, int argc, char *const *argv, struct options *options);

void options_print_help(void);
