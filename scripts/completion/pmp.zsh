#compdef pmp

# @TABLES@

# _pmp_value NAME CHOICE...
_pmp_value() {
    local name=$1
    shift
    case $name in
    FILE) _files ;;
    DIR) _files -/ ;;
    PID)
        compset -P '*,'
        if [[ $PREFIX == [^0-9]* ]]; then _process_names -a; else _pids; fi
        ;;
    *)
        if (( ! $# )); then
            _message -e values $name
        elif [[ $name == LIST ]]; then
            _values -s , value "$@"
        else
            compadd -- "$@"
        fi
        ;;
    esac
}

_pmp() {
    local -a subcommands specs
    local command=record
    if [[ $words[CURRENT] != -* && ( $CURRENT -eq 2 || "$CURRENT $words[2]" == '3 help' ) ]]; then
        _pmp_tables
        _describe command subcommands
        return
    fi
    if [[ $words[2] != -* ]]; then
        command=$words[2]
        shift words
        (( CURRENT-- ))
    fi
    _pmp_tables $command
    case $command in
    record | watch) _arguments -s -S $specs '(-)1:command:_command_names -e' '*::argument:_normal' ;;
    top) _arguments -s $specs ;;
    dump) _arguments -s -S $specs '*:core or saved dump:_files' ;;
    lookup) _arguments -s -S $specs '1:function:' '*:profile:_files' ;;
    *) _arguments -s -S $specs '*:profile:_files' ;;
    esac
}

_pmp "$@"
