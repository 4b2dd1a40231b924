# Makes the profiler's wrappers. It is read after ../generate.awk, which parses the tables.

function has(i, parameter) {
    return (", " parameter_lists[i] ",") ~ ("[ *]" parameter ",")
}

function is_wide(i) {
    return parameter_lists[i] ~ /MPI_Count /
}

# The arguments that count are those that are significant on every rank.
function bytes_of(i,    side, bytes) {
    if (rows[i] ~ /^Alltoallv$/)
        return "nw_mean_bytes(out_counts, " is_wide(i) ", out_type, comm)"
    if (has(i, "out_count") && (!has(i, "in_count") || kinds[i] == "collective" && rows[i] != "Gather"))
        side = "out"
    else if (has(i, "in_count"))
        side = "in"
    else if (!has(i, "count") || !has(i, "type") || has(i, "partitions"))
        return "NW_UNSIZED"
    bytes = "nw_bytes((" (is_wide(i) ? "int64_t" : "int") ")" (side ? side "_" : "") "count, " \
        (side ? side "_" : "") "type)"
    if (rows[i] ~ /^(Gather|Scatter|Allgatherv)/)
        bytes = "nw_is_in_place(" side ") ? NW_UNSIZED : " bytes
    # MPI_ROOT and MPI_PROC_NULL are negative.
    return has(i, "root") ? "(int)root < 0 ? NW_UNSIZED : " bytes : bytes
}

function servers_of(i,    servers) {
    if (rows[i] ~ /^File_/)
        servers = "NW_BY_HOST"
    else if (rows[i] == "Win_free")
        return "nw_window_servers"
    else if (parameter_lists[i] ~ /MPI_Win \*/)
        return "nw_note_server(&nw_window_servers, nw_server(NW_SUBJECT_WINDOW, nw_handle_at(window)))"
    else if (has(i, "window"))
        servers = "nw_server(NW_SUBJECT_WINDOW, window)"
    else if (kinds[i] == "collective")
        servers = "nw_server(NW_SUBJECT_COLLECTIVES, comm)"
    else if (kinds[i] == "on" && !has(i, "made"))
        servers = "nw_server(NW_SUBJECT_MESSAGES, comm)"
    else
        return has(i, "(requests?|message)") && !has(i, "made") ? "nw_request_servers" : 0
    return has(i, "(request|message)") ? "nw_note_server(&nw_request_servers, " servers ")" : servers
}

function print_wrapper(symbol, tally, i,    arguments, parameters) {
    arguments = arguments_of(parameter_lists[i])
    parameters = arguments ? "uintptr_t " arguments : "void"
    gsub(/, /, ", uintptr_t ", parameters)
    print "NW_WRAPPER(" symbol ", " tally ", (" parameters "), (" arguments "),"
    if (rows[i] ~ /^(Init|Session_init)/)
        print "    NW_UNSIZED, nw_after_init(" (rows[i] ~ /^Init/) "))"
    else if (rows[i] == "Finalize")
        print "    NW_UNSIZED, nw_after_finalize())"
    else
        print "    " bytes_of(i) ", " servers_of(i) ")"
}

# A large-count form is counted with the plain one. Extensions, conversions and the properties of
# windows are not timed.
function print_wrappers(    i, name, count, numbers, wrapped, tallies) {
    print "#include \"preload/profile/wrapper.h\""
    for (i = 1; i <= total; i++) {
        if (kinds[i] == "host" || names[i] in wrapped || is_internal(names[i]) ||
            names[i] ~ /^X_|_(c2f|f2c|toint|fromint)$|^Win_(get|set)_/)
            continue
        wrapped[names[i]]
        name = names[i]
        sub(/_c$/, "", name)
        if (!(name in numbers)) {
            numbers[name] = count++
            tallies = tallies "    {.name = \"MPI_" name "\"},\n"
        }
        print_wrapper("MPI_" names[i], numbers[name], i)
        print_wrapper("PMPI_" names[i], numbers[name], i)
    }
    print "nw_tally_t nw_tallies[] = {\n" tallies "    {0}};"
}

END { print_wrappers() }
