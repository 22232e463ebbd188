package reason

// These codes are about before_deploy tasks, followers and jobs.
const (
	RunningTask      Code = "running_task"
	AwaitingCapacity Code = "awaiting_capacity"
	NoTaskContainer  Code = "no_task_container"
	TaskFailed       Code = "task_failed"
	TaskUnknown      Code = "task_unknown"
	AwaitingLeader   Code = "awaiting_leader"
	CannotFollow     Code = "cannot_follow"
	BehindLeader     Code = "behind_leader"
	UpdatingJob      Code = "updating_job"
	JobBehind        Code = "job_behind"
)

var application = Group{"Migrations, followers and jobs", []Entry{
	{RunningTask, info, ECS, "A `before_deploy` task is running.",
		"Nothing to do. `cutover show` links to the task's log."},
	{AwaitingCapacity, warn, ECS, "ECS has no room for a `before_deploy` task.",
		"cutover tries again each minute until the task's timeout. If this lasts, make room for one more task."},
	{NoTaskContainer, warn, ECS, "The container that `before_deploy` names is missing from the task definition, or is not essential.",
		"Name an essential container of the task definition under `before_deploy`, and apply the config."},
	{TaskFailed, warn, ECS, "A `before_deploy` task exited with another code than 0, never started, was stopped or ran out of time, so nothing was deployed.",
		"Find the task's log with `cutover show`. If the fault is in the image, push a fix. If it is elsewhere, fix it and run `cutover deploy SERVICE IMAGE`."},
	{TaskUnknown, warn, ECS, "cutover can't tell whether a `before_deploy` task ran, so nothing was deployed.",
		"Find out from the task's log or its effects whether it ran. Then run `cutover deploy SERVICE IMAGE`, with `--skip-tasks` if it did."},
	{AwaitingLeader, info, ECS, "A follower waits until its leader, the service that `follows` names, has settled on an image.",
		"Nothing to do: this service takes the image once the service that it follows has put it live."},
	{CannotFollow, warn, ECS, "A follower can't take its leader's images, as when the leader is not installed.",
		"Correct `follows` or `images` and apply the config, or register the service that this one follows."},
	{BehindLeader, warn, ECS, "A follower runs another image than its leader, and no release is on its way.",
		"Run `cutover deploy SERVICE IMAGE` with the image of the service that this one follows, or wait for that service's next release."},
	{UpdatingJob, info, ECS, "cutover is about to register a revision with the live images for a scheduled job.", nothing},
	{JobBehind, warn, ECS, "A scheduled job's task definition family could not be brought to the live images.",
		"Fix what the reason names; for `iam:PassRole`, add the role to `roles` and apply the config. cutover tries again each minute."},
}}

// These codes are about promotion and the scan gate.
const (
	Soaking             Code = "soaking"
	SoakNeverEnds       Code = "soak_never_ends"
	AwaitingPromotion   Code = "awaiting_promotion"
	AwaitingReplication Code = "awaiting_replication"
	AwaitingUpstream    Code = "awaiting_upstream"
	UpstreamUnreadable  Code = "upstream_unreadable"
	CannotPromote       Code = "cannot_promote"
	ProofVoid           Code = "proof_void"
	AwaitingScan        Code = "awaiting_scan"
	ScanMissing         Code = "scan_missing"
	ScanBlocked         Code = "scan_blocked"
	ExistingFindings    Code = "existing_findings"
)

var promotion = Group{"Promotion and scans", []Entry{
	{Soaking, info, ECS, "An upstream release has passed its checks, and has not yet served for `soak`.",
		"Nothing to do. To take it before the soak ends, run `cutover promote --skip-soak --reason TEXT`."},
	{SoakNeverEnds, warn, ECS, "The upstream service releases too often for any release to serve for `soak`.",
		"Shorten `soak`, hold the upstream service for that long, or run `cutover promote --skip-soak --reason TEXT`."},
	{AwaitingPromotion, info, ECS, "An upstream release is proven, but does not deploy by itself, as when the rule has `manual`.",
		"Run `cutover promote` to deploy it."},
	{AwaitingReplication, info, ECS, "A proven image is not in this service's repository yet.",
		"Nothing to do if ECR replicates the repository. Otherwise copy the image, keeping its digest."},
	{AwaitingUpstream, info, ECS, "The upstream service has not proven the image, or its proof is in doubt or could not be read just now.",
		"Nothing to do: cutover reads the upstream service's proof again each minute."},
	{UpstreamUnreadable, warn, ECS, "The upstream service's proof can't be read, and a person must fix that.",
		"Check `from` in the service's config. Its `role` must have the ProofReader policy, and trust the role that deploys this service."},
	{CannotPromote, warn, ECS, "A proven release has no image that can go into this service's repository.",
		"Copy the image into this service's repository with the same digest, or correct the rule's `repository`."},
	{ProofVoid, info, ECS, "An upstream release does not count as proven: a rollback or an emergency voided it, or it did not serve for `soak`.",
		"Nothing to do: the next release that is proven upstream deploys instead."},
	{AwaitingScan, info, ECS, "A release waits for ECR to scan its new images.",
		"Nothing to do: it starts when the scan ends."},
	{ScanMissing, warn, ECS, "An image's scan is still absent, unfinished or unreadable after `scan.timeout`.",
		"Turn on scanning for the repository, and have ECR scan the image. To deploy with no scan, run `cutover deploy SERVICE IMAGE --emergency --reason TEXT`."},
	{ScanBlocked, warn, ECS, "An image's scan has findings at or above `scan.block`.",
		"Push an image with the fixes, or add the findings to `scan.exceptions` and apply the config. To deploy it anyway, run `cutover deploy SERVICE IMAGE --emergency --reason TEXT`."},
	{ExistingFindings, warn, ECS, "A release goes ahead with findings that the live image has too.",
		"Fix the findings in a later image. To make such findings block a release, set `scan.block_existing`."},
}}
