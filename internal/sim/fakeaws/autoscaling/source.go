package autoscaling

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cutover/cutover/internal/sim/fakeaws/ec2"
	"github.com/cutover/cutover/internal/sim/fakeaws/wire"
)

// launchSource is what a group launches instances from. Exactly one of its fields is set.
type launchSource struct {
	LaunchTemplate          *templateRef
	MixedInstancesPolicy    *wire.Document
	LaunchConfigurationName string `xml:",omitempty"`
}

type templateRef struct {
	ID      string `xml:"LaunchTemplateId"`
	Name    string `xml:"LaunchTemplateName"`
	Version string
}

var mixedPolicyTemplatePath = []string{"LaunchTemplate", "LaunchTemplateSpecification"}

// template returns the launch template, which may be inside the mixed instances policy. It returns nil for a launch
// configuration.
func (from launchSource) template() *templateRef {
	if from.MixedInstancesPolicy == nil {
		return from.LaunchTemplate
	}
	ref := from.MixedInstancesPolicy.At(mixedPolicyTemplatePath...)
	return &templateRef{ref.At("LaunchTemplateId").Value, ref.At("LaunchTemplateName").Value, ref.At("Version").Value}
}

// resolve returns the launch template version that the source would launch at this moment. For a launch configuration,
// the result has no id.
func (s *Service) resolve(from launchSource) (ec2.TemplateVersion, error) {
	if ref := from.template(); ref != nil {
		return s.ec2.LaunchTemplate(ref.ID, "", ref.Version)
	}
	configuration, ok := s.launchConfigs[from.LaunchConfigurationName]
	if !ok {
		return ec2.TemplateVersion{}, invalid("Launch configuration name not found - %s", from.LaunchConfigurationName)
	}
	found := ec2.TemplateVersion{ImageID: configuration.At("ImageId").Value, InstanceType: configuration.At("InstanceType").Value}
	for _, group := range configuration.At("SecurityGroups", "member").Items() {
		found.SecurityGroups = append(found.SecurityGroups, group.Value)
	}
	return found, nil
}

func isSSMParameter(imageID string) bool { return strings.HasPrefix(imageID, "resolve:ssm:") }

// validateSource validates a request's launch source. It fills in the launch template's id, name and version, because
// the Describe calls return all three.
func (s *Service) validateSource(from launchSource) (launchSource, error) {
	given := []bool{from.LaunchTemplate != nil, from.MixedInstancesPolicy != nil, from.LaunchConfigurationName != ""}
	if len(slices.DeleteFunc(given, func(set bool) bool { return !set })) != 1 {
		return from, invalid("Valid requests must contain either LaunchTemplate, LaunchConfigurationName or MixedInstancesPolicy parameter.")
	}
	ref := from.template()
	if ref == nil {
		_, err := s.resolve(from)
		return from, err
	}
	found, err := s.ec2.LaunchTemplate(ref.ID, ref.Name, ref.Version)
	if err == nil && !isSSMParameter(found.ImageID) {
		_, err = s.ec2.AMI(found.ImageID)
	}
	if err != nil {
		return from, invalid("You must use a valid fully-formed launch template. %s", errorMessage(err))
	}
	ref = &templateRef{found.ID, found.Name, cmp.Or(ref.Version, "$Default")}
	if from.MixedInstancesPolicy == nil {
		return launchSource{LaunchTemplate: ref}, nil
	}
	return launchSource{MixedInstancesPolicy: new(from.MixedInstancesPolicy.With(wire.Document{Fields: map[string]wire.Document{
		"LaunchTemplateId": {Value: ref.ID}, "LaunchTemplateName": {Value: ref.Name}, "Version": {Value: ref.Version},
	}}, mixedPolicyTemplatePath...))}, nil
}

// matches reports whether the instance has the version or launch configuration that the source would launch at this
// moment.
func (s *Service) matches(i *instance, from launchSource) bool {
	if i.LaunchTemplate == nil {
		return i.LaunchConfigurationName == from.LaunchConfigurationName
	}
	found, err := s.resolve(from)
	return err == nil && i.LaunchTemplate.ID == found.ID && i.LaunchTemplate.Version == strconv.Itoa(found.Number)
}

type configurationsOutput struct {
	LaunchConfigurations wire.List[wire.Document]
	NextToken            string `xml:",omitempty"`
}

func (s *Service) handleConfigurations(api *wire.Query) {
	wire.HandleQuery(api, "CreateLaunchConfiguration", s.createConfiguration)
	wire.HandleQuery(api, "DeleteLaunchConfiguration", s.deleteConfiguration)
	wire.HandleQuery(api, "DescribeLaunchConfigurations", func(in struct {
		paging
		LaunchConfigurationNames []string
	}) (out configurationsOutput, _ error) {
		size, err := in.size()
		out.LaunchConfigurations, out.NextToken = wire.Page(s.launchConfigs, func(d wire.Document) bool {
			return inFilter(in.LaunchConfigurationNames, d.At("LaunchConfigurationName").Value)
		}, in.NextToken, size)
		return out, err
	})
}

func (s *Service) createConfiguration(in wire.Document) (none, error) {
	name := in.At("LaunchConfigurationName").Value
	if _, taken := s.launchConfigs[name]; taken {
		return none{}, wire.Errorf("AlreadyExists", "A launch configuration named %s already exists.", name)
	}
	if _, err := s.ec2.AMI(in.At("ImageId").Value); err != nil {
		return none{}, invalid("%s", errorMessage(err))
	}
	delete(in.Fields, "Action")
	delete(in.Fields, "Version")
	in.Fields["CreatedTime"] = wire.Document{Value: s.now().Format(time.RFC3339)}
	in.Fields["LaunchConfigurationARN"] = wire.Document{Value: s.cloud.ARN("autoscaling", "launchConfiguration:"+s.cloud.UUID()+":launchConfigurationName/"+name)}
	s.launchConfigs[name] = in
	return none{}, nil
}

func (s *Service) deleteConfiguration(in struct{ LaunchConfigurationName string }) (none, error) {
	if _, err := s.resolve(launchSource{LaunchConfigurationName: in.LaunchConfigurationName}); err != nil {
		return none{}, err
	}
	for _, g := range s.groups {
		if g.LaunchConfigurationName == in.LaunchConfigurationName {
			return none{}, wire.Errorf("ResourceInUse", "Cannot delete launch configuration %s because it is attached to a group.", in.LaunchConfigurationName)
		}
	}
	delete(s.launchConfigs, in.LaunchConfigurationName)
	return none{}, nil
}
