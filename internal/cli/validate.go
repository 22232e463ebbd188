package cli

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/cutover/cutover/internal/cli/term"
	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/lib/phrase"
)

type validateCommand struct {
	Service *string `placeholder:"NAME" help:"Check the file as terraform/service takes it for this service."`
}

// Help is the long part of --help.
func (validateCommand) Help() string {
	return `Lists the problems as FILE:LINE:COLUMN: MESSAGE, and after the first 100 only counts them. It needs no credentials; cutover doctor holds the config against the account. Exits 0 if the config is valid, and 2 if not.

Examples:

    cutover validate
    cutover validate --config prod.yaml --json
    cutover validate --config api.yaml --service api`
}

type validationView struct {
	File     string                  `json:"file"`
	Valid    bool                    `json:"valid"`
	Services []string                `json:"services"`
	Problems []validationProblemView `json:"problems"`
	// Omitted counts the problems after the first 100.
	Omitted int `json:"omitted,omitempty"`
}

type validationProblemView struct {
	Line    int    `json:"line"`
	Column  int    `json:"column"`
	Message string `json:"message"`
}

// serviceNames loads the file, and returns its services' names.
func (c validateCommand) serviceNames(s *session) ([]string, error) {
	if c.Service != nil {
		_, err := config.LoadService(*c.Service, s.Config)
		return []string{*c.Service}, s.configError(err)
	}
	if config.HoldsOneService(s.Config) {
		return nil, usagef(`%s has one service's keys and no "services"; to check it as terraform/service takes it, add --service NAME`, s.Config)
	}
	cfg, err := s.config()
	if err != nil {
		return nil, err
	}
	return slices.Sorted(maps.Keys(cfg.Services)), nil
}

func (c validateCommand) Run(s *session) error {
	view := validationView{File: s.Config, Services: []string{}, Problems: []validationProblemView{}}
	names, err := c.serviceNames(s)
	switch wrong, isWrong := errors.AsType[*config.Error](err); {
	case isWrong:
		for _, p := range wrong.Problems {
			view.Problems = append(view.Problems, validationProblemView{p.Line, p.Column, p.Message})
		}
		view.Omitted = wrong.Omitted
		err = usagef("%s has %s", s.Config, phrase.Count(len(wrong.Problems)+wrong.Omitted, "problem"))
	case err != nil:
		return err
	default:
		view.Valid, view.Services = true, append(view.Services, names...)
	}
	if s.JSON {
		return errors.Join(err, printJSON(s, view))
	}
	for _, p := range view.Problems {
		s.out.Line(term.Bold.Of(fmt.Sprintf("%s:%d:%d:", s.Config, p.Line, p.Column)), term.Plain.Of(" "+p.Message))
	}
	if view.Omitted > 0 {
		s.out.Line(term.Bold.Of(s.Config+":"), term.Plain.Of(fmt.Sprintf(" and %d more", view.Omitted)))
	}
	if view.Valid {
		s.out.Line(term.Good.Of(s.Config+" is valid"), term.Plain.Of(": "+phrase.Count(len(view.Services), "service")))
	}
	return err
}
