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

// initOutcome is what init found, and whether it wrote that to the config.
type initOutcome struct {
	*scaffold.Proposal
	location scaffold.Location
	// config is the whole file, with the proposal applied. It is nil if the file can't be added to.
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
	s.progress.Paragraph(term.Dim.Of(fmt.Sprintf("Reading account %s in %s", a.ID, a.Region)))
	o := initOutcome{location: scaffold.Location{Account: a.ID, Region: a.Region}, config: target.data}
	o.Proposal, err = c.propose(s, discover.New(a.Config), file, o.location)
	switch {
	case s.ctx.Err() != nil:
		return s.ctx.Err()
	case errors.Is(err, fault.ErrDenied) && !account.Expired(err):
		// The usual advice names the stack's policies, which don't exist yet when init runs.
		first, _, _ := strings.Cut(err.Error(), "\n")
		return exitError{exitNoAWS, fmt.Errorf("%s; use a profile that may read ECS, CodeDeploy and load balancers, as ReadOnlyAccess does", first)}
	case err != nil:
		return err
	}
	if len(o.Added) == 0 {
		return errors.Join(o.print(s, c.DryRun), c.checkComplete(o))
	}
	if o.config, err = o.Apply(); err == nil && !c.DryRun {
		err = target.replace(o.config)
		o.written = err == nil
	}
	if err != nil {
		o.config = nil
		return errors.Join(usagef("%s can't be added to: %v; add the printed lines by hand, or name a new file with --config", s.Config, err), o.print(s, c.DryRun))
	}
	return errors.Join(o.print(s, c.DryRun), c.checkComplete(o))
}

func (c initCommand) propose(s *session, finder *discover.Finder, file *scaffold.File, location scaffold.Location) (*scaffold.Proposal, error) {
	all, err := finder.List(s.ctx, c.Cluster)
	if errors.Is(err, fault.ErrNotFound) {
		return nil, usagef("account %s has no ECS cluster %q in %s; check the name, --profile and --region", location.Account, c.Cluster, location.Region)
	} else if err != nil {
		return nil, err
	}
	var (
		known     []scaffold.Service
		groups    []scaffold.Service
		groupsErr error
	)
	for _, name := range all {
		known = append(known, scaffold.Service{ECS: name})
	}
	// A caller who may not call DescribeAutoScalingGroups still gets the account's ECS services.
	if c.Cluster == "" {
		if groups, groupsErr = finder.ListGroups(s.ctx); groupsErr != nil && !errors.Is(groupsErr, fault.ErrDenied) {
			return nil, groupsErr
		}
	}
	chosen, present, err := file.Choose(append(known, groups...), c.Services)
	if err != nil && groupsErr != nil {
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
	proposal := scaffold.Propose(file, location, found)
	if groupsErr != nil && len(c.Services) == 0 {
		proposal.Review = append(proposal.Review, "no Auto Scaling group was looked for, as the caller lacks autoscaling:DescribeAutoScalingGroups")
	}
	proposal.Skipped = slices.Concat(present, skipped, others, proposal.Skipped)
	slices.SortFunc(proposal.Skipped, func(a, b scaffold.Skip) int { return strings.Compare(a.Label(), b.Label()) })
	return proposal, nil
}

// checkComplete returns an error if a service that the user named could not be added, or if none of the services found
// is in the config.
func (c initCommand) checkComplete(o initOutcome) error {
	configured := len(o.Added)
	var notAdded []string
	for _, skip := range o.Skipped {
		if skip.Code == scaffold.AlreadyConfigured {
			configured++
		} else {
			notAdded = append(notAdded, skip.Label())
		}
	}
	switch {
	case len(c.Services) > 0 && len(notAdded) > 0:
		return fmt.Errorf("%s can't be added", strings.Join(notAdded, ", "))
	case configured > 0:
		return nil
	case len(notAdded) > 0:
		return errors.New("none of the services can be added, so nothing was written")
	}
	return fmt.Errorf("no ECS service or Auto Scaling group was found in account %s in %s; check --profile, --region and --cluster", o.location.Account, o.location.Region)
}
