package cli

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/verdict"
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
	verdict.Result
}

func (r *rehearsal) add(when config.When, results []verdict.Result) {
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
		if result.Tries > 1 {
			effort += fmt.Sprintf(", %d tries", result.Tries)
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

type junitFile struct {
	XMLName xml.Name   `xml:"testsuites"`
	Suite   junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	Name     string      `xml:"name,attr"`
	Tests    int         `xml:"tests,attr"`
	Failures int         `xml:"failures,attr"`
	Errors   int         `xml:"errors,attr"`
	Skipped  int         `xml:"skipped,attr"`
	Time     string      `xml:"time,attr"`
	Cases    []junitCase `xml:"testcase"`
}

type junitCase struct {
	Name    string     `xml:"name,attr"`
	Class   string     `xml:"classname,attr"`
	Time    string     `xml:"time,attr"`
	Failure *junitNote `xml:"failure"`
	Skipped *junitNote `xml:"skipped"`
}

type junitNote struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

func (r *rehearsal) writeJUnit(w io.Writer) error {
	seconds := func(millis int64) string { return fmt.Sprintf("%.3f", float64(millis)/1000) }
	suite := junitSuite{Name: r.Service, Tests: len(r.Results), Failures: r.failed, Skipped: r.skipped}
	var total int64
	seen := map[[2]string]int{}
	for _, result := range r.Results {
		c := junitCase{Name: result.Check, Class: r.Service + "." + string(result.When), Time: seconds(result.Millis)}
		// CI systems merge cases of one name, which could hide a failure behind a pass.
		key := [2]string{c.Class, c.Name}
		if seen[key]++; seen[key] > 1 {
			c.Name += fmt.Sprintf(" (%d)", seen[key])
		}
		if result.Skipped {
			c.Skipped = &junitNote{Message: result.Got}
		} else if !result.Passed {
			c.Failure = &junitNote{
				Message: fmt.Sprintf("expected %s, got %s", result.Expected, result.Got),
				Text:    fmt.Sprintf("expected: %s\ngot: %s", result.Expected, result.Got),
			}
		}
		suite.Cases = append(suite.Cases, c)
		total += result.Millis
	}
	suite.Time = seconds(total)
	encoded, err := xml.MarshalIndent(junitFile{Suite: suite}, "", "  ")
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, encoded)
	return err
}
