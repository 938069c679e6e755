import { Argument, Command, type Option } from 'commander';
import { attempt } from 'es-toolkit';
import { connect, type Connection } from '../kube/client.ts';
import { discoverOrFail } from '../kube/discovery.ts';
import { contextNames, type ClusterOptions } from '../kube/kubeconfig.ts';
import { NAMESPACES } from '../kube/namespaces.ts';
import { ResourceClient } from '../kube/resource-client.ts';
import type { Resource } from '../kube/resource.ts';
import { BUILT_IN_KINDS } from '../objects/kinds.ts';
import { shellWord } from '../text/escape.ts';
import { SECOND } from '../time.ts';
import { examples, print, takesObject } from './common/options.ts';

/** A word, and perhaps a tab and its description. */
type Candidates = readonly string[] | 'files';
type Typed = ClusterOptions & { readonly filename?: unknown };

// The shell is frozen meanwhile.
const PATIENCE = 2 * SECOND;
const KINDS = BUILT_IN_KINDS.map(({ kind }) => kind.toLowerCase()).filter((kind) => kind !== 'secret');

// Each passes the words so far to "__complete", and reads the answer of `complete`.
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

/**
 * Completes the last word of a command line, in the form that kubectl takes from a plugin: a line for each candidate,
 * with a description after a tab, and then ":0" if the shell should offer files, or ":4" if not.
 */
export async function complete(program: Command, words: readonly string[]): Promise<string> {
  const last = words.at(-1) ?? '';
  const [, flag, start = last] = /^(--[^=]+)=(.*)/.exec(last) ?? [];
  const before = [...words.slice(0, -1), ...(flag ? [flag] : [])];
  // Without a cluster or a right there is nothing to offer, and the command itself will say why.
  const candidates = await candidatesAfter(program, before, start).catch(() => []);
  if (candidates === 'files') return ':0\n';
  const offered = candidates.filter((line) => {
    // Some shells expand what they are offered, and a name in a cluster or a kubeconfig can hold anything.
    const [word = ''] = line.split('\t');
    return word.startsWith(start) && shellWord(word) === word && !line.includes('\n');
  });
  return `${[...offered, ':4'].join('\n')}\n`;
}

async function candidatesAfter(program: Command, before: string[], start: string): Promise<Candidates> {
  const [name, ...rest] = before;
  if (name === undefined || (name === 'help' && rest.length === 0))
    return program.commands.map((each) => `${each.name()}\t${each.description()}`);
  const command = program.commands.find((each) => each.name() === name);
  if (!command) return [];

  const previous = rest.at(-1) ?? '';
  const option = command.options.find(
    ({ short, long, required }) => required && [short, long].includes(previous),
  );
  command.configureOutput({ outputError: () => undefined });
  const [, parsed] = attempt(() => command.parseOptions(option ? rest.slice(0, -1) : rest));
  const typed = command.opts<Typed>();
  if (option) return valuesOf(option, typed, start);
  if (start.startsWith('-'))
    return command
      .createHelp()
      .visibleOptions(command)
      .map(({ long, description }) => `${long}\t${description}`);

  const operands = parsed?.operands ?? [];
  if (takesObject(command)) return objects(operands, typed, start);
  const [argument] = command.registeredArguments;
  if (argument?.name() === 'file') return 'files';
  return operands.length === 0 ? (argument?.argChoices ?? []) : [];
}

async function valuesOf(
  { long, flags, argChoices }: Option,
  typed: Typed,
  start: string,
): Promise<Candidates> {
  if (argChoices) return argChoices;
  if (/<(file|path)>/.test(flags)) return 'files';
  if (long === '--context') return contextNames(typed, process.env);
  const earlier = start.replace(/[^,]*$/, '');
  if (long === '--kinds') return KINDS.map((kind) => earlier + kind);
  if ((long !== '--namespace' && long !== '--namespaces') || typed.filename) return [];
  return (await namesOf(open(typed), NAMESPACES)).map((name) => earlier + name);
}

async function objects(operands: readonly string[], typed: Typed, start: string): Promise<Candidates> {
  if (operands.length > 1 || operands[0]?.includes('/')) return [];
  const prefix = operands.length === 0 ? start.replace(/[^/]*$/, '') : '';
  const kind = operands[0] ?? prefix.slice(0, -1);
  if (!kind) return KINDS;
  if (typed.filename) return [];
  const connection = open(typed);
  const resource = await discoverOrFail(connection.client, kind);
  // Even a Secret's metadata can hold its data.
  return resource.kind === 'Secret' ? [] : (await namesOf(connection, resource)).map((name) => prefix + name);
}

function open(typed: Typed): Connection {
  return connect({ requestTimeout: PATIENCE, ...typed }, process.env);
}

async function namesOf({ client, namespace }: Connection, resource: Resource): Promise<string[]> {
  const found = await new ResourceClient(client, resource, namespace).list({ metadataOnly: true });
  return found.map(({ metadata }) => metadata.name);
}
