#include "base/log.h"
#include "base/parallel.h"
#include "base/settings.h"
#include "commands/commands.h"
#include "net/fetch.h"
#include "nn/torch/tensors.h"
#include "store/store.h"
#include "worker/worker.h"

#include <locale.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

static bool command_worker(G_GNUC_UNUSED char **no_operands, GError **error)
{
    return worker_run(error);
}

static bool command_backup(char **file, GError **error)
{
    return file[1] ? fail(error, ERROR_INVALID_ARGUMENT, "backup takes one FILE")
                   : store_backup(settings.data, *file, error);
}

static const struct command_entry {
    const char *name, *operands;
    enum command flags;
    bool (*run)(char **operands, GError **error);
    const char *summary;
} commands[] = {
    {"serve", "", COMMAND_SERVE, command_serve, "run the service"},
    {"worker", "", COMMAND_WORKER, command_worker, "train and evaluate for a server"},
    {"detect", "PATH...", COMMAND_DETECT, command_detect,
     "find fire and smoke in files or directories; a JSON line each"},
    {"classify", "PATH...", COMMAND_CLASSIFY, command_classify, "label whole images, likewise"},
    {"survey", "PATH...", COMMAND_SURVEY, command_survey,
     "map the fires in a flight's photos and videos"},
    {"replay", "DIR...", COMMAND_REPLAY, command_replay,
     "score the alerts that time-named frames would raise"},
    {"export", "MODEL", COMMAND_EXPORT, command_export,
     "convert a starter or a model file to ONNX"},
    {"health", "", COMMAND_HEALTH, command_health,
     "exit with 0 if the server at --listen is ready"},
    {"backup", "FILE", COMMAND_BACKUP, command_backup,
     "copy all state to one file, even while serving"},
};

static void print_usage(FILE *stream)
{
    fputs("Usage: firetower COMMAND [FLAG...]\n\n", stream);
    for (const struct command_entry *c = commands; c < commands + G_N_ELEMENTS(commands); c++)
        fprintf(stream, "  %-9s%-11s%s\n", c->name, c->operands, c->summary);
    fputs("\n`firetower COMMAND --help` lists its flags; --version says which this is.\n", stream);
}

/* Any user can read a process's arguments in /proc. The settings hold their own copies. */
static void erase_secret_arguments(char **command_line)
{
    for (char **argument = command_line; *argument; argument++) {
        if (!g_regex_match_simple("^--([a-z-]*token|mqtt-url|upstream|server)(=|$)", *argument,
                                  G_REGEX_RAW, 0))
            continue;
        char *separator = strchr(*argument, '=');
        char *value = separator ? separator + 1 : argument[1];
        bool is_url_without_login = value && strstr(value, "://") && !strchr(value, '@');
        if (value && !is_url_without_login)
            memset(value, '*', strlen(value));
    }
}

static bool run_command(const struct command_entry *command, char **command_line, GError **error)
{
    g_autofree char *program = g_strconcat("firetower ", command->name, NULL);
    g_set_prgname(program);
    g_auto(GStrv) arguments = g_strdupv(command_line);
    erase_secret_arguments(command_line);
    if (!settings_parse(command->flags, command->operands, &arguments, error))
        return false;
    if (*command->operands && !arguments[1])
        return fail(error, ERROR_INVALID_ARGUMENT, "usage: %s [FLAG...] %s", program,
                    command->operands);
    if (!*command->operands && arguments[1])
        return fail(error, ERROR_INVALID_ARGUMENT, "%s takes only flags, not '%s'", command->name,
                    arguments[1]);
    log_set_format(settings.log_format);
    return device_select(settings.device, error) && fetch_init(error) &&
           command->run(arguments + 1, error);
}

int main(int argument_count, char **arguments)
{
    setlocale(LC_CTYPE, "C.UTF-8"); /* libarchive gives file names in this encoding */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN); /* a limit on file size is then an error, like a full disk */
    parallel_limit_spin_wait();
    const char *name = argument_count > 1 ? arguments[1] : "";
    for (gsize i = 0; i < G_N_ELEMENTS(commands); i++) {
        if (!g_str_equal(name, commands[i].name))
            continue;
        GError *error = NULL;
        if (!run_command(&commands[i], arguments + 1, &error))
            fprintf(stderr, "firetower: %s\n", error->message);
        /* Threads may still be inside LibTorch, so its static destructors must not run. */
        _exit(fflush(stdout) != 0 || error ? EXIT_FAILURE : EXIT_SUCCESS);
    }
    bool prints_version = g_str_equal(name, "--version");
    bool is_informational =
        prints_version || g_str_equal(name, "--help") || g_str_equal(name, "-h");
    if (prints_version)
        puts("firetower " FIRETOWER_VERSION);
    else
        print_usage(is_informational ? stdout : stderr);
    return is_informational ? EXIT_SUCCESS : EXIT_FAILURE;
}
