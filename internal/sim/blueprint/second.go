package blueprint

import "context"

const (
	secondListenerPort = 8000
	secondTestPort     = 9001
)

// createSecond gives SecondPort its own target groups and listeners, shaped like the first port's.
func (b *Built) createSecond(ctx context.Context) (err error) {
	if b.SecondPort == 0 {
		return nil
	}
	second := &Built{Spec: b.Spec, LoadBalancerARN: b.LoadBalancerARN, cfg: b.cfg, caller: b.caller}
	second.Port, second.SecondPort = b.SecondPort, 0
	if err := second.createPair(ctx, "-c", "-d"); err != nil {
		return err
	}
	if err := second.quickenTargetGroups(ctx); err != nil {
		return err
	}
	second.ListenerARN, second.RuleARN, err = second.createRoute(ctx, secondListenerPort)
	if err == nil && b.TestListener {
		second.TestListenerARN, second.TestRuleARN, err = second.createRoute(ctx, secondTestPort)
	}
	b.Second = second
	return err
}
