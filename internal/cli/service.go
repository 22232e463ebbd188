package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/cutover/cutover/internal/yamlread"
	"github.com/cutover/cutover/shared/config"
)

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// service loads the config and finds a service in it.
func (s *session) service(name string) (config.Service, error) {
	cfg, err := config.Load(s.configPath)
	if errors.Is(err, fs.ErrNotExist) {
		return config.Service{}, usagef("there is no %s; name the config with --config", s.configPath)
	} else if err != nil {
		return config.Service{}, usageError{err}
	}
	if service, ok := cfg.Services[name]; ok {
		return service, nil
	}
	const mostListed = 20
	names := slices.Sorted(maps.Keys(cfg.Services))
	advice := "it has " + strings.Join(names[:min(len(names), mostListed)], ", ")
	switch near := yamlread.Nearest(name, names); {
	case near != "":
		advice = fmt.Sprintf("did you mean %q?", near)
	case len(names) == 0:
		advice = "it has none"
	case len(names) > mostListed:
		advice += fmt.Sprintf(" and %d more", len(names)-mostListed)
	}
	return config.Service{}, usagef("%s has no service %s; %s", s.configPath, yamlread.Quote(name), advice)
}
