package cloud

// Facts settles what AWS's documentation leaves open. The zero value is the likelier reading of
// each; the product must work under both.
type Facts struct {
	// WeightedAllAtOnce: an all-at-once shift leaves both groups on the route, weighted 100 and 0,
	// where it would otherwise leave a plain forward.
	WeightedAllAtOnce bool
	// LatePrimary: the new task set becomes PRIMARY after AfterAllowTraffic, not with the shift.
	LatePrimary bool
	// ServiceTrails: the service's own task definition and target group change only when the
	// deployment ends, not when its task set becomes PRIMARY.
	ServiceTrails bool
	// HooksOnRollback: a rollback deployment calls the lifecycle hooks too.
	HooksOnRollback bool
	// LateRollback: a failed deployment's rollback is created some seconds later, and not with the failure.
	LateRollback bool
	// StrictTestListener: a deployment fails at its start if the test listener is on the idle target group.
	StrictTestListener bool
	// NoRulesOnIPv4NLB: DescribeRules refuses the listener of a Network Load Balancer that is not dual-stack.
	NoRulesOnIPv4NLB bool
	// UntypedImages: ECR gives a Docker image no artifact type in DescribeImages, and no media types in its events.
	UntypedImages bool
	// OpaqueStartedBy: a task's startedBy is not the id of its task set or ECS deployment.
	OpaqueStartedBy bool
	// OldestFirst: ListDeployments and ListServiceDeployments give the oldest deployment first.
	OldestFirst bool
	// ChildDigest: a task started from an index reports the digest of the child that it runs.
	ChildDigest bool

	// DeploymentActionsOnGroup: IAM judges CodeDeploy's calls on one deployment by its group, not as having no resource.
	DeploymentActionsOnGroup bool
	// PooledLeadingKeys: IAM judges each item of a transaction by the partition keys of them all.
	PooledLeadingKeys bool
	// JudgesShortARNs: IAM is asked about a service as service/NAME, as it may be for one from before 2021.
	JudgesShortARNs bool
	// LiteralResourceTypes: an ARN of a policy with a wildcard in its resource type matches nothing.
	LiteralResourceTypes bool
	// ExtrasLackTemplateKey: a launch's Spot request, licences and host group have no ec2:LaunchTemplate.
	ExtrasLackTemplateKey bool

	// RollbackUpdatesReplaced: a stack's rollback sends an Update to a custom resource that had been replaced, before it
	// deletes the replacement. Otherwise it sends only that Delete.
	RollbackUpdatesReplaced bool

	// SwapsTargetGroups: once a native deployment succeeds, the service reports the group that its tasks
	// are in as its own, and the other as the alternate.
	SwapsTargetGroups bool
	// CreatesInOwnGroup: a native service's first tasks go in its own target group, not in the one that
	// has no weight.
	CreatesInOwnGroup bool
	// SkipsTestStages: with no test rule, a native deployment has no test traffic stages, so their hooks never run.
	SkipsTestStages bool
	// HooksBeforeShift: the hooks of a native stage that shifts traffic run before the weights change, not after.
	HooksBeforeShift bool
	// BreakerCountsExits: the circuit breaker counts a task that reached RUNNING and then exited.
	BreakerCountsExits bool

	// StartTimeWhilePending: an instance refresh has a StartTime at once, not only when it leaves Pending.
	StartTimeWhilePending bool
	// RollbackSkipsLaunchHooks: the instances that a refresh's rollback launches wait for no lifecycle hook.
	RollbackSkipsLaunchHooks bool
	// RollbackEndsWaiting: a rollback terminates the refresh's pending instances at once. Otherwise they
	// stay until their hook lets them into service, and are replaced then.
	RollbackEndsWaiting bool
	// RefreshEndsWhileDraining: a refresh or its rollback succeeds while the last replaced instance still drains.
	RefreshEndsWhileDraining bool
}

// UnlikelyFacts takes the less likely reading of every fact.
var UnlikelyFacts = Facts{
	WeightedAllAtOnce: true, LatePrimary: true, ServiceTrails: true, HooksOnRollback: true,
	LateRollback: true, StrictTestListener: true, NoRulesOnIPv4NLB: true, UntypedImages: true, OpaqueStartedBy: true, OldestFirst: true, ChildDigest: true,
	DeploymentActionsOnGroup: true, PooledLeadingKeys: true, JudgesShortARNs: true, LiteralResourceTypes: true, ExtrasLackTemplateKey: true,
	SwapsTargetGroups: true, CreatesInOwnGroup: true, SkipsTestStages: true, HooksBeforeShift: true,
	BreakerCountsExits: true, RollbackUpdatesReplaced: true,
	StartTimeWhilePending: true, RollbackSkipsLaunchHooks: true, RollbackEndsWaiting: true, RefreshEndsWhileDraining: true,
}
