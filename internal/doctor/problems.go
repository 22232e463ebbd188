package doctor

import (
	"strings"

	"github.com/cutover/cutover/internal/reason"
)

// standingProblem reports what the deploy function has found, since only it knows what is on its way.
func standingProblem(code reason.Code, status Status, none string) func(*exam) {
	return func(e *exam) {
		if installed, _ := e.installed(); !installed {
			return
		}
		problems, _ := need(e, e.Problems)
		for _, problem := range problems {
			if problem.Code == code {
				e.report(status, strings.ToUpper(problem.Text[:1])+problem.Text[1:]+".", problem.Next())
			}
		}
		e.pass("%s", none)
	}
}
