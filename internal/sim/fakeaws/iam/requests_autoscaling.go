package iam

import (
	"cmp"
	"net/url"
	"path"
	"strings"
)

func fromForm(toRequests func(apiCall, url.Values) []Request) mapping {
	return func(a apiCall) ([]Request, error) {
		form, err := url.ParseQuery(string(a.Body))
		if err != nil {
			return nil, err
		}
		return toRequests(a, form), nil
	}
}

func onScalingGroup(a apiCall, form url.Values) []Request {
	name := form.Get("AutoScalingGroupName")
	return a.on(cmp.Or(a.iam.directory.ScalingGroupARN(name), a.arn("autoScalingGroup:*:autoScalingGroupName/", name)))
}

// onLaunchTemplate needs no permission for a template that doesn't exist, so that EC2 returns its own error.
func onLaunchTemplate(a apiCall, form url.Values) []Request {
	template, err := a.iam.directory.LaunchTemplate(form.Get("LaunchTemplateId"), form.Get("LaunchTemplateName"), "")
	if err != nil {
		return nil
	}
	keys := map[string][]string{}
	for key, value := range template.Tags {
		keys["aws:ResourceTag/"+key], keys["ec2:ResourceTag/"+key] = []string{value}, []string{value}
	}
	return []Request{{a.action, template.ARN, keys}}
}

// onGroupAndLaunch maps an Auto Scaling call that may name a launch template in the parameters under the prefix. Auto
// Scaling then checks that the caller may launch from the template, although its own role launches the real instances.
func onGroupAndLaunch(prefix string) func(apiCall, url.Values) []Request {
	return func(a apiCall, form url.Values) []Request {
		all := onScalingGroup(a, form)
		for _, at := range []string{prefix + "LaunchTemplate.", prefix + "MixedInstancesPolicy.LaunchTemplate.LaunchTemplateSpecification."} {
			all = append(all, a.launchRequests(form.Get(at+"LaunchTemplateId"), form.Get(at+"LaunchTemplateName"), form.Get(at+"Version"))...)
		}
		return all
	}
}

func (a apiCall) launchRequests(id, name, version string) (all []Request) {
	template, err := a.iam.directory.LaunchTemplate(id, name, version)
	if err != nil {
		return nil
	}
	c := a.iam.cloud
	resources := []string{template.ARN, strings.Join([]string{"arn", c.Partition, "ec2", c.Region, "", "image/" + template.ImageID}, ":")}
	for _, kind := range []string{"instance", "network-interface", "security-group", "subnet", "volume"} {
		resources = append(resources, c.ARN("ec2", kind+"/*"))
	}
	for _, resource := range resources {
		all = append(all, Request{"ec2:RunInstances", resource, map[string][]string{"ec2:LaunchTemplate": {template.ARN}}})
	}
	for _, resource := range template.ExtraResources {
		request := Request{Action: "ec2:RunInstances", Resource: resource}
		if !c.Facts.ExtrasLackTemplateKey {
			request.Keys = map[string][]string{"ec2:LaunchTemplate": {template.ARN}}
		}
		all = append(all, request)
	}
	for _, kind := range template.TaggedTypes {
		all = append(all, Request{"ec2:CreateTags", c.ARN("ec2", kind+"/*"), map[string][]string{"ec2:CreateAction": {"RunInstances"}}})
	}
	if template.Profile != "" {
		// Instance profiles are not simulated, so the role is assumed to have the same name as its profile.
		role := "arn:" + c.Partition + ":iam::" + c.Account + ":role/" + path.Base(template.Profile)
		all = append(all, Request{"iam:PassRole", role, map[string][]string{"iam:PassedToService": {"ec2.amazonaws.com"}}})
	}
	return all
}

func onInstanceProfile(a apiCall, form url.Values) []Request {
	c := a.iam.cloud
	return a.on("arn:" + c.Partition + ":iam::" + c.Account + ":instance-profile/" + form.Get("InstanceProfileName"))
}
