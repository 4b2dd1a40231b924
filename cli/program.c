#include "cli/program.h"

#include <fcntl.h>
#include <gelf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_executable_file(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

bool find_program(const char *name, char path[PATH_MAX])
{
    if (strchr(name, '/'))
        return snprintf(path, PATH_MAX, "%s", name) < PATH_MAX && access(path, F_OK) == 0;

    const char *folders = getenv("PATH");
    for (const char *folder = folders ? folders : "/usr/bin:/bin";; folder++) {
        const int length = (int)strcspn(folder, ":");
        const char *separator = length > 0 ? "/" : "./"; /* an empty entry means this folder */
        if (snprintf(path, PATH_MAX, "%.*s%s%s", length, folder, separator, name) < PATH_MAX &&
            is_executable_file(path))
            return true;
        folder += length;
        if (*folder == '\0')
            return false;
    }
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
