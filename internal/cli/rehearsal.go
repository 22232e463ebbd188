package cli

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/domain/checkreport"
)

// rehearsal is what cutover check found. Scripts rely on its field names.
type rehearsal struct {
	Service string      `json:"service"`
	URL     string      `json:"url"`
	Passed  bool        `json:"passed"`
	Results []rehearsed `json:"results"`

	failed, skipped int
}

type rehearsed struct {
	When config.When `json:"when"`
	checkreport.Result
}

func (r *rehearsal) add(when config.When, results []checkreport.Result) {
	for _, result := range results {
		r.Results = append(r.Results, rehearsed{when, result})
		if result.Skipped {
			r.skipped++
		} else if !result.Passed {
			r.failed++
		}
	}
	r.Passed = r.failed == 0
}

// print writes the report, and returns an error if a check failed.
func (r *rehearsal) print(s *session) error {
	var err error
	if s.JSON {
		err = printJSON(s, r)
	} else {
		_, err = io.WriteString(s.stdout, r.text())
	}
	if !r.Passed {
		err = errors.Join(err, fmt.Errorf("%d of %d checks failed", r.failed, len(r.Results)))
	}
	return err
}

func (r *rehearsal) text() string {
	var out strings.Builder
	for i, result := range r.Results {
		if i == 0 || result.When != r.Results[i-1].When {
			fmt.Fprintf(&out, "%s, %s the shift\n", r.Service, result.When)
		}
		effort := fmt.Sprintf("%d ms", result.Millis)
		if result.Failures > 0 && result.Tries > 1 {
			effort += fmt.Sprintf(", %d of %d tries failed", result.Failures, result.Tries)
		}
		switch {
		case result.Skipped:
			fmt.Fprintf(&out, "  skip  %s (%s)\n", result.Check, result.Got)
		case result.Passed:
			fmt.Fprintf(&out, "  ok    %s (%s)\n", result.Check, effort)
		case result.NotRun:
			fmt.Fprintf(&out, "  FAIL  %s (%s)\n", result.Check, result.Got)
		default:
			fmt.Fprintf(&out, "  FAIL  %s (%s)\n        expected  %s\n        got       %s\n", result.Check, effort, result.Expected, result.Got)
		}
	}
	fmt.Fprintf(&out, "%d passed, %d failed, %d skipped\n", len(r.Results)-r.failed-r.skipped, r.failed, r.skipped)
	return out.String()
}
