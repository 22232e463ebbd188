package schema

import "github.com/cutover/cutover/internal/config"

// key describes what the schema needs to know about a config key beyond its Go type.
type key struct {
	about string
	need  need
	// words lists the only valid values. They are case-sensitive unless anyCase is set.
	words   []string
	anyCase bool
	// pattern is a regular expression for a string, for each string of a list, or for each key of a mapping.
	pattern string
	// most is the upper limit of a number. The lower limit is then 1.
	most int
	// orNone also allows the word none as the value.
	orNone bool
}

// need says whether a key must be present. It is zero for an optional key, which includes every key that defaults could
// supply.
type need int

const (
	always need = iota + 1
	oneOfSeveral
)

func words[T ~string](values ...T) []string {
	all := make([]string, len(values))
	for i, value := range values {
		all[i] = string(value)
	}
	return all
}

const (
	namePattern   = `[A-Za-z0-9_-]{1,64}`
	prefixPattern = `[^*]+\*`
	idPattern     = `-([0-9a-f]{8}|[0-9a-f]{17})`
)

// keys describes every config key. It is indexed by the Go type's name and the key, as in "ECS.cluster".
var keys = map[string]key{
	"file.format":       {about: "The file's format. A higher one needs a newer cutover. Default: 1.", most: 1},
	"file.name":         {about: "Names the stack and the table, and prefixes the functions. Default: cutover.", pattern: `[A-Za-z][A-Za-z0-9-]{2,23}`},
	"file.account":      {about: "The only AWS account that this config may be used in.", pattern: `-*([0-9]-*){12}`},
	"file.region":       {about: "The only AWS region that this config may be used in, such as eu-west-1.", pattern: `([a-z]+-){2,}[0-9]+`},
	"file.network":      {about: "Where the probe runs, to reach tasks directly. Without it, checks go through a test listener."},
	"file.networks":     {about: "More VPCs, by name. Each gets a probe of its own, for the services that name it.", pattern: namePattern},
	"file.notify":       {about: "Where people are told of releases and alarms."},
	"file.iam_prefixes": {about: "Prefixes that take the place of exact names in the stack's policies. Needed past about 100 services."},
	"file.history_days": {about: "How many days an ended release is kept. Default: 90.", most: 3650},
	"file.defaults":     {about: "Any service key, for every service. Mappings merge key by key; a service's list or single value replaces the default."},
	"file.services":     {about: "The services, by name. Write {} for none.", need: always, pattern: namePattern},

	"Network.subnets":         {about: "Ids of subnets that reach the tasks. They need no way to AWS or the internet.", need: always, pattern: "subnet" + idPattern},
	"Network.security_groups": {about: "Ids of the probe's security groups, which the tasks must admit.", need: always, pattern: "sg" + idPattern},

	"Notify.sns_topic": {about: "The ARN of a standard SNS topic.", need: always, pattern: `arn:[a-z-]+:sns:[a-z0-9-]+:[0-9]{12}:[A-Za-z0-9_-]+`},

	"IAMPrefixes.ecs_services":      {about: "Prefixes of CLUSTER/SERVICE, each ending in *.", pattern: prefixPattern},
	"IAMPrefixes.families":          {about: "Prefixes of task definition families, each ending in *.", pattern: prefixPattern},
	"IAMPrefixes.repositories":      {about: "Prefixes of repository names, each ending in *.", pattern: prefixPattern},
	"IAMPrefixes.deployment_groups": {about: "Prefixes of APPLICATION/GROUP, each ending in *.", pattern: prefixPattern},
	"IAMPrefixes.asgs":              {about: "Prefixes of Auto Scaling groups' names, each ending in *.", pattern: prefixPattern},
	"IAMPrefixes.secrets":           {about: "Prefixes of the Secrets Manager names that checks use, each ending in *.", pattern: prefixPattern},
	"IAMPrefixes.parameters":        {about: "Prefixes of the SSM parameters that checks use, each ending in *.", pattern: prefixPattern},
	"IAMPrefixes.functions":         {about: "Prefixes of the Lambda functions that checks call, each ending in *.", pattern: prefixPattern},

	"Service.mode":           {about: "observe keeps the record, and only says what would deploy. Default: deploy.", words: words(config.ModeDeploy, config.ModeObserve)},
	"Service.renamed_from":   {about: "The name that the service had before. Its history, holds and whatever waits carry over."},
	"Service.ecs":            {about: "The ECS service."},
	"Service.asg":            {about: "The Auto Scaling group, in place of ecs."},
	"Service.ami":            {about: "With asg: the AMIs that deploy. Without it, the group keeps its AMI."},
	"Service.codedeploy":     {about: "The CodeDeploy deployment group that deploys the service. Left out, ECS's own controller does; write none to leave out one that defaults has.", orNone: true},
	"Service.roles":          {about: "The task and execution roles, or the instance profile's, which cutover may pass: names, ARNs, or prefixes ending in *.", pattern: `[^*]+\*?`},
	"Service.images":         {about: "The pushes that deploy. Without any, the service is only recorded and checked."},
	"Service.approval":       {about: "required makes each release wait for a person. Default: none.", words: words(config.ApprovalNone, config.ApprovalRequired)},
	"Service.freeze":         {about: "Windows in which no release starts."},
	"Service.end_bake_early": {about: "Stops keeping a release's old tasks once a newer release could start. Default: false."},
	"Service.checks":         {about: "Requests to every new task, and calls of your functions. Default: the target group's health check."},
	"Service.check_timeout":  {about: "How long a new task may take to start passing, from 1s to 13m. Default: the health check grace period, and at least 2m, or 5m with asg."},
	"Service.check_passes":   {about: "Rounds in a row, a second apart, that must pass on each task. Default: quick rounds for 2 seconds, and at least 5.", most: 100},
	"Service.network":        {about: "The one of networks that its checks are sent from. Default: the top-level network.", pattern: namePattern},
	"Service.check_via":      {about: "How checks reach new tasks. Default: tasks with a network, else test_listener.", words: words(config.ViaTasks, config.ViaTestListener)},
	"Service.check_tls":      {about: "Makes checks verify certificates. {} trusts the system's authorities."},
	"Service.secrets":        {about: "Secrets by name, which checks use as ${secret.NAME}.", pattern: namePattern},
	"Service.capacity_wait":  {about: "How long new tasks may find no room, from 1m to 55m. Default: 1m, or 10m on Fargate or a capacity provider."},

	"ECS.cluster": {about: "The cluster's name or ARN."},
	"ECS.service": {about: "The ECS service's name or ARN. Default: the service's name in this file."},
	"ECS.family":  {about: "The task definition family. Default: the ECS service's name."},

	"ASG.name":      {about: "The group's name or ARN. Default: the service's name in this file."},
	"ASG.port":      {about: "Where checks reach an instance. Default: the target group's port.", most: 65535},
	"ASG.protected": {about: "What a release does about instances that are protected from scale-in. Default: hold.", words: words(config.HoldForProtected, config.WaitForProtected, config.ReplaceProtected)},

	"AMI.name":   {about: "A pattern for the AMIs' names, in which * stands for any text and ? for one character. The newest deploys."},
	"AMI.owners": {about: "Whose AMIs may deploy: self, amazon or an account's 12 digits. Default: self.", pattern: `self|amazon|[0-9]{12}`},
	"AMI.tags":   {about: "Tags that an AMI must have, each with exactly that value."},

	"CodeDeploy.application":      {about: "The application's name or ARN."},
	"CodeDeploy.deployment_group": {about: "The deployment group's name or ARN."},

	"Image.repository":  {about: "An ECR repository: a name, an ARN, or a URI with no tag or digest.", need: always},
	"Image.tag":         {about: "A tag that deploys each time that it moves.", need: oneOfSeveral, pattern: `[A-Za-z0-9_][A-Za-z0-9_.-]*`},
	"Image.semver":      {about: `A range of versions in quotes, such as "^1.4", of which the highest deploys.`, need: oneOfSeveral},
	"Image.prereleases": {about: "With semver, lets in versions such as 1.5.0-rc.1. Default: false."},
	"Image.pattern":     {about: "A regular expression for tags, in Go's syntax, of which the last by order deploys.", need: oneOfSeveral},
	"Image.order":       {about: "With pattern: push ranks by first push, and number by the numbers that the groups capture, from left to right. Default: push.", words: words(config.OrderPush, config.OrderNumber)},
	"Image.ignore":      {about: "With semver or pattern: tags that never deploy, in which * stands for any text."},
	"Image.containers":  {about: "The containers that get the image. Default: all that use the repository."},

	"Freeze.name":      {about: "A label for the window."},
	"Freeze.from":      {about: "The start: daily (22:00), weekly (fri 17:00) or dated (2026-12-24 18:00).", need: always},
	"Freeze.to":        {about: "The end, in the same form as from. A day without a time counts whole.", need: always},
	"Freeze.time_zone": {about: "An IANA name such as America/New_York, or UTC.", need: always},

	"Check.name":             {about: "Stands for the check in reports. Default: the method and path."},
	"Check.when":             {about: "On which side of the traffic shift the check runs. Default: before.", words: words(config.BeforeShift, config.AfterShift, config.BeforeAndAfter)},
	"Check.lambda":           {about: "A function to call in place of a request: a name or ARN, with or without an alias.", need: oneOfSeveral},
	"Check.grpc":             {about: `A service that the standard gRPC health service must report as serving. "" is the whole server.`, need: oneOfSeveral},
	"Check.tcp":              {about: "A port that must accept a connection.", need: oneOfSeveral, most: 65535},
	"Check.port":             {about: "The container's or instance's port that the request goes to. Default: the one that gets the traffic.", most: 65535},
	"Check.method":           {about: "The request's method. Default: GET.", words: words("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"), anyCase: true},
	"Check.path":             {about: "The request's path. It starts with /, and may have a query.", need: oneOfSeveral, pattern: `/[\s\S]*`},
	"Check.host":             {about: "The Host header. It never changes where the request goes."},
	"Check.headers":          {about: "Request headers, by name."},
	"Check.body":             {about: "The request's body, as text. It needs a method."},
	"Check.follow_redirects": {about: "Follows redirects that stay on the task. Default: false."},
	"Check.status":           {about: "The statuses that pass: 200, [200, 204], 200-308 or 2xx. Default: any 2xx."},
	"Check.headers_contain":  {about: `Text that each named response header must hold. "" asks only that it is there.`},
	"Check.body_contains":    {about: "Text that the response must hold, exactly as written."},
	"Check.body_matches":     {about: "A regular expression, in Go's syntax, that the response must match."},
	"Check.json":             {about: "Comparisons with values of a JSON response."},
	"Check.max_latency":      {about: "The most time until the body's end, such as 500ms."},
	"Check.capture":          {about: "Values of the response by name, which later checks use as ${capture.NAME}.", pattern: namePattern},

	"JSONCheck.path":       {about: "A JSONPath, such as $.status. With no comparison, it must only select something.", need: always, pattern: `\$[\s\S]*`},
	"JSONCheck.equals":     {about: "What the value must be."},
	"JSONCheck.not_equals": {about: "What the value must not be."},
	"JSONCheck.contains":   {about: "What the value must hold."},
	"JSONCheck.matches":    {about: "A regular expression, in Go's syntax, that the value must match."},
	"JSONCheck.at_least":   {about: "The lowest number that passes."},
	"JSONCheck.at_most":    {about: "The highest number that passes."},
	"JSONCheck.exists":     {about: "false asks that the path select nothing."},

	"Capture.json":   {about: "A JSONPath to one value.", need: oneOfSeveral},
	"Capture.header": {about: "A response header's name.", need: oneOfSeveral},
	"Capture.regex":  {about: "A regular expression, whose first group is the value. With no group, its match is.", need: oneOfSeveral},

	"CheckTLS.server_name": {about: "Sent as SNI, and must be in the certificate. Default: the check's host."},
	"CheckTLS.ca":          {about: "The certificates to trust, as PEM text. Default: the system's."},

	"Secret.secrets_manager": {about: "A Secrets Manager secret's name or ARN."},
	"Secret.ssm":             {about: "An SSM parameter's name or ARN."},
	"Secret.key":             {about: "One member of a secret that is a JSON object. Default: the whole value."},
}
