package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/cutover/cutover/internal/cli/doctor"
	"github.com/cutover/cutover/internal/cli/term"
	"github.com/cutover/cutover/internal/lib/phrase"
)

const findingIndent = 15

// findingLabels are in the order that a service's findings are shown in.
var findingLabels = []findingLabel{
	{doctor.Failed, term.Bad.Of("  fault")},
	{doctor.Warning, term.Warn.Of("  warning")},
	{doctor.NotChecked, term.Busy.Of("  not checked")},
	{doctor.OK, term.Good.Of("  ok")},
}

type findingLabel struct {
	status doctor.Status
	text   term.Text
}

// finding is one thing to say, and every check and service that says it.
type finding struct {
	doctor.Result
	checks, services []string
}

func (f finding) rank() int {
	return slices.IndexFunc(findingLabels, func(l findingLabel) bool { return l.status == f.Status })
}

// findings merges the results that read the same, so that a fleet's shared mistake is told once.
func (d diagnosis) findings(verbose bool) (all []finding) {
	for _, r := range d.results {
		if r.Status == doctor.OK && !verbose {
			continue
		}
		i := slices.IndexFunc(all, func(f finding) bool { return r.Status != doctor.OK && f.Message == r.Message && f.Fix == r.Fix })
		if i < 0 {
			i, all = len(all), append(all, finding{Result: r})
		}
		f := &all[i]
		if !slices.Contains(f.checks, r.Check) {
			f.checks = append(f.checks, r.Check)
		}
		if r.Service != "" && !slices.Contains(f.services, r.Service) {
			f.services = append(f.services, r.Service)
		}
	}
	slices.SortStableFunc(all, func(a, b finding) int { return cmp.Or(slices.Compare(a.services, b.services), a.rank()-b.rank()) })
	return all
}

func (d diagnosis) print(out *term.Screen, verbose bool) {
	findings := d.findings(verbose)
	for i, f := range findings {
		if i == 0 || !slices.Equal(f.services, findings[i-1].services) {
			if i > 0 {
				out.Line()
			}
			out.Say(term.Bold.Of(d.heading(f.services)))
		}
		out.Hang(findingLabels[f.rank()].text, findingIndent, term.Plain.Of(fmt.Sprintf("%s [%s]", f.Message, strings.Join(f.checks, ", "))))
		if f.Fix != "" {
			out.Hang(term.Dim.Of("          fix:"), findingIndent, term.Plain.Of(f.Fix))
		}
	}
	if len(findings) > 0 {
		out.Line()
	}
	faults, warnings, unchecked := d.count(doctor.Failed), d.count(doctor.Warning), d.count(doctor.NotChecked)
	tone := term.Good
	if faults > 0 {
		tone = term.Bad
	} else if warnings+unchecked > 0 {
		tone = term.Warn
	}
	out.Say(tone.Of(fmt.Sprintf("%s: %s, %s, %d not checked, %d ok.",
		phrase.Count(d.services, "service"), phrase.Count(faults, "fault"), phrase.Count(warnings, "warning"), unchecked, d.count(doctor.OK))))
}

func (d diagnosis) heading(services []string) string {
	switch {
	case len(services) == 0:
		return fmt.Sprintf("Account %s in %s", d.account.ID, d.account.Region)
	case len(services) == d.services && d.services > 2:
		return fmt.Sprintf("All %d services", d.services)
	}
	return strings.Join(services, ", ")
}
