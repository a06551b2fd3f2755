#!/usr/bin/env bash
# Completion for pmp, on top of the bash-completion package.
# shellcheck disable=SC2207 # the words hold no blanks

# @TABLES@

# _pmp_value NAME CHOICE...
_pmp_value() {
    local name=$1 earlier=
    shift
    if [[ $name == @(LIST|PID) && $cur == *,* ]]; then
        earlier=${cur%,*},
        cur=${cur##*,}
    fi
    case $name in
    FILE) _filedir ;;
    DIR) _filedir -d ;;
    PID) if [[ $cur == [!0-9]* ]]; then _pnames; else _pids; fi ;;
    *) COMPREPLY=($(compgen -W "$*" -- "$cur")) ;;
    esac
    COMPREPLY=("${COMPREPLY[@]/#/$earlier}")
}

# Sets `start` to where the recorded command begins, if the cursor is at or past that.
_pmp_find_command() {
    local i
    for ((i = $1; i <= COMP_CWORD; i++)); do
        case ${COMP_WORDS[i]} in
        --) ((i < COMP_CWORD)) && start=$((i + 1)) && return ;;
        -*)
            if [[ $(_pmp_value_of "${COMP_WORDS[i]}") ]]; then
                [[ ${COMP_WORDS[i + 1]-} == = ]] && ((i++))
                ((i++))
            fi
            ;;
        *) start=$i && return ;;
        esac
    done
}

_pmp() {
    # shellcheck disable=SC2034 # _init_completion sets them all
    local cur prev words cword split command=record first=1 start='' value
    _init_completion -s || return
    if [[ $cur != -* && ($cword -eq 1 || ($cword -eq 2 && $prev == help)) ]]; then
        COMPREPLY=($(compgen -W "$(_pmp_commands)" -- "$cur"))
        return
    fi
    [[ ${words[1]} == -* ]] || command=${words[1]} first=2
    [[ $command == @(record|watch) ]] && _pmp_find_command $first
    value=$(_pmp_value_of "$prev")

    if [[ $start ]]; then
        _command_offset "$start"
    elif [[ $value ]]; then
        # shellcheck disable=SC2086 # a list of words
        _pmp_value $value
    elif [[ $cur == -* || $command == top ]]; then
        COMPREPLY=($(compgen -W "$(_pmp_options "$command")" -- "$cur"))
    else
        _filedir
    fi
}

complete -F _pmp pmp
