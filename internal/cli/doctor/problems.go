package doctor

import (
	"slices"

	"github.com/cutover/cutover/internal/domain/reason"
)

// problemFromSweep returns a check that reports the deploy function's stored problems with these codes. Doctor doesn't find
// them itself, because only that function knows which releases are under way.
func problemFromSweep(status Status, none string, codes ...reason.Code) func(*evaluation) {
	return func(e *evaluation) {
		if installed, _ := e.serviceInstalled(); !installed {
			return
		}
		problems, _ := need(e, e.Problems)
		for _, problem := range problems {
			if slices.Contains(codes, problem.Code) {
				e.report(status, "At the last sweep, "+problem.Text+".", problem.NextStep())
			}
		}
		e.pass("%s", none)
	}
}
