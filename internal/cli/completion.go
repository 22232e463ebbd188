package cli

import "io"

type completionCommand struct {
	Shell string `arg:"" enum:"bash,zsh,fish" help:"bash, zsh or fish."`
}

// Help is the long part of --help.
func (completionCommand) Help() string {
	return `Completes commands, flags, their values, and the config's services, with no call to AWS. Put one of these in the shell's startup file; in zsh, after compinit.

Examples:

    eval "$(cutover completion bash)"
    eval "$(cutover completion zsh)"
    cutover completion fish | source`
}

func (c completionCommand) Run(s *session) error {
	script := completionScripts[c.Shell]
	if s.JSON {
		return printJSON(s, struct {
			Shell  string `json:"shell"`
			Script string `json:"script"`
		}{c.Shell, script})
	}
	_, err := io.WriteString(s.stdout, script)
	return err
}

// completionScripts holds each shell's script. The scripts only pass the command line to completeCommand, so a saved
// script keeps working after an upgrade.
var completionScripts = map[string]string{
	"bash": `_cutover() {
  local word rest program=${1/#\~\//$HOME/}
  COMPREPLY=()
  while IFS=$'\t' read -r word rest; do
    if [[ $word != :files ]]; then
      COMPREPLY+=("$word")
    elif ! compopt -o default 2>/dev/null; then
      # bash 3 has no compopt.
      while IFS= read -r word; do COMPREPLY+=("$word"); done < <(compgen -f -- "$2")
    fi
  done < <("$program" __complete -- "${COMP_LINE:0:COMP_POINT}" 2>/dev/null)
}
complete -F _cutover cutover
`,
	"zsh": `#compdef cutover
_cutover() {
  local -a found
  found=(${(f)"$(${(Q)words[1]/#\~\//$HOME/} __complete -- "${(j: :)words[1,CURRENT-1]} $PREFIX" 2>/dev/null)"})
  compset -P 1 '--*='
  if [[ $found[1] == :files ]]; then
    _files
  else
    found=("${(@)found/$'\t'/:}")
    _describe cutover found
  fi
}
if [[ $funcstack[1] == _cutover ]]; then
  _cutover "$@"
else
  compdef _cutover cutover
fi
`,
	"fish": `function __cutover_complete
    set -l program (commandline -opc)[1]
    set -l word (commandline -ct)
    set -l flag (string match -r -- '^--[^=]*=' "$word")
    set -l found (command $program __complete -- (commandline -cp | string collect) 2>/dev/null)
    if test "$found" = :files
        set found (__fish_complete_path (string replace -r -- '^--[^=]*=' '' "$word"))
    end
    for line in $found
        printf '%s%s\n' "$flag" $line
    end
end
complete -c cutover -f -a '(__cutover_complete)'
`,
}
