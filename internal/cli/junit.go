package cli

import (
	"encoding/xml"
	"fmt"
	"io"
)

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

func (v *checkView) writeJUnit(w io.Writer) error {
	seconds := func(millis int64) string { return fmt.Sprintf("%.3f", float64(millis)/1000) }
	suite := junitSuite{Name: v.Service, Tests: len(v.Results), Failures: v.failed, Skipped: v.skipped}
	var total int64
	seen := map[[2]string]int{}
	for _, result := range v.Results {
		c := junitCase{Name: result.Check, Class: v.Service + "." + string(result.When), Time: seconds(result.Millis)}
		// Number repeated names. CI systems merge test cases that have the same name, which could hide a failure behind
		// a pass.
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
