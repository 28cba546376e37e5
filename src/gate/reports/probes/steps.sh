# The BASH_ENV of a check that is to go on past its failures. Just before a program runs, a function takes its name.
# A step that is listed in `excused` then gives 0, and is written to `failed`.
# `stoppers` holds the steps that failed with nothing run after them, innermost first.
[[ -n ${BASH_EXECUTION_STRING-}${PULLWRIGHT_SCRIPT-} ]] || return 0
unset PULLWRIGHT_SCRIPT
__pw_folder=${BASH_SOURCE%/*}
__pw_command= __pw_word=

__pw_before() {
  [[ ${FUNCNAME[1]-} != __pw_* && $BASH_COMMAND != __pw_* ]] || return 0
  [[ -z $__pw_word || ${FUNCNAME[1]-} != "$__pw_word" ]] || return 0
  # Each function serves one command.
  [[ -z $__pw_word ]] || unset -f "$__pw_word"
  __pw_word=
  local word=$BASH_COMMAND
  while [[ ${word%% *} == [A-Za-z_]*=* && $word == *\ * ]]; do
    word=${word#*=}
    case $word in \"*) word=${word#?*\"} ;; \'*) word=${word#?*\'} ;; esac
    word=${word#* }
  done
  word=${word%% *}
  word=${word//[\"\'\{\}]/}
  [[ $word != \$[A-Za-z_]* || ${word:1} == *[!A-Za-z0-9_]* ]] || { word=${word:1}; word=${!word-}; word=${word%% *}; }
  # As in `a || { echo why; exit 1; }`.
  case $word in echo | printf | exit | return) return 0 ;; esac
  if declare -F -- "$word" &>/dev/null; then return 0; fi
  # A trap on EXIT shows the last command again.
  [[ $BASH_COMMAND == "$__pw_command" ]] || : >|"$__pw_folder/stoppers"
  __pw_command=$BASH_COMMAND __pw_shell=$BASHPID
  case $word in
    \[ | test) ;;
    exec) [[ $BASH_COMMAND == exec\ [A-Za-z./\$\"]* ]] || return 0 ;;
    '' | for | case | select | *[!A-Za-z0-9_./+-]*) return 0 ;;
    *) if enable -- "$word" 2>/dev/null; then return 0; fi ;;
  esac
  __pw_word=$word
  eval "function $word { __pw_step $word \"\$@\"; }"
}

__pw_step() {
  if [[ $1 == exec ]]; then __pw_step "${@:2}" && exit || exit; fi
  local text=$__pw_command status=0 kind=program is_piped= line= output=$__pw_folder/output-$BASHPID run=(env -u BASH_ENV "$@")
  if [[ $BASHPID != "$__pw_shell" ]]; then
    is_piped=1
    # In the background it must be the process whose id the script holds.
    [[ ! -c /dev/stdin || (-p /dev/stdout && ! /dev/stdout -ef /proc/$__pw_shell/fd/1) ]] || builtin exec "${run[@]}"
  fi
  [[ $1 != */* || ! -f $1 || ! -x $1 ]] || read -rn 100 line <"$1" || :
  case "$line" in
    '#!'*[/\ ]sh | '#!'*[/\ ][bd]ash | '#!'*/sh\ -* | '#!'*/[bd]ash\ -*)
      [[ $line == *\ -* ]] && line=-${line#* -} || line=
      run=(env PULLWRIGHT_SCRIPT=1 "$BASH" $line "$@")
      ;;
  esac
  case " ${1##*/} ${*:2} " in
    \ sh\ * | \ [bd]ash\ *) run=(env PULLWRIGHT_SCRIPT=1 "$BASH" "${@:2}") ;;
    *\ npm\ * | *\ pnpm\ * | *\ yarn\ * | *\ bun\ * | *\ make\ * | *\ run-[sp]\ * | *\ npm-run-all*)
      kind=tasks
      run=(env {,p}npm_config_script_shell="$BASH" MAKEFLAGS="${MAKEFLAGS-} SHELL=$BASH" "$@")
      ;;
  esac
  if ! command grep -qszxF -e "${text//$'\n'/ }" "$__pw_folder/excused"; then
    "${run[@]}" || status=$?
    if [[ $status != 0 ]]; then
      # The later parts of a pipeline must have started, or they would look like steps that came after.
      [[ -z $is_piped ]] || command sleep 0.1
      printf '%s\0' "${text//$'\n'/ }" >>"$__pw_folder/stoppers"
    elif [[ -z $is_piped ]]; then
      : >|"$__pw_folder/stoppers"
    fi
    return $status
  fi
  __pw_failures >|"$__pw_folder/seen"
  "${run[@]}" >|"$output" 2>|"$output.err" || status=$?
  command cat "$output"
  command cat "$output.err" >&2
  : >|"$__pw_folder/stoppers"
  # Not those that a step inside this one has answered for.
  local failures=$(($(__pw_failures) - $(<"$__pw_folder/seen")))
  __pw_failures >|"$__pw_folder/seen"
  [[ $status == 0 ]] ||
    printf '%s\0' "${text//$'\n'/ }" $kind $status $failures \
      "$(command cat "$output" "$output.err" | command tr -d '\0' | command tail -c 200000)" >>"$__pw_folder/failed"
}

# How many failed tests the probes have recorded so far.
__pw_failures() {
  command cat "$__pw_folder"/../node_modules/*/records/* 2>/dev/null | command grep -cE '"status": ?"failed"' || :
}

set -T
trap __pw_before DEBUG
