# shellcheck shell=bash
# Completion for the nearwire command, which is asked for its subcommands and options.

_nearwire() {
    local command=$1 word=$2 subcommand=${COMP_WORDS[1]} choices=''
    if [[ $word == -* ]]; then
        ((COMP_CWORD > 1)) || subcommand=''
        choices="--help --version $("$command" ${subcommand:+"$subcommand"} --help 2>/dev/null |
            grep '^  -' | grep -o -- '--[a-z-]*')"
    elif ((COMP_CWORD == 1)) || [[ $subcommand == bench && $3 != --svg ]]; then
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
