package doctor

import (
	"slices"

	"github.com/cutover/cutover/internal/domain/reason"
)

// problemFromSweep reports what the deploy function has found, since only it knows what is on its way.
func problemFromSweep(status Status, none string, codes ...reason.Code) func(*evaluation) {
	return func(e *evaluation) {
		if installed, _ := e.installed(); !installed {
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
