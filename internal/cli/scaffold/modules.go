package scaffold

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/cutover/cutover/internal/domain/routing"
)

// Destination says where the calls of terraform/service will go.
type Destination struct {
	Root *RootModule
	// Source is the path or URL of cutover's terraform folder.
	Source string
}

// source returns the source of one of the modules. A git URL's query has to stay at its end.
func (d Destination) source(module string) string {
	folder, query, hasQuery := strings.Cut(d.Source, "?")
	source := strings.TrimSuffix(folder, "/") + "/" + module
	if hasQuery {
		source += "?" + query
	}
	return hclString(source)
}

// ProposeModules writes a call of terraform/service for each service that was found. The file comes from Installed. A
// service that the installation has already is written with its installed config.
func ProposeModules(installed *File, location Location, found []Service, to Destination) (*Proposal, error) {
	p := &Proposal{file: installed, location: location}
	toAdd := p.sift(found)
	p.add(toAdd, "")
	networks, advice := p.chooseNetworks(toAdd, to)

	var calls []*call
	owners := map[string]*call{}
	for _, entries := range [][]Entry{p.Added, p.Present} {
		for i := range entries {
			c := &call{Entry: &entries[i], Destination: to, installation: installed.Config.Name, owners: owners}
			c.chooseRoutes()
			calls = append(calls, c)
		}
	}
	if len(calls) == 0 {
		return p, nil
	}
	parts := []string{renderHCL(comment(0, "Put this beside the services' own resources, and make the changes that the comment after each module lists. "+
		"Apply it once cutover is installed. In observe mode a service deploys nothing, so change that to deploy afterwards.")), advice}
	for _, c := range calls {
		keys, err := c.configKeys(p, networks[c.Placement.VPC])
		if err != nil {
			return nil, fmt.Errorf("write the config of %s: %w", c.Name, err)
		}
		parts = append(parts, renderHCL(c.blocks(keys)), c.edits())
	}
	parts = append(parts, p.guardedProvider(calls, to.Root))
	p.modules = strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "\n")
	return p, nil
}

// call writes one service's call of terraform/service.
type call struct {
	*Entry
	Destination
	installation string
	routes       []adoptedRoute
	// owners has the call that takes over each listener or rule, by ARN. All the calls share it.
	owners map[string]*call
	// workload and template are the addresses of the ECS service and its task definition, or of the group and its launch template.
	workload, template string
	// lookups holds the data sources that the call refers to.
	lookups []line
}

// configKeys returns the lines inside the config input.
func (c *call) configKeys(p *Proposal, network string) ([]line, error) {
	var (
		text []byte
		err  error
	)
	if installed, ok := p.file.Config.Services[c.Name]; ok {
		text, err = json.Marshal(installed)
	} else {
		if network != "" {
			c.write(1, "network: %s", scalar(network))
		}
		text = []byte(plainStyle.render(c.lines[1:]))
	}
	var document yaml.Node
	if err := cmp.Or(err, yaml.Unmarshal(text, &document)); err != nil {
		return nil, err
	}
	var comments []line
	for _, l := range c.lines {
		if strings.HasPrefix(l.text, "#") {
			comments = append(comments, line{0, l.text})
		}
	}
	ownRole := regexp.MustCompile(`^arn:[^:]+:iam::` + p.location.Account + `:role/[^*]+$`)
	return append(comments, hclPairs(document.Content[0], func(text string) string {
		if ownRole.MatchString(text) {
			return c.lookUp("aws_iam_role", path.Base(text), set("name", hclString(path.Base(text)))) + ".arn"
		}
		return hclString(text)
	})...), nil
}

// blocks returns the module block, and the other blocks that the service needs.
func (c *call) blocks(configKeys []line) []line {
	var inputs, others []line
	if c.installation != "cutover" {
		inputs = append(inputs, set("name", hclString(c.installation)))
	}
	inputs = append(inputs, set("service", hclString(c.Name)))
	if c.ASG != nil {
		inputs = append(inputs, c.asgInputs()...)
		others = c.asgBlocks()
	} else {
		inputs = append(inputs, c.ecsInputs()...)
		others = c.movedBlocks()
	}
	body := slices.Concat([]line{set("source", c.source("service")), {}}, inputs, []line{{}}, block("config =", configKeys...))
	return slices.Concat(block("module "+hclString(c.Module()), body...), others, c.lookups)
}

func (c *call) ecsInputs() (inputs []line) {
	if len(c.TargetGroups) > 0 {
		inputs = append(inputs, set("target_group_arns", hclList(c.TargetGroups, func(g TargetGroup) string {
			return c.arnOf("aws_lb_target_group", g.ARN, routing.GroupName(g.ARN))
		})))
	}
	c.template = c.address(&inputs, resourceKey{"aws_ecs_task_definition", c.ECS.Family}, "family", c.ECS.Family)
	inputs = append(inputs, set("task_definition_arn", c.template+".arn"))
	c.workload = c.address(&inputs, c.resourceKey(), "name", c.ECS.Service)
	inputs = append(inputs, set("service_arn", c.workload+".arn"))
	return append(inputs, c.routeInputs()...)
}

