# Makes C from calls.txt: awk -v part=PART -f generate.awk calls.txt
#
#   calls.h    each served call's number, for the loader and the back end
#   stubs.c    the loader's MPI_ and PMPI_ symbols
#   pmpi.h     the host's functions
#   entries.c  the back end's entries, and how it finds the host's functions

function replace_word(text, word, meaning,    result) {
    while (match(text, "[A-Za-z0-9_]+")) {
        result = result substr(text, 1, RSTART - 1) \
            (substr(text, RSTART, RLENGTH) == word ? meaning : substr(text, RSTART, RLENGTH))
        text = substr(text, RSTART + RLENGTH)
    }
    return result text
}

function expand(text,    word) {
    for (word in words)
        text = replace_word(text, word, words[word])
    return text
}

function with_counts(parameters, count, displacement) {
    parameters = replace_word(parameters, "COUNT", count)
    parameters = replace_word(parameters, "COUNTS", "const " count " *")
    return replace_word(parameters, "DISPLACEMENTS", "const " displacement " *")
}

function arguments_of(parameters,    list, i, count, result) {
    count = parameters == "void" ? 0 : split(parameters, list, ",")
    for (i = 1; i <= count; i++) {
        sub(/.*[ *]/, "", list[i])
        result = result (i > 1 ? ", " : "") list[i]
    }
    return result
}

function is_internal(name) {
    return name ~ /^(MPII|ompi)_/
}

function symbol_of(name) {
    return (name ~ /^X_/ ? "MPI" : "MPI_") name
}

function host_symbol_of(name) {
    return is_internal(name) ? name : "P" symbol_of(name)
}

function add(name, parameters, form) {
    names[++total] = name
    kinds[total] = kind
    results[total] = result_type
    parameter_lists[total] = parameters
    forms[total] = form
    rows[total] = row
}

function add_widths(name, parameters, form,    narrow) {
    narrow = with_counts(parameters, "int", "int")
    add(name, narrow, form)
    if (narrow != parameters)
        add(name "_c", with_counts(parameters, "MPI_Count", "MPI_Aint"), form)
}

