package iam

import (
	"cmp"
	"strings"

	"github.com/cutover/cutover/internal/config"
)

// These placeholders stand for the parts of a Location that only the deployment tool will know. The config refuses
// "${" in every name, so that text always starts a placeholder.
const (
	PartitionPlaceholder = "${partition}"
	RegionPlaceholder    = "${region}"
	AccountPlaceholder   = "${account}"
	// NamePlaceholder is the installation's name, in the description that the Terraform module reads.
	NamePlaceholder = "${name}"
)

// longestValues replaces each placeholder with the longest value that it can take.
var longestValues = strings.NewReplacer(PartitionPlaceholder, "aws-us-gov", RegionPlaceholder, "us-isof-south-1", AccountPlaceholder, "111122223333",
	NamePlaceholder, strings.Repeat("n", 24))

// Location is where an installation is deployed. Each part is a value or its placeholder.
type Location struct{ Partition, Region, Account string }

// Anywhere is the location of an installation that could go to any account and region.
var Anywhere = Location{PartitionPlaceholder, RegionPlaceholder, AccountPlaceholder}

// ARN returns the ARN of a resource in this account and region.
func (l Location) ARN(service, resource string) string {
	return strings.Join([]string{"arn", l.Partition, service, l.Region, l.Account, resource}, ":")
}

// GlobalARN returns the ARN of an IAM resource in this account, which has no region.
func (l Location) GlobalARN(resource string) string {
	return Location{l.Partition, "", l.Account}.ARN("iam", resource)
}

// everywhere returns an ARN that matches the resource in every account and region.
func (l Location) everywhere(service, resource string) string {
	return Location{l.Partition, "*", "*"}.ARN(service, resource)
}

// launchExtras returns the resources that a launch template may ask for, but that no IAM condition key ties to a
// launch template. Most of them may be shared by another account.
func (l Location) launchExtras() []string {
	shared := Location{l.Partition, l.Region, "*"}
	return []string{
		l.ARN("ec2", "spot-instances-request/*"), l.ARN("ec2", "secondary-interface/*"), shared.ARN("ec2", "secondary-subnet/*"),
		shared.ARN("license-manager", "license-configuration:*"), shared.ARN("resource-groups", "group/*"),
	}
}

func (l Location) repository(r config.Repository) string {
	return Location{l.Partition, cmp.Or(r.Region, l.Region), cmp.Or(r.Account, l.Account)}.ARN("ecr", "repository/"+r.Name)
}

func (l Location) role(nameOrARN string) string {
	if strings.HasPrefix(nameOrARN, "arn:") {
		return nameOrARN
	}
	return l.GlobalARN("role/" + nameOrARN)
}

// resolve returns an ARN as it is, and turns a name into the ARN of that kind of resource.
func (l Location) resolve(nameOrARN, service, kind string) string {
	if strings.HasPrefix(nameOrARN, "arn:") {
		return nameOrARN
	}
	return l.ARN(service, kind+strings.TrimPrefix(nameOrARN, "/"))
}

func (l Location) parameter(nameOrARN string) string {
	return l.resolve(nameOrARN, "ssm", "parameter/")
}

func (l Location) function(nameOrARN string) string {
	return l.resolve(nameOrARN, "lambda", "function:")
}

func (l Location) secret(nameOrARN string) []string {
	arn := l.resolve(nameOrARN, "secretsmanager", "secret:")
	if strings.HasSuffix(arn, "*") {
		return []string{arn}
	}
	// A secret's full ARN ends in six random characters, which Secrets Manager adds.
	return []string{arn, arn + "-??????"}
}
