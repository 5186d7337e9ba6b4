#include "cli.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "util/file.h"
#include "util/yaml.h"
#include "yaml_out.h"

cJSON *cli_keep(struct cli *cli, cJSON *tree)
{
    if (tree)
        vec_push(&cli->trees, tree);
    return tree;
}

PRINTF_LIKE(3, 0) static void tell(struct cli *cli, const char *lead, const char *format, va_list args)
{
    struct page page = page_for(cli->arena, stderr);
    page_wrap(&page, lead, arena_vprintf(cli->arena, format, args));
    fflush(stdout);
    page_print(&page, stderr);
}

int cli_fail(struct cli *cli, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    tell(cli, RED "error: ", format, args);
    va_end(args);
    return EXIT_FAILED;
}

int cli_misuse(struct cli *cli, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    tell(cli, RED "error: ", format, args);
    va_end(args);
    const struct command *command = cli->args.command;
    cli_note(cli, DIM "See 'kubectl tpu %s%s--help' for usage.", command ? command->name : "",
             command ? " " : "");
    return EXIT_MISUSE;
}

void cli_note(struct cli *cli, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    tell(cli, "", format, args);
    va_end(args);
}

void cli_print_line(struct cli *cli, const char *text)
{
    struct page page = page_for(cli->arena, stdout);
    page_line(&page, "%s", text);
    page_print(&page, stdout);
}

bool cli_confirm(struct cli *cli, const char *question)
{
    if (args_on(&cli->args, "yes") || !isatty(STDIN_FILENO))
        return true;
    cli_note(cli, "%s [y/N]", question);
    char answer[8] = "";
    return fgets(answer, sizeof answer, stdin) && (str_eq(answer, "y\n") || str_eq(answer, "yes\n"));
}

const char *cli_format(const struct cli *cli)
{
    return args_text(&cli->args, "output");
}

/* Indents compact JSON as kubectl does. */
static void print_json(const char *text)
{
    int depth = 0;
    bool quoted = false;
    for (const unsigned char *c = (const unsigned char *)text; *c; c++) {
        if (*c == '\\' || (!quoted && strchr("{[", *c) && strchr("}]", c[1]))) {
            printf("%c%c", c[0], c[1]);
            c++;
        } else if (quoted || !strchr("{[,]}:", *c)) {
            quoted = quoted != (*c == '"');
            putchar(*c);
        } else if (*c == ':') {
            fputs(": ", stdout);
        } else if (strchr("]}", *c)) {
            printf("\n%*s%c", 4 * --depth, "", *c);
        } else {
            depth += *c != ',';
            printf("%c\n%*s", *c, 4 * depth, "");
        }
    }
    putchar('\n');
}

int cli_print_data(const struct cli *cli, cJSON *data)
{
    if (cli->gathered) {
        json_push(cli->gathered, data);
        return EXIT_OK;
    }
    if (str_eq(cli_format(cli), "json")) {
        char *text = json_print(data);
        print_json(text);
        free(text);
    } else {
        yaml_print(stdout, data);
    }
    fflush(stdout);
    cJSON_Delete(data);
    return EXIT_OK;
}

cJSON *cli_list_of(cJSON *items)
{
    return JSON_OBJECT({"apiVersion", json_string("v1")}, {"kind", json_string("List")}, {"items", items});
}

/* /dev/stdin cannot be opened when it is a socket. */
static int read_input(struct buf *text)
{
    char chunk[BUFSIZ];
    while (text->len <= YAML_MAX_BYTES && !feof(stdin) && !ferror(stdin))
        buf_add(text, chunk, fread(chunk, 1, sizeof chunk, stdin));
    return text->len > YAML_MAX_BYTES ? -EFBIG : ferror(stdin) ? -EIO : 0;
}

static int read_file(struct cli *cli, const char *path, cJSON *documents)
{
    bool is_input = str_eq(path, "-");
    const char *name = is_input ? "standard input" : path;
    struct buf text = {0};
    char *problem = NULL;
    int error = is_input ? read_input(&text) : file_read(path, YAML_MAX_BYTES, &text), status = EXIT_OK;
    cJSON *found = error ? NULL : yaml_to_json(buf_text(&text), text.len, &problem);
    if (error == -EFBIG)
        status = cli_fail(cli, "%s is larger than %d MiB", name, YAML_MAX_BYTES / (1024 * 1024));
    else if (!found)
        status = cli_fail(cli, "%s: %s", name, error ? strerror(-error) : problem);
    while (found && found->child)
        json_push(documents, cJSON_DetachItemViaPointer(found, found->child));
    cJSON_Delete(found);
    free(problem);
    buf_fini(&text);
    return status;
}

int cli_read_files(struct cli *cli, const cJSON **documents)
{
    text_list paths = args_all(cli->arena, &cli->args, "filename");
    cJSON *all = cli_keep(cli, json_array());
    *documents = all;
    if (!paths.len)
        return cli_misuse(cli, "name a file with -f, or standard input with -f -");
    LIST_EACH(const char *, path, paths)
        if (read_file(cli, *path, all))
            return EXIT_FAILED;
    return all->child ? EXIT_OK : cli_fail(cli, "the input holds no objects");
}

int cli_print_objects(struct cli *cli, cJSON *objects)
{
    if (str_eq(cli_format(cli), "json"))
        return cli_print_data(cli, cli_list_of(objects));
    const cJSON *object;
    cJSON_ArrayForEach(object, objects) {
        if (object != objects->child)
            puts("---");
        yaml_print(stdout, object);
    }
    cJSON_Delete(objects);
    return EXIT_OK;
}
