package config

import (
	"fmt"
	"strings"
)

// arn is an Amazon Resource Name.
type arn struct{ partition, service, region, account, resource string }

func isARN(text string) bool { return strings.HasPrefix(text, "arn:") }

// parseARN parses an ARN of the given AWS service whose resource starts with prefix, and removes the prefix. rest
// is what error messages show after the prefix, such as NAME.
func parseARN(text, service, prefix, rest string) (arn, error) {
	global := service == "iam"
	if parts := strings.SplitN(text, ":", 6); len(parts) == 6 {
		a := arn{partition: parts[1], service: parts[2], region: parts[3], account: parts[4]}
		var found bool
		a.resource, found = strings.CutPrefix(parts[5], prefix)
		regionValid := isRegion(a.region)
		if global {
			regionValid = a.region == "" && strings.HasPrefix(a.partition, "aws") && consistsOf(a.partition, lowercase+"-")
		}
		if found && regionValid && a.service == service && isAccount(a.account) {
			if want := partitionOf(a.region); !global && a.partition != want {
				return arn{}, fmt.Errorf("the ARN's partition is %s, but %s is in %q; correct one of them", quote(a.partition), a.region, want)
			}
			return a, nil
		}
	}
	region := "REGION"
	if global {
		region = ""
	}
	return arn{}, fmt.Errorf("%s is not the ARN that belongs here; write a name, or arn:aws:%s:%s:ACCOUNT:%s%s",
		quote(text), service, region, prefix, rest)
}

func partitionOf(region string) string {
	for _, p := range [...]struct{ prefix, partition string }{
		{"cn-", "aws-cn"}, {"us-gov-", "aws-us-gov"}, {"eusc-", "aws-eusc"},
		{"us-iso-", "aws-iso"}, {"us-isob-", "aws-iso-b"}, {"eu-isoe-", "aws-iso-e"}, {"us-isof-", "aws-iso-f"},
	} {
		if strings.HasPrefix(region, p.prefix) {
			return p.partition
		}
	}
	return "aws"
}
