package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/cutover/cutover/internal/cli/aws/account"
	"github.com/cutover/cutover/internal/cli/aws/discover"
	"github.com/cutover/cutover/internal/cli/scaffold"
	"github.com/cutover/cutover/internal/cli/term"
	"github.com/cutover/cutover/internal/lib/fault"
)

type initCommand struct {
	Services []string `arg:"" name:"service" optional:"" help:"Only these, each as SERVICE, CLUSTER/SERVICE, GROUP or asg:GROUP."`

	Cluster string `placeholder:"NAME" help:"Look only in this ECS cluster, and for no Auto Scaling group."`
	DryRun  bool   `help:"Write nothing, and print the config in place of the Terraform."`
}

// Help is the long part of --help.
func (initCommand) Help() string {
	return `Only reads the account. Each ECS service that CodeDeploy or ECS itself deploys, and each Auto Scaling group that hosts no cluster, is written to the config in mode: observe, which deploys nothing, and the Terraform to paste is printed. A comment that starts with REVIEW marks each guess. An existing config is added to, and keeps all that it has. Name a service that is in it already to see its Terraform again.

Exits 1 if there is no service to write, or one that you named can't be added. Exits 2 if a name matches nothing in the account, or if the config can't be added to; the lines to add are then printed.

Examples:

    cutover init --profile prod --region eu-west-1
    cutover init --cluster shop --dry-run
    cutover init api blog/web > cutover.tf`
}

// initOutcome is what init found, and did with it.
type initOutcome struct {
	*scaffold.Proposal
	home scaffold.Location
	// config is the whole file, with the plan in it. It is nil where the file can't be added to.
	config  []byte
	written bool
}

func (c initCommand) Run(s *session) error {
	target, err := openConfigFile(s.Config)
	if err != nil {
		return usageError(err)
	}
	file, err := scaffold.Open(s.Config, target.data)
	if err != nil {
		return usageError(err)
	}
	a, err := s.connect(file.Config)
	if err != nil {
		return err
	}
	s.progress.Say(term.Dim.Of(fmt.Sprintf("Reading account %s in %s", a.ID, a.Region)))
	o := initOutcome{home: scaffold.Location{Account: a.ID, Region: a.Region}, config: target.data}
	o.Proposal, err = c.plan(s, discover.New(a.Config), file, o.home)
	switch {
	case s.ctx.Err() != nil:
		return s.ctx.Err()
	case errors.Is(err, fault.ErrDenied) && !account.Expired(err):
		// The stack's policies, which other commands point to, don't exist yet.
		first, _, _ := strings.Cut(err.Error(), "\n")
		return exitError{exitNoAWS, fmt.Errorf("%s; use a profile that may read ECS, CodeDeploy and load balancers, as ReadOnlyAccess does", first)}
	case err != nil:
		return err
	}
	if len(o.Added) == 0 {
		return errors.Join(o.print(s, c.DryRun), c.shortfall(o))
	}
	if o.config, err = o.Apply(); err == nil && !c.DryRun {
		err = target.replace(o.config)
		o.written = err == nil
	}
	if err != nil {
		o.config = nil
		return errors.Join(usagef("%s can't be added to: %v; add the printed lines by hand, or name a new file with --config", s.Config, err), o.print(s, c.DryRun))
	}
	return errors.Join(o.print(s, c.DryRun), c.shortfall(o))
}

func (c initCommand) plan(s *session, finder *discover.Finder, file *scaffold.File, home scaffold.Location) (*scaffold.Proposal, error) {
	all, err := finder.List(s.ctx, c.Cluster)
	if errors.Is(err, fault.ErrNotFound) {
		return nil, usagef("account %s has no ECS cluster %q in %s; check the name, --profile and --region", home.Account, c.Cluster, home.Region)
	} else if err != nil {
		return nil, err
	}
	var (
		known  []scaffold.Service
		groups []scaffold.Service
		unread error
	)
	for _, name := range all {
		known = append(known, scaffold.Service{ECS: name})
	}
	// An account's ECS services need no leave to read Auto Scaling.
	if c.Cluster == "" {
		if groups, unread = finder.ListGroups(s.ctx); unread != nil && !errors.Is(unread, fault.ErrDenied) {
			return nil, unread
		}
	}
	chosen, present, err := file.Choose(append(known, groups...), c.Services)
	if err != nil && unread != nil {
		return nil, usagef("%w (the caller lacks autoscaling:DescribeAutoScalingGroups, so no group was looked at)", err)
	} else if err != nil {
		return nil, usageError(err)
	}
	found, skipped, err := finder.ReadAll(s.ctx, chosen)
	if err != nil {
		return nil, err
	}
	var others []scaffold.Skip
	if c.Cluster == "" && len(c.Services) == 0 {
		if others, err = finder.OtherDeploymentGroups(s.ctx); err != nil {
			return nil, err
		}
	}
	plan := scaffold.Propose(file, home, found)
	if unread != nil && len(c.Services) == 0 {
		plan.Review = append(plan.Review, "no Auto Scaling group was looked for, as the caller lacks autoscaling:DescribeAutoScalingGroups")
	}
	plan.Skipped = slices.Concat(present, skipped, others, plan.Skipped)
	slices.SortFunc(plan.Skipped, func(a, b scaffold.Skip) int { return strings.Compare(a.Label(), b.Label()) })
	return plan, nil
}

// shortfall fails a run that leaves the config without a service that was named, or without any that was found.
func (c initCommand) shortfall(o initOutcome) error {
	configured := len(o.Added)
	var unfit []string
	for _, skip := range o.Skipped {
		if skip.Code == scaffold.AlreadyConfigured {
			configured++
		} else {
			unfit = append(unfit, skip.Label())
		}
	}
	switch {
	case len(c.Services) > 0 && len(unfit) > 0:
		return fmt.Errorf("%s can't be added", strings.Join(unfit, ", "))
	case configured > 0:
		return nil
	case len(unfit) > 0:
		return errors.New("none of the services can be added, so nothing was written")
	}
	return fmt.Errorf("no ECS service or Auto Scaling group was found in account %s in %s; check --profile, --region and --cluster", o.home.Account, o.home.Region)
}
