import { Argument, Command } from 'commander';
import { examples, print } from './common/options.ts';

// Each passes the words so far to "__complete", and reads the answer that common/complete.ts describes.
const SCRIPTS = {
  bash: `_annotation_guard() {
  local line=\${COMP_LINE:0:COMP_POINT} words answer value
  # COMP_WORDS is also split at "=" and ":".
  read -ra words <<<"$line"
  [[ $line == *[[:space:]] ]] && words+=('')
  value=\${words[\${#words[@]} - 1]#--*=}
  COMPREPLY=()
  while IFS=$'\\t' read -r answer _; do
    case $answer in
      :0) compopt -o default 2>/dev/null ;;
      :*) ;;
      # Bash replaces only $2, the part after the last such sign.
      *) COMPREPLY+=("\${answer#"\${value%"$2"}"}") ;;
    esac
  done < <(annotation-guard __complete "\${words[@]:1}" </dev/null 2>/dev/null)
}
complete -F _annotation_guard annotation-guard`,

  zsh: `#compdef annotation-guard
_annotation-guard() {
  local -a answers
  answers=("\${(@f)$(annotation-guard __complete "\${(@Q)words[2,CURRENT]}" </dev/null 2>/dev/null)}")
  compset -P 1 '--*='
  if [[ $answers[-1] == :0 ]]; then
    _files
    return
  fi
  answers=("\${(@)\${(@)answers[1,-2]//:/\\\\:}/$'\\t'/:}")
  _describe annotation-guard answers
}
# Saved in $fpath, this file is the function's body.
if [[ $funcstack[1] == _annotation-guard ]]; then _annotation-guard; else compdef _annotation-guard annotation-guard; fi`,

  fish: `function __annotation_guard
    set -l words (commandline -opc)
    set -l current (commandline -ct)
    set -e words[1]
    set -l flag (string match -r -- '^--[^=]+=' "$current")
    for answer in (annotation-guard __complete $words "$current" </dev/null 2>/dev/null)
        switch $answer
            case :0
                for path in (__fish_complete_path (string replace -r -- '^--[^=]+=' '' "$current"))
                    printf '%s\\n' "$flag$path"
                end
            case ':*'
            case '*'
                printf '%s\\n' "$flag$answer"
        end
    end
end
complete -c annotation-guard -f -a '(__annotation_guard)'`,
};

export function command(): Command {
  return new Command('completion')
    .description('print the script that completes commands, flags and names in bash, zsh or fish')
    .addArgument(new Argument('<shell>', 'your shell').choices(Object.keys(SCRIPTS)))
    .addHelpText(
      'after',
      `\n"kubectl annotation-guard" needs only kubectl's own completion, and
kubectl_complete-annotation_guard on your PATH. npm installs that.
${examples(
  'eval "$(annotation-guard completion bash)"    # in ~/.bashrc',
  'source <(annotation-guard completion zsh)     # in ~/.zshrc, after compinit',
  'annotation-guard completion fish | source     # in ~/.config/fish/config.fish',
)}`,
    )
    .action((shell: keyof typeof SCRIPTS) => print(SCRIPTS[shell]));
}
