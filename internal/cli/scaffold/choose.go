package scaffold

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/cutover/cutover/internal/config/yamlfile"
)

// Choose picks the services to read in full from AWS. It uses only their names. If asked is empty, it picks every service that
// the file lacks. A service may be asked for by its name in AWS, by its Label, or by its name in the file.
func (f *File) Choose(all []Service, asked []string) (chosen []Service, skipped []Skip, err error) {
	var known []string
	for _, service := range all {
		name := f.nameOf(service)
		spellings := []string{cmp.Or(service.ASGName(), service.ECS.Service), service.Label()}
		if name != "" {
			spellings = append(spellings, name)
		}
		known = append(known, spellings...)
		switch {
		case len(asked) == 0 && name != "":
			skipped = append(skipped, f.skipConfigured(service, name))
		case len(asked) == 0, slices.ContainsFunc(spellings, func(s string) bool { return slices.Contains(asked, s) }):
			chosen = append(chosen, service)
		}
	}
	for _, name := range asked {
		if slices.Contains(known, name) {
			continue
		}
		advice := "check the name, --cluster, --profile and --region"
		if near := yamlfile.Nearest(name, known); near != "" {
			advice = fmt.Sprintf("did you mean %q?", near)
		}
		err = errors.Join(err, fmt.Errorf("no ECS service or Auto Scaling group %s was found; %s", yamlfile.Quote(name), advice))
	}
	return chosen, skipped, err
}

// nameOf returns the service's name in the file, or "" if the file lacks the service.
func (f *File) nameOf(service Service) string {
	for name, s := range f.Config.Services {
		if service.matches(s) {
			return name
		}
	}
	return ""
}

func (f *File) skipConfigured(service Service, name string) Skip {
	return service.Skip(AlreadyConfigured, fmt.Sprintf("%s has it already, as %s", f.name, name))
}
