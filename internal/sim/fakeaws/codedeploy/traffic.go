package codedeploy

import (
	"slices"

	"github.com/cutover/cutover/internal/sim/fakeaws/elb"
)

func elbError(cause string) *errorInformation {
	return &errorInformation{"ELASTIC_LOAD_BALANCING_INVALID", "The ELB could not be updated due to the following error: " + cause}
}

func notBehindListenerError(listenerARN string) *errorInformation {
	return elbError("Primary taskset target group must be behind listener " + listenerARN + ".")
}

// findEnvironments takes the PRIMARY task set's target group as blue, and the other group as green. It then checks that
// each listener sends traffic to blue only, though the test listener may be on green instead.
func (d *deployment) findEnvironments() *errorInformation {
	var environments [2]environment
	for i, g := range d.pair().Groups {
		info, ok := d.codeDeploy.balancers.TargetGroupByName(g.Name)
		if !ok {
			return elbError("Target group " + g.Name + " was not found.")
		}
		environments[i] = environment{groupARN: info.ARN, groupName: info.Name}
	}
	live := d.service.Primary()
	i := slices.IndexFunc(environments[:], func(env environment) bool { return env.groupARN == live.Info().TargetGroupARN })
	if i < 0 {
		return elbError("The primary task set's target group is not one of the deployment group's pair.")
	}
	d.blue, d.green = environments[i], environments[1-i]
	d.blue.taskSet = live
	for _, listener := range d.pair().listeners() {
		routes, _ := d.codeDeploy.balancers.Routes(listener)
		onBlue, onGreen := slices.ContainsFunc(routes, d.blue.servedBy), slices.ContainsFunc(routes, d.green.servedBy)
		if onBlue == onGreen || onGreen && !d.mayBeOnGreen(listener) {
			return notBehindListenerError(listener)
		}
	}
	return nil
}

func (d *deployment) mayBeOnGreen(listenerARN string) bool {
	return listenerARN == d.pair().Test.listener() && !d.codeDeploy.cloud.Facts.StrictTestListener
}

func (env environment) servedBy(r elb.Route) bool { return r.Weights[env.groupARN] > 0 }

// route gives green its share on every rule of the listener that sends traffic to blue. If someone has pointed all
// those rules elsewhere, it fails the deployment and returns false.
func (d *deployment) route(listenerARN string, percent int) bool {
	weights := map[string]int{d.green.groupARN: percent}
	if d.weighted {
		weights[d.blue.groupARN] = 100 - percent
	}
	routes, _ := d.codeDeploy.balancers.Routes(listenerARN)
	found := false
	for _, r := range routes {
		if d.blue.servedBy(r) || d.green.servedBy(r) && d.mayBeOnGreen(listenerARN) {
			d.codeDeploy.balancers.SetForward(r.RuleARN, weights)
			found = true
		}
	}
	// A rollback finds no such rule if the traffic had not yet moved, and that is not a failure.
	if !found && d.rollbackOf == nil {
		d.fail(notBehindListenerError(listenerARN))
		return false
	}
	return true
}