/^(#|$)/ { next }

$1 == "word" {
    meaning = $0
    sub(/^word +[A-Z_]+ +/, "", meaning)
    words[$2] = expand(meaning)
    next
}

/^ / {
    sub(/^ +/, "")
    if (kind == "straight")
        straight_lines[row] = $0
    else if (kind == "unserved")
        unserved_lines[row] = expand($0)
    else
        lines[row] = expand($0)
    next
}

{
    kind = $1
    row = $2 ~ /^MPI_/ ? $3 : $2
    sub(/\(.*/, "", row)
    if (kind == "straight" || kind == "unserved")
        next
    result_type = $2 ~ /^MPI_/ ? $2 : "int"
    parameters = $0
    gsub(/^[^(]*\(|\)$/, "", parameters)
    parameters = expand(parameters)
    add_widths(row, parameters, "BLOCKING")
    if (kind == "collective") {
        add_widths("I" tolower(row), parameters ", MPI_Request *request", "NONBLOCKING")
        add_widths(row "_init", parameters ", MPI_Info info, MPI_Request *request", "PERSISTENT")
    }
}

function print_calls(    i) {
    print "enum {"
    for (i = 1; i <= total; i++)
        if (kinds[i] != "host")
            print "    NW_CALL_" names[i] ","
    print "    NW_CALL_COUNT\n};"
}

# Every argument is an integer or a pointer, so a word passes it on under any ABI.
function print_stub(symbol, slot, parameters,    arguments) {
    arguments = arguments_of(parameters)
    parameters = arguments ? "uintptr_t " arguments : "void"
    gsub(/, /, ", uintptr_t ", parameters)
    print "NW_STUB(" symbol ", " slot ", (" parameters "), (" arguments "))"
}

function print_stubs(    i, slots, call_names) {
    print "#include \"preload/loader/stub.h\""
    for (i = 1; i <= total; i++) {
        if (kinds[i] == "host")
            continue
        if (!is_internal(names[i]))
            print_stub(symbol_of(names[i]), "nw_mpi_slots[NW_CALL_" names[i] "]", parameter_lists[i])
        print_stub(host_symbol_of(names[i]), "nw_pmpi_slots[NW_CALL_" names[i] "]", parameter_lists[i])
        call_names = call_names "    \"" host_symbol_of(names[i]) "\",\n"
    }
    print "const char *const nw_pmpi_names[NW_CALL_COUNT] = {\n" call_names "};"
}

function print_pmpi(    i) {
    print "typedef struct nw_pmpi {"
    for (i = 1; i <= total; i++)
        print "    " results[i] " (*" names[i] ")(" parameter_lists[i] ");"
    print "} nw_pmpi_t;"
}

function print_collective(i, host,    line) {
    if (forms[i] == "BLOCKING" && rows[i] in straight_lines) {
        print "    const int straight = " straight_lines[rows[i]] ";"
        print "    if (straight != NW_PASS)\n        return straight;"
    }
    # A host has a shorter way for a rank that is alone, in which it waits for nothing.
    if (forms[i] == "BLOCKING" && names[i] !~ /^Neighbor/)
        print "    if (NW_UNLIKELY(served->size == 1))\n        return " host ";"
    line = lines[rows[i]]
    if (forms[i] == "BLOCKING")
        print "    NW_RUN_COLLECTIVE(result, served, " line ");"
    else
        print "    NW_REQUEST_COLLECTIVE(result, served, NW_FORM_" forms[i] ", request, " line ");"
}

# Describing a short collective takes a third of its time.
function is_flattened(i) {
    return kinds[i] == "collective" && forms[i] == "BLOCKING" && names[i] !~ /_c$|^Neighbor/
}

function print_window_call(i, host,    unserved) {
    unserved = rows[i] in unserved_lines ? unserved_lines[rows[i]] : "HOST"
    print "    nw_served_window_t *const served = " \
        (parameter_lists[i] ~ /MPI_Win \*/ ? "window ? nw_served_window(*window) : NULL;" : "nw_served_window(window);")
    print "    return served ? " replace_word(lines[rows[i]] " : " unserved, "HOST", host) ";\n}"
}

function print_entry(i,    host, passed) {
    host = "nw_pmpi." names[i] "(" arguments_of(parameter_lists[i]) ")"
    # A served communicator's calls are passed on only if they do not wait for a peer.
    passed = kinds[i] == "any" ? "NW_IN_HOST(" host ")" : host
    print "\n" (is_flattened(i) ? "NW_FLATTEN " : "") "static " results[i] " " names[i] "(" parameter_lists[i] ")\n{"
    if (kinds[i] == "window")
        return print_window_call(i, host)
    if (kinds[i] != "any") {
        print "    __attribute__((cleanup(nw_comm_leave)))"
        print "    nw_served_comm_t *const served = nw_comm_enter(comm);"
        print "    if (!served)\n        return nw_note_host_traffic(), NW_IN_HOST(" host ");"
    }
    if (kinds[i] == "collective")
        print_collective(i, host)
    else
        print "    const " results[i] " result = " replace_word(lines[rows[i]], "HOST", host) ";"
    print "    return " (lines[rows[i]] ~ /HOST/ ? "" : "result == NW_PASS ? " passed " : ") "result;\n}"
}

function print_entries(    i) {
    print "#include \"preload/entries.h\""
    for (i = 1; i <= total; i++)
        if (kinds[i] != "host")
            print_entry(i)
    print "\nnw_entry_fn *const nw_entries[NW_CALL_COUNT] = {"
    for (i = 1; i <= total; i++)
        if (kinds[i] != "host")
            print "    (nw_entry_fn *)" names[i] ","
    print "};\n\nconst char *const nw_entry_names[NW_CALL_COUNT] = {"
    for (i = 1; i <= total; i++)
        if (kinds[i] != "host")
            print "    \"MPI_" names[i] "\","
    print "};\n\nvoid nw_pmpi_find(void *library)\n{"
    for (i = 1; i <= total; i++)
        print "    *(void **)&nw_pmpi." names[i] " = dlsym(library, \"" host_symbol_of(names[i]) "\");"
    print "}"
}

END {
    print "/* Made from preload/calls.txt by preload/generate.awk. */"
    if (part == "calls.h")
        print_calls()
    else if (part == "stubs.c")
        print_stubs()
    else if (part == "pmpi.h")
        print_pmpi()
    else if (part == "entries.c")
        print_entries()
}
