package autoscaling

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/internal/domain/release"
	"github.com/cutover/cutover/internal/lib/phrase"
)

// maxNamed keeps a large group's reason short.
const maxNamed = 3

// ProtectedInstances describes the instances that keep a release from starting. A refresh would wait an hour for them, and
// fail.
func ProtectedInstances(g types.AutoScalingGroup, c config.ASG) []string {
	var all []string
	for _, instance := range g.Instances {
		switch id, state := aws.ToString(instance.InstanceId), string(instance.LifecycleState); {
		case strings.HasSuffix(state, "Standby"):
			all = append(all, id+" is in standby")
		case strings.HasPrefix(state, "Terminat"), strings.HasPrefix(state, "Detach"):
		case aws.ToBool(instance.ProtectedFromScaleIn) && cmp.Or(c.Protected, config.HoldForProtected) == config.HoldForProtected:
			all = append(all, id+" is protected from scale-in")
		}
	}
	if slices.Sort(all); len(all) > maxNamed {
		return append(all[:maxNamed], fmt.Sprintf("there are %d more", len(all)-maxNamed))
	}
	return all
}

// protectedProblem says why a refresh could not replace every instance.
func (w *workload) protectedProblem() *reason.Reason {
	holding := ProtectedInstances(w.group.AutoScalingGroup, *w.config.ASG)
	if len(holding) == 0 {
		return nil
	}
	return new(reason.New(reason.InstancesProtected, "a refresh can't replace every instance of group %s: %s", w.config.ASG.Name, phrase.List(holding)))
}

// gaveUpWaiting reports whether a refresh failed because of a protected or standby instance. Only its message distinguishes
// that from a person's rollback, after which the release must not be retried.
func gaveUpWaiting(d release.Deployment) bool {
	why := strings.ToLower(d.Error)
	return strings.Contains(why, "protect") || strings.Contains(why, "standby")
}
