package ec2

import (
	"cmp"
	"encoding/xml"
	"maps"
	"slices"
	"strings"

	"github.com/cutover/cutover/internal/sim/fakeaws/wire"
)

// TemplateVersion is what the other simulated services need to know about a launch template version.
type TemplateVersion struct {
	ID, Name, ARN string
	// Tags are the tags on the launch template itself.
	Tags                  map[string]string
	Number                int
	ImageID, InstanceType string
	// Profile is the name or ARN of the instance profile.
	Profile        string
	SecurityGroups []string
	// TaggedTypes lists the resource types in the version's tag specifications. InstanceTags holds the tags that they
	// give an instance.
	TaggedTypes  []string
	InstanceTags map[string]string
	// ExtraResources are the ARNs of the Spot request, licence configurations and host resource group that a launch
	// uses.
	ExtraResources []string
}

// LaunchTemplate finds a version by its number, $Latest or $Default. An empty version means $Default. The error is the
// one that EC2 gives. The caller holds the lock.
func (s *Service) LaunchTemplate(id, name, version string) (TemplateVersion, error) {
	t, err := s.template(templateRef{id, name})
	if err != nil {
		return TemplateVersion{}, err
	}
	v, err := t.version(version)
	if err != nil {
		return TemplateVersion{}, err
	}
	data := wire.Document(v.Data)
	found := TemplateVersion{
		ID: t.ID, Name: t.Name, ARN: s.cloud.ARN("ec2", "launch-template/"+t.ID), Tags: t.Tags.values(), Number: v.Number,
		ImageID: data.At("ImageId").Value, InstanceType: data.At("InstanceType").Value, InstanceTags: map[string]string{},
		Profile: cmp.Or(data.At("IamInstanceProfile", "Arn").Value, data.At("IamInstanceProfile", "Name").Value),
	}
	for _, group := range slices.Concat(data.At("SecurityGroupId").Items(), data.At("NetworkInterface", "1", "SecurityGroupId").Items()) {
		found.SecurityGroups = append(found.SecurityGroups, group.Value)
	}
	if data.At("InstanceMarketOptions", "MarketType").Value == "spot" {
		found.ExtraResources = append(found.ExtraResources, s.cloud.ARN("ec2", "spot-instances-request/*"))
	}
	for _, license := range data.At("LicenseSpecification").Items() {
		found.ExtraResources = append(found.ExtraResources, license.At("LicenseConfigurationArn").Value)
	}
	if group := data.At("Placement", "HostResourceGroupArn").Value; group != "" {
		found.ExtraResources = append(found.ExtraResources, group)
	}
	for _, specification := range data.At("TagSpecification").Items() {
		kind := specification.At("ResourceType").Value
		found.TaggedTypes = append(found.TaggedTypes, kind)
		for _, t := range specification.At("Tag").Items() {
			if kind == "instance" {
				found.InstanceTags[t.At("Key").Value] = t.At("Value").Value
			}
		}
	}
	return found, nil
}

// templateData is a version's LaunchTemplateData, as the request gave it.
type templateData wire.Document

// MarshalXML implements xml.Marshaler. The names in EC2's replies differ from those in its requests: they start in
// lower case, and the name of a list ends in Set.
func (d templateData) MarshalXML(encoder *xml.Encoder, start xml.StartElement) error {
	if d.Fields == nil {
		return encoder.EncodeElement(d.Value, start)
	}
	if err := encoder.EncodeToken(start); err != nil {
		return err
	}
	for _, field := range slices.Sorted(maps.Keys(d.Fields)) {
		part := d.Fields[field]
		if field == "" || part.Fields == nil && part.Value == "" {
			continue
		}
		name, item := strings.ToLower(field[:1])+field[1:], "item"
		items := part.Items()
		switch {
		case items == nil:
			if err := encoder.EncodeElement(templateData(part), element(name)); err != nil {
				return err
			}
			continue
		case field == "SecurityGroupId" && start.Name.Local == "item": // the security groups of a network interface
			name, item = "group", "groupId"
		case field == "LicenseSpecification":
			name = "license"
		}
		if err := encodeList(encoder, element(name+"Set"), element(item), items); err != nil {
			return err
		}
	}
	return encoder.EncodeToken(start.End())
}

func encodeList(encoder *xml.Encoder, list, each xml.StartElement, items []wire.Document) error {
	if err := encoder.EncodeToken(list); err != nil {
		return err
	}
	for _, item := range items {
		if err := encoder.EncodeElement(templateData(item), each); err != nil {
			return err
		}
	}
	return encoder.EncodeToken(list.End())
}

func element(name string) xml.StartElement { return xml.StartElement{Name: xml.Name{Local: name}} }