func (c *call) asgInputs() []line {
	inputs := []line{set("initial_image_id", hclString(c.ASG.AMI.ID))}
	c.template = c.address(&inputs, resourceKey{"aws_launch_template", c.ASG.Template}, "name", c.ASG.Template)
	c.workload = c.address(&inputs, c.resourceKey(), "name", c.ASG.Name)
	return append(inputs, set("initial_version", c.template+".latest_version"))
}

func (c *call) asgBlocks() []line {
	hook := []line{set("autoscaling_group_name", c.workload+".name")}
	for _, key := range []string{"name", "lifecycle_transition", "default_result", "heartbeat_timeout"} {
		hook = append(hook, set(key, c.output("lifecycle_hook."+key)))
	}
	// Two resources would share the one hook, and destroying the older resource would delete it.
	var moved []line
	address := launchHookType + "." + c.Module()
	if old := c.Root.addresses[resourceKey{launchHookType, c.ASG.Name + "/" + c.installation + "-checks"}]; old != "" && old != address {
		moved = slices.Concat([]line{{}}, c.review("delete %s, which is the same hook", old), block("moved", set("from", old), set("to", address)))
	}
	return slices.Concat(
		[]line{{}}, comment(0, "This holds each new instance back until cutover has checked it."),
		block(`resource "aws_autoscaling_lifecycle_hook" `+hclString(c.Module()), hook...), moved,
		[]line{{}}, comment(0, "This tells the guard whether a plan changes the group."),
		block(`data "aws_lambda_invocation" `+hclString(c.Module()),
			set("function_name", c.output("settled.function_name")), set("input", c.output("settled.input")), set("depends_on", "["+c.workload+"]")),
	)
}

func (c *call) output(name string) string { return "module." + c.Module() + "." + name }

// review adds a note to the entry's Review, and returns it as a comment.
func (c *call) review(format string, args ...any) []line {
	text := fmt.Sprintf(format, args...)
	c.Review = append(c.Review, text)
	return reviewComment(0, text)
}

// address returns the address of one of the user's resources, which has this name in this argument. If that is a guess,
// it adds a comment to lines. A data source would not do, because the guard watches these resources for changes.
func (c *call) address(lines *[]line, key resourceKey, argument, name string) string {
	address := c.Root.addresses[key]
	if address != "" {
		return address
	}
	address = cmp.Or(c.Root.guess(key.resourceType, argument, hclString(name)), key.resourceType+"."+c.resourceLabel())
	if c.Root.addresses != nil || c.Root.arguments(address)[argument] != hclString(name) {
		*lines = append(*lines, c.review("%s is a guess at the resource whose %s is %s", address, argument, name)...)
	}
	return address
}

// arnOf refers to the ARN of a resource in the state, or else looks the resource up by its name.
func (c *call) arnOf(resourceType, arn, name string) string {
	if address := c.Root.addresses[resourceKey{resourceType, arn}]; address != "" {
		return address + ".arn"
	}
	return c.lookUp(resourceType, name, set("name", hclString(name))) + ".arn"
}

// lookUp adds a data source unless the call has it already, and returns its address.
func (c *call) lookUp(resourceType, name string, arguments ...line) string {
	label := c.Module() + "_" + invalidNameCharacters.ReplaceAllString(name, "_")
	source := block(fmt.Sprintf("data %q %q", resourceType, label), arguments...)
	if !slices.Contains(c.lookups, source[0]) {
		c.lookups = slices.Concat(c.lookups, []line{{}}, source)
	}
	return "data." + resourceType + "." + label
}

// guardedProvider returns the provider that waits for the guard of every call. If the root module has that provider
// already, it returns a comment that says what to add to it.
func (p *Proposal) guardedProvider(calls []*call, root *RootModule) string {
	var accounts []string
	for _, c := range calls {
		accounts = append(accounts, c.output("guarded_provider.allowed_account_ids"))
	}
	joined := strings.Join(accounts, ", ")
	if root.hasGuardedProvider {
		text := "the provider aws.guarded is in your code already; unless its allowed_account_ids has them, add these with concat, or a stale plan could delete a service: " + joined
		p.Review = append(p.Review, text)
		return renderHCL(reviewComment(0, text))
	}
	if len(calls) > 1 {
		joined = "concat(" + joined + ")"
	}
	return renderHCL(slices.Concat(
		comment(0, "This provider waits for the guard, so that a stale plan can't delete a service. Give it the credentials and default_tags of your own."),
		block(`provider "aws"`, set("alias", `"guarded"`), set("region", calls[0].output("guarded_provider.region")), set("allowed_account_ids", joined)),
	))
}
