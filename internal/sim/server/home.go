package server

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws/arn"

	"github.com/cutover/cutover/internal/config"
)

// regionIn gives a region of each partition, for a config that names only the partition.
var regionIn = map[string]string{
	"aws-cn": "cn-north-1", "aws-us-gov": "us-gov-west-1", "aws-eusc": "eusc-de-east-1",
	"aws-iso": "us-iso-east-1", "aws-iso-b": "us-isob-east-1", "aws-iso-e": "eu-isoe-west-1", "aws-iso-f": "us-isof-south-1",
}

// home is where a config belongs: by its own keys, or else by its ARNs, or else by the defaults.
func home(cfg *config.Config, defaultAccount, defaultRegion string) (partition, account, region string) {
	account, region = cfg.Account, cfg.Region
	for _, name := range slices.Sorted(maps.Keys(cfg.Services)) {
		service := cfg.Services[name]
		// Only a role must be in the installation's own account.
		for _, role := range service.Roles {
			account, partition = cmp.Or(account, parseARN(role).AccountID), cmp.Or(partition, parseARN(role).Partition)
		}
		for _, image := range service.Images {
			region = cmp.Or(region, image.Repository.Region)
		}
		for _, secret := range service.Secrets {
			region = cmp.Or(region, parseARN(secret.SecretsManager+secret.SSM).Region)
		}
		for _, check := range service.Checks {
			region = cmp.Or(region, parseARN(check.Lambda).Region)
		}
	}
	if cfg.Notify != nil {
		region = cmp.Or(region, parseARN(cfg.Notify.SNSTopic).Region)
	}
	account, region = cmp.Or(account, defaultAccount), cmp.Or(region, regionIn[partition], defaultRegion)
	return strings.Split(config.Repository{Account: account, Region: region}.String(), ":")[1], account, region
}

// parseARN returns the zero value for a plain name.
func parseARN(nameOrARN string) arn.ARN {
	parsed, _ := arn.Parse(nameOrARN)
	return parsed
}
