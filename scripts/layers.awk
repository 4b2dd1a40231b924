# Reports each #include that runs upward or sideways, or takes a library out of its folder.
# scripts/lint passes the tables `layers` and `libraries`, with rows separated by semicolons.

function complain(text) {
    printf "%s:%d: %s\n", FILENAME, FNR, text
    failed = 1
}

BEGIN {
    for (row = split(layers, rows, ";"); row > 0; row--)
        for (i = split(rows[row], words, " "); i > 0; i--)
            level[words[i]] = row
    for (row = split(libraries, rows, ";"); row > 0; row--)
        if (split(rows[row], words, " ") > 0)
            users[words[1]] = rows[row] " tests "
}

FNR == 1 {
    folder = FILENAME
    sub(/\/.*/, "", folder)
    if (!(folder in level))
        complain(folder " has no place among the layers")
}

/^#include/ && folder in level {
    header = substr($2, 2, length($2) - 2)
    target = header
    sub(/\/.*/, "", target)
    if (target == "..")
        complain("name " header " from the top of the tree")
    if (target in level && target != folder && level[target] >= level[folder])
        complain(folder " may not include " header ", which is not below it")
    for (library in users)
        if (index(header, library) == 1 && !index(users[library], " " folder " "))
            complain(folder " may not use " header " directly")
}

END { exit failed }
