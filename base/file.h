/* The one-line files in which the kernel describes the machine. */
#ifndef NW_BASE_FILE_H
#define NW_BASE_FILE_H

/* The first line of `folder`/`name`, or "" if there is none. Returns `line`. */
const char *nw_file_read_line(const char *folder, const char *name, char *line, int capacity);

#endif
