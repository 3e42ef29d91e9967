#compdef weft
# Completion of weft in zsh. The program itself lists what fits.

local -a answer
local found=1
answer=("${(@f)$(${~words[1]} complete -- "${(@Q)words[2,CURRENT-1]}" "${(Q)PREFIX}" 2>/dev/null)}")
# A word that ends in = is not finished.
local -a suffix
[[ $answer[2] == *= ]] && suffix=(-S '')
compadd "${(@)suffix}" -- "${(@)answer[2,-1]}" && found=0
[[ $answer[1] == paths ]] && _files && found=0
return found
