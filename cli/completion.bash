# shellcheck shell=bash
# Completion for the nearwire command, which is asked for its subcommands and options.

# Succeeds once the command that exec or try runs has been named.
_nearwire_is_past_command() {
    local i
    for ((i = 2; i < COMP_CWORD; i++)); do
        [[ ${COMP_WORDS[i]} == -* || ${COMP_WORDS[i - 1]} == --runs ]] || return 0
    done
    return 1
}

_nearwire() {
    local command=$1 word=$2 subcommand=${COMP_WORDS[1]} choices=''
    COMPREPLY=()
    [[ ! $3 =~ ^(--(runs|sizes|time|cpus|svg|label)|-[mt])$ ]] || return 0
    if ((COMP_CWORD > 1)) && [[ $subcommand == exec || $subcommand == try ]]; then
        ! _nearwire_is_past_command || return 0
        if [[ $word != -* ]]; then
            [[ $word == */* ]] || mapfile -t COMPREPLY < <(compgen -c -- "$word" | sort -u)
            return
        fi
    fi
    if [[ $word == -* ]]; then
        ((COMP_CWORD > 1)) || subcommand=''
        choices="--help --version $("$command" ${subcommand:+"$subcommand"} --help 2>/dev/null |
            grep '^  -' | grep -o -- '--[a-z-]*')"
    elif ((COMP_CWORD == 1)) || [[ $subcommand == bench ]]; then
        ((COMP_CWORD > 1)) || subcommand=''
        choices=$("$command" ${subcommand:+"$subcommand"} --help 2>/dev/null |
            sed -n 's/^  \([a-z][a-z]*\(, [a-z]*\)*\)  .*/\1/p' | tr , ' ')
    fi
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word" | sort -u)
}

# The file is installed under the command's name. With nothing to offer, bash offers files.
_nearwire_name=${BASH_SOURCE[0]##*/}
complete -o default -F _nearwire "${_nearwire_name/#completion.bash/nearwire}"
unset _nearwire_name
