#include "cli/program.h"

#include "base/error.h"
#include "cli/process.h"

#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

bool is_executable_file(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

bool next_folder(const char **folders, char folder[PATH_MAX])
{
    const char *first = *folders;
    if (!first)
        return false;
    const int length = (int)strcspn(first, ":");
    snprintf(folder, PATH_MAX, "%.*s%s", length, first, length > 0 ? "" : ".");
    *folders = first[length] ? first + length + 1 : NULL;
    return true;
}

const char *search_path(void)
{
    const char *folders = getenv("PATH");
    return folders ? folders : "/usr/bin:/bin";
}

bool find_program(const char *name, char path[PATH_MAX])
{
    if (strchr(name, '/'))
        return snprintf(path, PATH_MAX, "%s", name) < PATH_MAX && access(path, F_OK) == 0;

    char folder[PATH_MAX];
    for (const char *folders = search_path(); next_folder(&folders, folder);)
        if (snprintf(path, PATH_MAX, "%s/%s", folder, name) < PATH_MAX && is_executable_file(path))
            return true;
    return false;
}

nw_result_t require_program(const char *name, char path[PATH_MAX])
{
    if (find_program(name, path))
        return NW_OK;
    if (!strchr(name, '/') && access(name, X_OK) == 0)
        return NW_FAIL(NW_ERR_ARGUMENT,
                       "program not found: %s; for the one in this folder, give ./%s", name, name);
    return NW_FAIL(NW_ERR_ARGUMENT, "program not found: %s", name);
}

nw_result_t find_own_file(const char *relative_path, char path[PATH_MAX])
{
    char command[PATH_MAX];
    if (!realpath("/proc/self/exe", command))
        return NW_FAIL(NW_ERR_SYSTEM, "cannot resolve /proc/self/exe: %s", strerror(errno));
    char file[2 * PATH_MAX];
    snprintf(file, sizeof file, "%s/%s", dirname(command), relative_path);
    if (access(file, R_OK) != 0 || !realpath(file, path))
        return NW_FAIL(NW_ERR_SYSTEM, "cannot read %s: %s; keep nearwire's folders together", file,
                       strerror(errno));
    if (strchr(path, ':'))
        return NW_FAIL(NW_ERR_SYSTEM, "no search path can hold %s, because of the ':'", path);
    return NW_OK;
}

static bool section_needs(Elf *elf, Elf_Scn *section, const char *prefix)
{
    GElf_Shdr header;
    if (!gelf_getshdr(section, &header) || header.sh_type != SHT_DYNAMIC)
        return false;
    Elf_Data *entries = elf_getdata(section, NULL);
    GElf_Dyn entry;
    for (int i = 0; gelf_getdyn(entries, i, &entry); i++) {
        if (entry.d_tag != DT_NEEDED)
            continue;
        const char *library = elf_strptr(elf, header.sh_link, entry.d_un.d_val);
        if (library && strncmp(library, prefix, strlen(prefix)) == 0)
            return true;
    }
    return false;
}

bool program_links(const char *path, const char *prefix)
{
    const int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return false;
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
    Elf_Scn *section = elf_nextscn(elf, NULL);
    while (section && !section_needs(elf, section, prefix))
        section = elf_nextscn(elf, section);
    const bool found = section != NULL;
    elf_end(elf);
    close(fd);
    return found;
}

static _Noreturn void become(const char **command, const char *variable, int output)
{
    if (variable)
        setenv(variable, "1", 1);
    const int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    dup2(nothing, STDIN_FILENO);
    dup2(output, STDOUT_FILENO);
    dup2(nothing, STDERR_FILENO);
    execv(command[0], (void *)command);
    _exit(EXIT_NOT_FOUND);
}

void read_output(const char **command, const char *variable,
                 void (*take_line)(char *line, void *context), void *context)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return;
    const pid_t child = fork();
    if (child == 0)
        become(command, variable, ends[1]);
    close(ends[1]);
    FILE *output = fdopen(ends[0], "r");
    char *line = NULL;
    for (size_t capacity = 0; output && getline(&line, &capacity, output) > 0;) {
        line[strcspn(line, "\n")] = '\0';
        take_line(line, context);
    }
    free(line);
    output ? fclose(output) : close(ends[0]);
    if (child > 0)
        await_child(child);
}
