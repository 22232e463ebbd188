package doctor

import (
	"slices"

	"github.com/cutover/cutover/internal/lib/phrase"
)

func installedConfig(e *evaluation) {
	installed, ok := need(e, e.facts.Installed)
	if !ok {
		return
	}
	if !installed.Installed() {
		e.report(Warning, "The stack "+e.facts.Config.Name+" is not installed here, so nothing is deployed or recorded yet.",
			"Deploy the stack, once no fault is left.")
		return
	}
	drift := installed.Drift(e.facts.Config)
	var differences []string
	if drift.Settings {
		differences = append(differences, "changes the top-level settings")
	}
	for _, part := range []struct {
		verb  string
		names []string
	}{{"adds", drift.Added}, {"changes", drift.Changed}, {"removes", drift.Removed}} {
		names := slices.DeleteFunc(part.names, func(name string) bool {
			return e.facts.Partial && !slices.ContainsFunc(e.facts.Services, func(s Service) bool { return s.Config.Name == name })
		})
		if len(names) > 0 {
			differences = append(differences, part.verb+" "+phrase.List(names))
		}
	}
	if len(differences) > 0 {
		e.report(Warning, "The installed config differs from the local one, which "+phrase.List(differences)+". The functions go by the installed one.",
			"Deploy the stack with the local config, or fetch the config that was installed.")
	}
	e.pass("The installed config is the local one.")
}

// serviceInstalled reports whether the installed config has the service, and whether that config could be read. The hook
// refuses a service that is not installed.
func (e *evaluation) serviceInstalled() (installed, ok bool) {
	manifest, ok := need(e, e.facts.Installed)
	_, installed = manifest.Services[e.Config.Name]
	return installed, ok
}
