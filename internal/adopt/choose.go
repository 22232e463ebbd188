package adopt

import (
	"errors"
	"fmt"
	"slices"

	"github.com/cutover/cutover/internal/yamlread"
	"github.com/cutover/cutover/shared/config"
)

// Choose picks the services that are worth reading. With none asked for, those are all that the file
// lacks. One may be asked for as SERVICE, as CLUSTER/SERVICE, or by its name in the file.
func (f *File) Choose(all []config.ECS, asked []string) (chosen []config.ECS, skipped []Skip, err error) {
	var known []string
	for _, service := range all {
		name := f.nameOf(service)
		spellings := []string{service.Service, Path(service)}
		if name != "" {
			spellings = append(spellings, name)
		}
		known = append(known, spellings...)
		switch {
		case len(asked) == 0 && name != "":
			skipped = append(skipped, f.already(service, name))
		case len(asked) == 0, slices.ContainsFunc(spellings, func(s string) bool { return slices.Contains(asked, s) }):
			chosen = append(chosen, service)
		}
	}
	for _, name := range asked {
		if slices.Contains(known, name) {
			continue
		}
		advice := "check the name, --cluster, --profile and --region"
		if near := yamlread.Nearest(name, known); near != "" {
			advice = fmt.Sprintf("did you mean %q?", near)
		}
		err = errors.Join(err, fmt.Errorf("no ECS service %s was found; %s", yamlread.Quote(name), advice))
	}
	return chosen, skipped, err
}

// nameOf is empty for a service that the file lacks.
func (f *File) nameOf(service config.ECS) string {
	for name, s := range f.Config.Services {
		if Path(s.ECS) == Path(service) {
			return name
		}
	}
	return ""
}

func (f *File) already(service config.ECS, name string) Skip {
	return Skip{service, AlreadyConfigured, fmt.Sprintf("%s has it already, as %s", f.name, name)}
}
