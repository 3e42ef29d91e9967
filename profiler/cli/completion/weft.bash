# shellcheck shell=bash
# Completion of weft in bash. The program itself lists what fits.

_weft() {
  local words answer
  # Not COMP_WORDS, which is also split at = and :. The dot keeps an empty last word.
  # shellcheck disable=SC2162
  read -a words <<<"${COMP_LINE:0:COMP_POINT}."
  words[-1]=${words[-1]%.}
  words=("${words[@]/#\~\//$HOME/}")
  mapfile -t answer < <("${words[0]}" complete -- "${words[@]:1}" 2>/dev/null)
  COMPREPLY=("${answer[@]:1}")
  # bash replaces only what follows the last = or :.
  [[ ${words[-1]} == *[=:]* ]] && COMPREPLY=("${COMPREPLY[@]#"${words[-1]%"$2"}"}")
  if [[ ${answer[0]-} == paths || ${words[-1]} == --*=* ]]; then
    compopt -o default
    ((${#COMPREPLY[@]} == 0)) || mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen -f -- "$2")
  fi
  # Quotes a name with spaces, and ends a folder's with a slash.
  [[ ${answer[0]-} == paths || ${COMPREPLY[*]} == *\ * && ${#COMPREPLY[@]} == 1 ]] &&
    compopt -o filenames
  # A word that ends in = is not finished.
  [[ ${COMPREPLY[0]-} == *= ]] && compopt -o nospace
  return 0
}

complete -F _weft weft
