package cli

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/domain/checkreport"
)

// checkView holds the results of cutover check. Scripts rely on its field names.
type checkView struct {
	Service string            `json:"service"`
	URL     string            `json:"url"`
	Passed  bool              `json:"passed"`
	Results []checkResultView `json:"results"`

	failed, skipped int
}

type checkResultView struct {
	When config.When `json:"when"`
	checkreport.Result
}

func (v *checkView) add(when config.When, results []checkreport.Result) {
	for _, result := range results {
		v.Results = append(v.Results, checkResultView{when, result})
		if result.Skipped {
			v.skipped++
		} else if !result.Passed {
			v.failed++
		}
	}
	v.Passed = v.failed == 0
}

// print writes the report, and returns an error if a check failed.
func (v *checkView) print(s *session) error {
	var err error
	if s.JSON {
		err = printJSON(s, v)
	} else {
		_, err = io.WriteString(s.stdout, v.text())
	}
	if !v.Passed {
		err = errors.Join(err, fmt.Errorf("%d of %d checks failed", v.failed, len(v.Results)))
	}
	return err
}

func (v *checkView) text() string {
	var out strings.Builder
	for i, result := range v.Results {
		if i == 0 || result.When != v.Results[i-1].When {
			fmt.Fprintf(&out, "%s, %s the shift\n", v.Service, result.When)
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
	fmt.Fprintf(&out, "%d passed, %d failed, %d skipped\n", len(v.Results)-v.failed-v.skipped, v.failed, v.skipped)
	return out.String()
}
