package release

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

const orderedMark, uncheckedMark = " ordered", " unchecked"

// mark starts the description of a release's deployment.
func (s Service) mark(r Release) string {
	mark := fmt.Sprintf("%s%d.%d", s.markPrefix(), r.Number, r.ClaimedAt.Unix())
	switch {
	case r.Unchecked():
		mark += orderedMark + uncheckedMark
	case r.ordered():
		mark += orderedMark
	}
	return mark + "]"
}

func (s Service) markPrefix() string { return "[cutover " + s.Installation + "/" + s.Name + " " }

func markOf(description string) string {
	mark, _, _ := strings.Cut(description, "]")
	return mark
}

// Inherited is the description of a deployment that has none of its own, and bears the mark of its
// revision. Anyone may deploy that revision again, or copy it, so only one that began under the claim does.
func Inherited(mark string, created time.Time) string {
	words := strings.Fields(markOf(mark))
	if len(words) < 3 {
		return ""
	}
	_, digits, _ := strings.Cut(words[2], ".")
	seconds, err := strconv.ParseInt(digits, 10, 64)
	if age := created.Sub(time.Unix(seconds, 0)); err != nil || age < -clockMargin || age > ClaimLife+clockMargin {
		return ""
	}
	return mark
}

// Unchecked reports whether it is a rollback or an emergency that a person ordered.
func (d Deployment) Unchecked() bool { return strings.HasSuffix(markOf(d.Description), uncheckedMark) }

// isForeign reports whether someone had the service run something else, without cutover.
func (s Service) isForeign(d Deployment) bool {
	return !d.Rollback && !d.Restart && !strings.HasPrefix(d.Description, s.markPrefix())
}

// overrules reports whether a person or another tool asked for the deployment. A rollback or an
// emergency has had its word when it was ordered, so a fix pushed while it waited still deploys.
func (s Service) overrules(d Deployment) bool {
	return s.isForeign(d) || !d.Rollback && !d.Restart && strings.HasSuffix(markOf(d.Description), orderedMark)
}
